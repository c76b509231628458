"""Accuracies, in percent. Each pools test images, so a class counts by its size."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import torch
from torch import Tensor


def top_k_accuracy(scores: Tensor, labels: Tensor, k: int = 1) -> float:
    """A tie goes to the earlier class, as in arg max."""
    own = scores.gather(1, labels[:, None])
    ahead = (scores > own) | ((scores == own) & (torch.arange(scores.shape[1]) < labels[:, None]))
    return 100 * int((ahead.sum(1) < k).sum()) / len(labels)


def accuracy_by_task(scores: Tensor, labels: Tensor, tasks: Sequence[range]) -> list[float | None]:
    """On each task's images, among all seen classes. None for a task with no test image."""
    masks = [(labels >= classes.start) & (labels < classes.stop) for classes in tasks]
    return [top_k_accuracy(scores[mask], labels[mask]) if mask.any() else None for mask in masks]


def accuracy_by_class(scores: Tensor, labels: Tensor) -> list[float | None]:
    """None for a class with no test image."""
    images = labels.bincount(minlength=scores.shape[1]).tolist()
    right = labels[scores.argmax(1) == labels].bincount(minlength=scores.shape[1]).tolist()
    return [100 * hits / count if count else None for hits, count in zip(right, images, strict=True)]


def task_accuracy(scores: Tensor, labels: Tensor, tasks: Sequence[range]) -> float:
    """How often the predicted class is in the true class's task."""
    task_of = torch.tensor([index for index, classes in enumerate(tasks) for _ in classes])
    return 100 * int((task_of[scores.argmax(1)] == task_of[labels]).sum()) / len(labels)


def commonest_confusions(scores: Tensor, labels: Tensor, most: int = 20) -> list[tuple[int, int, int]]:
    """Each is (true class, predicted class, images)."""
    pairs = sorted(zip(labels.tolist(), scores.argmax(1).tolist(), strict=True))
    counts = Counter((true, predicted) for true, predicted in pairs if true != predicted)
    return [(true, predicted, images) for (true, predicted), images in counts.most_common(most)]


def forgetting(matrix: Sequence[Sequence[float | None]]) -> float | None:
    """The mean, over all tasks but the last, of a task's best earlier accuracy minus its final one."""
    drops = [
        max(row[task] or 0.0 for row in matrix[task:-1]) - final
        for task, final in enumerate(matrix[-1][:-1])
        if final is not None
    ]
    return fmean(drops) if drops else None
