"""A golden task that keeps what each of its training phases did."""

from collections import defaultdict
from typing import NamedTuple

from golden_support import StoredTask, stored


class Phase(NamedTuple):
    losses: dict
    trained: list
    state: dict
    """The method's, when the phase ended."""


class WatchedTask(StoredTask):
    def __init__(self, method, index, size=4):
        super().__init__(index)
        self.classes = range(size * index, size * (index + 1))
        everything = stored("train", 0, 144)
        self.images = everything.subset(everything.labels // size == index)
        self.method, self.phases = method, []

    def begin_phase(self, name, parameters, *details):
        self.phases.append(Phase(defaultdict(list), list(parameters), {}))

    def add_steps(self, terms, losses):
        for term, values in zip(terms, losses.T.tolist(), strict=True):
            self.phases[-1].losses[term] += values

    def end_phase(self):
        self.phases[-1].state.update({name: tensor.clone() for name, tensor in self.method.state().items()})
