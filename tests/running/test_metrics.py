import pytest
import torch

from harness.engine import metrics
from harness.engine.history import History
from harness.engine.learner import Scored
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


LABELS, SCORES = torch.tensor([0, 0, 0, 1, 2, 2, 2, 4]), torch.eye(5)[[0, 1, 1, 1, 2, 4, 0, 4]]
TASKS = [range(2), range(2, 5)]


def test_old_classes_the_right_task_and_single_classes():
    history = History()
    history.add_scores(Scored(SCORES[:4, :2], LABELS[:4], 1), TASKS[:1])
    history.add_scores(Scored(SCORES, LABELS, 1), TASKS)
    measured = history.measurements(0)
    assert (measured.old_accuracy, measured.task_accuracy) == ([None, 50], [100, 87.5])
    assert measured.class_accuracy == [100 / 3, 100, 100 / 3, None, 100]
    assert measured.confusions == [(0, 1, 2), (2, 0, 1), (2, 4, 1)]
    assert metrics.commonest_confusions(SCORES.flip(0), LABELS.flip(0), 2) == measured.confusions[:2]


def test_tasks_from_an_older_checkpoint_have_no_figure():
    history = History(accuracy=[50], accuracy_matrix=[[50]])
    history.add_scores(Scored(SCORES, LABELS, 1), TASKS)
    assert history.measurements(0).task_accuracy == [None, 87.5]
