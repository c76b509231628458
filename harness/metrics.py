"""Every metric, as a function of a run's predictions. Records, reports and `verify` all call these.

This file decides nothing that a method learns, so an edit here renames no run. To add a metric, write its function and
give it a line in `METRICS`. It then appears for stored runs too, in `load_records` and under a grid's `measures`.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

Series = list[float | None]
"""A figure for each task. It is None where the metric does not apply or is not known."""
Matrix = Sequence[Sequence[float | None]]
_MOST_CONFUSIONS = 20


class Outcome(NamedTuple):
    """The test images that were scored after one task."""

    predicted: np.ndarray
    true: np.ndarray
    task: np.ndarray
    """The task that brought each image, or -1 in a fixed test set."""
    in_top5: np.ndarray
    right_given_task: np.ndarray | None
    """Whether the true class is the best of its own task's. It is None where that was not kept."""
    task_sizes: Sequence[int]
    """The sizes of the tasks so far."""
    by_domain: bool

    @property
    def newest_task(self) -> int:
        return len(self.task_sizes) - 1

    def accuracy(self, among: Any = slice(None)) -> float | None:
        """Return the percentage of these images that are right, or None if there is no such image."""
        return _percent((self.predicted == self.true)[among])


def accuracy(outcome: Outcome) -> float | None:
    return outcome.accuracy()


def top5_accuracy(outcome: Outcome) -> float | None:
    return _percent(outcome.in_top5)


def balanced_accuracy(outcome: Outcome) -> float | None:
    right, true, _ = _counts_by_class(outcome)
    return 100 * float(np.mean(right[true > 0] / true[true > 0]))


def macro_f1(outcome: Outcome) -> float | None:
    right, true, predicted = _counts_by_class(outcome)
    present = true + predicted > 0
    return 100 * float(np.mean(2 * right[present] / (true + predicted)[present]))


def task_given_accuracy(outcome: Outcome) -> float | None:
    return None if outcome.right_given_task is None else _percent(outcome.right_given_task)


def task_accuracy(outcome: Outcome) -> float | None:
    if outcome.by_domain:
        return None
    task_of_class = np.repeat(np.arange(len(outcome.task_sizes)), outcome.task_sizes)
    return _percent(task_of_class[outcome.predicted] == outcome.task)


def old_accuracy(outcome: Outcome) -> float | None:
    return outcome.accuracy((outcome.task >= 0) & (outcome.task < outcome.newest_task))


def base_accuracy(outcome: Outcome) -> float | None:
    return None if outcome.by_domain else outcome.accuracy(outcome.task == 0)


def new_accuracy(outcome: Outcome) -> float | None:
    return None if outcome.by_domain else outcome.accuracy(outcome.task > 0)


def harmonic_accuracy(outcome: Outcome) -> float | None:
    base, new = base_accuracy(outcome), new_accuracy(outcome)
    if base is None or new is None:
        return None
    return 2 * base * new / (base + new) if base + new else 0.0


def domain_mean_accuracy(outcome: Outcome) -> float | None:
    return mean_of_known(accuracy_by_task(outcome)) if outcome.by_domain else None


class Metric(NamedTuple):
    function: Callable[[Outcome], float | None]
    title: str
    definition: str


METRICS = {
    "accuracy": Metric(accuracy, "Accuracy", "the share of test images that get their class"),
    "top5_accuracy": Metric(top5_accuracy, "Top-5 accuracy", "how often the true class is among the five best"),
    "balanced_accuracy": Metric(balanced_accuracy, "Balanced accuracy", "the mean of the classes' own accuracies"),
    "macro_f1": Metric(macro_f1, "Macro F1", "the mean F1 score of the classes that occur or are predicted"),
    "task_given_accuracy": Metric(
        task_given_accuracy, "Accuracy with the task given", "the accuracy among the classes of each image's own task"
    ),
    "task_accuracy": Metric(task_accuracy, "Right task", "how often the predicted class is in the true class's task"),
    "old_accuracy": Metric(old_accuracy, "Earlier tasks", "the accuracy on the images of all tasks but the latest"),
    "base_accuracy": Metric(base_accuracy, "Base accuracy", "the accuracy on the first task's classes"),
    "new_accuracy": Metric(new_accuracy, "New accuracy", "the accuracy on the classes of all tasks but the first"),
    "harmonic_accuracy": Metric(harmonic_accuracy, "Harmonic accuracy", "the harmonic mean of base and new accuracy"),
    "domain_mean_accuracy": Metric(
        domain_mean_accuracy, "Mean over domains", "the mean of the domains' own accuracies"
    ),
}
"""Each gives a percentage after each task."""


def accuracy_by_task(outcome: Outcome) -> Series:
    """Return one row of the accuracy matrix: the accuracy on each task's images."""
    return [outcome.accuracy(outcome.task == task) for task in range(len(outcome.task_sizes))]


def task_figures(outcome: Outcome) -> dict[str, Any]:
    """Return one entry for each of a run's lists by task."""
    figures: dict[str, Any] = {name: metric.function(outcome) for name, metric in METRICS.items()}
    return figures | {"accuracy_matrix": accuracy_by_task(outcome)}


def class_figures(outcome: Outcome, classes: int) -> dict[str, Any]:
    """Return each class's accuracy, and the commonest confusions as (true class, predicted class, images)."""
    pairs = sorted(zip(outcome.true.tolist(), outcome.predicted.tolist(), strict=True))
    counts = Counter(pair for pair in pairs if pair[0] != pair[1])
    return {
        "class_accuracy": [outcome.accuracy(outcome.true == label) for label in range(classes)],
        "confusions": [(*pair, images) for pair, images in counts.most_common(_MOST_CONFUSIONS)],
    }


def run_figures(accuracies: Sequence[float], matrix: Matrix, by_domain: bool) -> dict[str, float | None]:
    """Return the figures of a whole run, which follow from its lists by task."""
    return {
        "average_accuracy": fmean(accuracies),
        "last_accuracy": accuracies[-1],
        "forgetting": forgetting(matrix),
        "drop": None if by_domain else accuracies[0] - accuracies[-1],
    }


def forgetting(matrix: Matrix) -> float | None:
    """Return the mean, over all tasks but the last, of a task's best earlier accuracy minus its final one."""
    drops = []
    for task, final in enumerate(matrix[-1][:-1]):
        if final is not None:
            drops.append(max(row[task] or 0.0 for row in matrix[task:-1]) - final)
    return mean_of_known(drops)


def mean_of_known(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _percent(right: np.ndarray) -> float | None:
    return 100 * int(right.sum()) / len(right) if len(right) else None


def _counts_by_class(outcome: Outcome) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return for each class how many images are right, how many are of it, and how many are predicted as it."""
    classes = 1 + max(int(outcome.true.max()), int(outcome.predicted.max()))
    right = np.bincount(outcome.true[outcome.true == outcome.predicted], minlength=classes)
    return right, np.bincount(outcome.true, minlength=classes), np.bincount(outcome.predicted, minlength=classes)
