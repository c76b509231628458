"""How much work a run is, by its method's own account."""

from collections.abc import Sequence
from typing import NamedTuple

from methods import Method, Settings


class TaskSize(NamedTuple):
    classes: int
    train: float
    test: float


class TaskWork(NamedTuple):
    training_passes: float
    scoring_passes: float
    head_steps: float

    @property
    def passes(self) -> float:
        return self.training_passes + self.scoring_passes


def work_by_task(method: type[Method], settings: Settings, sizes: Sequence[TaskSize]) -> list[TaskWork]:
    budget = method.exemplars_per_class(settings)
    result, classes, exemplars, old_test = [], 0, 0.0, 0.0
    for index, size in enumerate(sizes):
        work = method.work(settings, index)
        classes += size.classes
        choosing = work.passes_to_choose_exemplars * size.train if budget else 0
        result.append(
            TaskWork(
                work.passes_per_training_image * (size.train + exemplars) + choosing,
                work.passes_per_new_test_image * size.test + work.passes_per_old_test_image * old_test,
                work.head_steps_per_class * classes,
            )
        )
        exemplars += min(size.train, budget * size.classes)
        old_test += size.test
    return result
