"""One task as a method sees it, with the rules of the exemplar memory."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from random import Random

import numpy as np
import torch
from torch import Tensor

from benchmarks.scenarios import TaskData
from harness.engine.images import Lease, RuleError, TrainingSet, row_numbers
from methods.core.errors import NonFiniteError
from methods.core.interface import Monitor


class RunningTask:
    """The lease holds the task's own samples, followed by the exemplars."""

    def __init__(
        self,
        index: int,
        data: TaskData,
        names: list[str],
        lease: Lease,
        *,
        budget: int,
        seed_of: Callable[[str], int],
        monitor: Monitor,
        cuda_graphs: bool,
    ) -> None:
        self.index, self.classes, self.names, self.domain = index, data.labels, names, data.domain
        self.monitor, self.cuda_graphs = monitor, cuda_graphs
        self.dtype = lease.cache.backbone.dtype
        self._lease, self._budget, self._seed_of = lease, budget, seed_of
        self._stream = cache(lambda name: Random(seed_of(name)))
        self.images = TrainingSet(lease, np.arange(len(data.train)), self._stream)
        self.kept: list[int] = []
        self.reported: dict[str, float] = {}

    def with_exemplars(self) -> TrainingSet:
        return TrainingSet(self._lease, np.arange(len(self._lease.cache.samples)), self._stream)

    def keep(self, rows: Tensor | Sequence[int]) -> None:
        samples = self._lease.cache.samples
        try:
            kept = list(dict.fromkeys([*self.kept, *row_numbers(rows, len(self.images)).tolist()]))
        except RuleError as error:
            raise RuleError(f"task.keep takes only rows of the current task's images: {error}") from None
        for label, count in Counter(samples[row].label for row in kept).items():
            if count > self._budget:
                raise RuleError(
                    f"task {self.index + 1}: the method asked to keep {count} images of class {label}, "
                    f"and its budget (exemplars_per_class) is {self._budget}"
                )
        self.kept = kept

    def generator(self, stream: str, device: torch.device | str = "cpu") -> torch.Generator:
        return torch.Generator(device).manual_seed(self._seed_of(stream))

    def report(self, name: str, value: float) -> None:
        if not math.isfinite(value := float(value)):
            raise NonFiniteError(f"task {self.index + 1}: the reported value {name!r} is {value}")
        self.reported[name] = value

    def note(self, text: str) -> None:
        self.monitor.note(str(text))
