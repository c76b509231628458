"""A run's work, counted while its method learns a few tasks in miniature, with one epoch of each phase."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from msgspec.structs import asdict
from torch import Tensor

from harness.engine.history import History
from harness.engine.monitor import RunMonitor
from harness.spec.plan import Plan
from harness.spec.settings import build_settings, recipes_of
from harness.sweep.estimating.miniature import miniature_learner, synthetic_sequence
from methods import Backbone

TASKS = 4
_CLASSES, _IMAGES = 2, 8


class Work(NamedTuple):
    """Of one task, in the passes that `PassCounter.work` counts."""

    per_training_image: float
    per_new_test_image: float
    per_old_test_image: float
    head_steps_per_class: float
    backward_per_step: float
    """For each image of a batch, in the costliest phase."""


class _OneEpoch(RunMonitor):
    """Ends each phase after its first epoch, and counts what the others would add."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone.device, History())
        self._counter, self.skipped, self.head_steps, self.backward = backbone.passes, 0, 0, 0

    def begin_phase(self, name: str, parameters: Sequence[Tensor], epochs: int, steps_per_epoch: int) -> None:
        super().begin_phase(name, parameters, epochs, steps_per_epoch)
        self._work, self._images = self._counter.work, self._counter.images

    def end_epoch(self) -> bool:
        work, forward = self._counter.work - self._work, self._counter.images - self._images
        self.skipped += work * (self._epochs - 1)
        self.head_steps += 0 if work else self._epochs * self._steps
        self.backward = max(self.backward, work - forward)
        return True


def rehearse(plan: Plan, tasks: int) -> list[Work]:
    """Run the first `TASKS` tasks, with the sizes that `harness check` uses but the run's own epochs."""
    smaller = {name: value for name, value in recipes_of(plan.entry).check.items() if "epoch" not in name}
    # Some methods skip in their last task what only a later one would use.
    sequence = synthetic_sequence([_CLASSES] * min(tasks, TASKS + 1), _IMAGES // _CLASSES, _IMAGES // _CLASSES)
    # With test images in the first task alone, each scoring shows what an old image costs.
    sequence = replace(sequence, tasks=[sequence.tasks[0], *(replace(task, test=()) for task in sequence.tasks[1:])])
    learner = miniature_learner(plan.entry, build_settings(plan.entry, asdict(plan.settings), smaller), sequence)
    counter, works = learner.backbone.passes, []
    for _ in range(min(tasks, TASKS)):
        images, monitor, before = _IMAGES + len(learner.memory), _OneEpoch(learner.backbone), counter.work
        learner.learn_next_task(monitor)
        learning, before = (counter.work - before + monitor.skipped) / images, counter.work
        new_test = learner.score_seen_classes().passes_per_image
        old_test, head_steps = (counter.work - before) / _IMAGES, monitor.head_steps / learner.method.seen_classes
        works.append(Work(learning, new_test, old_test, head_steps, monitor.backward / images))
    return works


def continued(works: Sequence[Work]) -> Iterator[Work]:
    """Add the tasks after those rehearsed. A cost that grew in both of the last two goes on growing."""
    yield from works
    growth = [max(0, min(second - first, last - second)) for first, second, last in zip(*works[-3:], strict=True)]
    for later in count(1):
        yield Work(*(cost + later * step for cost, step in zip(works[-1], growth, strict=True)))
