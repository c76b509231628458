"""Accuracies, in percent, from predicted classes alone. Each pools test images, so a class counts by its size."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

Matrix = Sequence[Sequence[float | None]]


class Outcome(NamedTuple):
    """The test images that are scored after one task."""

    predicted: np.ndarray
    true: np.ndarray
    task: np.ndarray
    """The one that brought each image, or -1 in a fixed test set."""
    in_top5: np.ndarray

    def accuracy(self, among: Any = slice(None)) -> float | None:
        """None if there is no such image."""
        right = (self.predicted == self.true)[among]
        return 100 * int(right.sum()) / len(right) if len(right) else None


def task_figures(outcome: Outcome, task_sizes: Sequence[int], by_domain: bool) -> dict[str, Any]:
    """One entry for each of a record's lists by task. `task_sizes` are those of the tasks so far."""
    newest, task = len(task_sizes) - 1, outcome.task
    return {
        "accuracy": outcome.accuracy(),
        "top5_accuracy": 100 * int(outcome.in_top5.sum()) / len(task),
        "accuracy_matrix": [outcome.accuracy(task == index) for index in range(newest + 1)],
        "old_accuracy": outcome.accuracy((task >= 0) & (task < newest)),
        "new_accuracy": None if by_domain else outcome.accuracy(task > 0),
        "task_accuracy": None if by_domain else _right_task(outcome, task_sizes),
    }


def _right_task(outcome: Outcome, task_sizes: Sequence[int]) -> float | None:
    """How often the predicted class is in the true class's task."""
    task_of_class = np.repeat(np.arange(len(task_sizes)), task_sizes)
    return outcome._replace(predicted=task_of_class[outcome.predicted], true=outcome.task).accuracy()


def class_figures(outcome: Outcome, classes: int, most: int = 20) -> dict[str, Any]:
    """Each class's accuracy, and the commonest confusions as (true class, predicted class, images)."""
    pairs = sorted(zip(outcome.true.tolist(), outcome.predicted.tolist(), strict=True))
    counts = Counter((true, predicted) for true, predicted in pairs if true != predicted)
    return {
        "class_accuracy": [outcome.accuracy(outcome.true == label) for label in range(classes)],
        "confusions": [(true, predicted, images) for (true, predicted), images in counts.most_common(most)],
    }


def run_figures(accuracy: Sequence[float], matrix: Matrix, new: Sequence[float | None], by_domain: bool) -> dict:
    """What follows from the lists by task."""
    figures = {"average_accuracy": fmean(accuracy), "last_accuracy": accuracy[-1], "forgetting": forgetting(matrix)}
    if by_domain:
        return figures | {"domain_mean_accuracy": [_mean(row) for row in matrix]}
    base = [row[0] for row in matrix]
    harmonic = [_harmonic(*pair) for pair in zip(base, new, strict=True)]
    return figures | {"base_accuracy": base, "harmonic_accuracy": harmonic, "drop": accuracy[0] - accuracy[-1]}


def forgetting(matrix: Matrix) -> float | None:
    """The mean, over all tasks but the last, of a task's best earlier accuracy minus its final one."""
    drops = [
        max(row[task] or 0.0 for row in matrix[task:-1]) - final
        for task, final in enumerate(matrix[-1][:-1])
        if final is not None
    ]
    return _mean(drops)


def in_top(scores: np.ndarray, true: np.ndarray, k: int) -> np.ndarray:
    """A tie goes to the earlier class, as in arg max. A class that is not learned yet scores -inf, and is never hit."""
    own = np.take_along_axis(scores, true[:, None], 1)
    ahead = (scores > own) | ((scores == own) & (np.arange(scores.shape[1]) < true[:, None]))
    return (ahead.sum(1) < k) & np.isfinite(own[:, 0])


def _mean(values: Sequence[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return fmean(present) if present else None


def _harmonic(base: float | None, new: float | None) -> float | None:
    if base is None or new is None:
        return None
    return 2 * base * new / (base + new) if base + new else 0.0
