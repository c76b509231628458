import pytest
import torch

from harness.engine.metrics import accuracy_by_task, forgetting, top_k_accuracy


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ([[90], [80, 90], [70, 60, 90]], 25),
        ([[90]], None),
        ([[50], [70, 90], [80, 90, 10]], -5),
        ([[90], [80, None], [70, None, 90]], 20),
    ],
)
def test_forgetting(matrix, expected):
    assert forgetting(matrix) == expected


def test_accuracy_pools_images_and_not_tasks():
    labels, scores = torch.tensor([0, 0, 1, 2]), torch.eye(4)[[0, 0, 1, 0]]
    assert top_k_accuracy(scores, labels) == 75
    assert accuracy_by_task(scores, labels, [range(2), range(2, 3), range(3, 4)]) == [100, 0, None]


def test_ties_do_not_count_as_right():
    labels, scores = torch.arange(10), torch.zeros(10, 10)
    assert (top_k_accuracy(scores, labels), top_k_accuracy(scores, labels, 5)) == (10, 50)
