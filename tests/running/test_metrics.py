import numpy as np
import pytest
import torch
from harness.engine.metrics import Outcome, forgetting, in_top, task_figures

from benchmarks.dataset import Sample
from benchmarks.scenarios import TaskData, TaskSequence
from harness.engine.history import History
from harness.engine.learner import Scored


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
    outcome = Outcome(np.array([0, 0, 1, 0]), np.array([0, 0, 1, 2]), np.array([0, 0, 0, 1]), np.ones(4, bool))
    figures = task_figures(outcome, [2, 1, 1], by_domain=False)
    assert (figures["accuracy"], figures["accuracy_matrix"]) == (75, [100, 0, None])


def test_ties_and_classes_not_yet_learned_do_not_count_as_right():
    labels, scores = np.arange(10), np.zeros((10, 10))
    assert (in_top(scores, labels, 1).sum(), in_top(scores, labels, 5).sum()) == (1, 5)
    assert in_top(np.array([[1, -np.inf]] * 2), np.arange(2), 5).tolist() == [True, False]


LABELS, SCORES = torch.tensor([0, 0, 0, 1, 2, 2, 2, 4]), torch.eye(5)[[0, 1, 1, 1, 2, 4, 0, 4]]
TEST = [Sample(label, "", 0, 0, "") for label in LABELS.tolist()]
SEQUENCE = TaskSequence(
    "abcde", [TaskData(range(2), range(2), test=TEST[:4]), TaskData(range(2, 5), range(2, 5), test=TEST[4:])]
)


@pytest.mark.parametrize("rows", [np.arange(8), np.array([7, 2, 4, 0, 6, 1, 3, 5])])
def test_old_classes_the_right_task_and_single_classes(rows):
    history = History()
    history.add_scores(Scored(SCORES[:4, :2], LABELS[:4], 1, np.arange(4)), SEQUENCE)
    history.add_scores(Scored(SCORES[rows], LABELS[rows], 1, rows), SEQUENCE)
    measured = history.measurements(0)
    assert (measured.old_accuracy, measured.task_accuracy) == ([None, 50], [100, 87.5])
    assert measured.class_accuracy == [100 / 3, 100, 100 / 3, None, 100]
    assert measured.confusions == [(0, 1, 2), (2, 0, 1), (2, 4, 1)]


def test_base_new_harmonic_and_drop():
    history, predicted = History(), torch.eye(5)[[0, 2, 2, 2, 2, 2, 0, 4]]
    history.add_scores(Scored(torch.eye(2)[[0, 0, 0, 1]], LABELS[:4], 1, np.arange(4)), SEQUENCE)
    history.add_scores(Scored(predicted, LABELS, 1, np.arange(8)), SEQUENCE)
    measured = history.measurements(0)
    assert (measured.base_accuracy, measured.new_accuracy) == ([100, 25], [None, 75])
    assert (measured.harmonic_accuracy, measured.drop) == ([None, 37.5], 50)


def test_tasks_from_an_older_checkpoint_have_no_figure():
    history = History(accuracy=[50], accuracy_matrix=[[50]])
    history.add_scores(Scored(SCORES, LABELS, 1, np.arange(8)), SEQUENCE)
    assert history.measurements(0).task_accuracy == [None, 87.5]
