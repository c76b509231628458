"""The metrics, as functions of predictions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

import harness
from benchmarks.dataset import Sample
from benchmarks.scenarios import TaskData, TaskSequence
from harness.engine.history import History
from harness.metrics import METRICS, Metric, forgetting, task_figures
from harness.stored_predictions import Scores, outcome_of


def sequence_of(labels, *tasks):
    test = [Sample(label, "", 0, 0, "") for label in labels]
    made = [TaskData(task, task, test=[sample for sample in test if sample.label in task]) for task in tasks]
    return TaskSequence(range(tasks[-1].stop), made)


SEQUENCE = sequence_of([0, 0, 0, 1, 2, 2, 2, 4], range(2), range(2, 5))


def measured_after(*predicted, history=None):
    history = history or History()
    for classes in predicted:
        index = len(history.accuracy)
        scores = np.eye(SEQUENCE.tasks[index].labels.stop)[classes]
        history.add_outcome(outcome_of(scores, SEQUENCE, index)[0], scores.shape[1])
    return history.measurements(0)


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
    sequence = sequence_of([0, 0, 1, 2], range(2), range(2, 3), range(3, 4))
    figures = task_figures(outcome_of(np.eye(4)[[0, 0, 1, 0]], sequence, 2)[0])
    assert (figures["accuracy"], figures["accuracy_matrix"]) == (75, [100, 0, None])


def test_ties_and_classes_not_yet_learned_do_not_count_as_right():
    assert Scores.of(np.zeros((10, 10)), np.arange(10)).true_rank.tolist() == list(range(1, 11))
    outcome, _ = outcome_of(np.array([[1, -np.inf]] * 2), sequence_of([0, 1], range(2)), 0)
    assert outcome.in_top5.tolist() == [True, False]


def test_old_classes_the_right_task_and_single_classes():
    measured = measured_after([0, 1, 1, 1], [0, 1, 1, 1, 2, 4, 0, 4])
    assert (measured.old_accuracy, measured.task_accuracy) == ([None, 50], [100, 87.5])
    assert measured.class_accuracy == [100 / 3, 100, 100 / 3, None, 100]
    assert measured.confusions == [(0, 1, 2), (2, 0, 1), (2, 4, 1)]


def test_base_new_harmonic_and_drop():
    measured = measured_after([0, 0, 0, 1], [0, 2, 2, 2, 2, 2, 0, 4])
    assert (measured.base_accuracy, measured.new_accuracy) == ([100, 25], [None, 75])
    assert (measured.harmonic_accuracy, measured.drop) == ([None, 37.5], 50)


def test_tasks_from_an_older_checkpoint_have_no_figure():
    history = History(accuracy=[50], accuracy_matrix=[[50]])
    assert measured_after([0, 1, 1, 1, 2, 4, 0, 4], history=history).task_accuracy == [None, 87.5]


@pytest.mark.filterwarnings("ignore")
@given(st.integers(0, 10**6), st.integers(5, 60))
def test_the_metrics_agree_with_scikit_learn(seed, images):
    random = np.random.default_rng(seed)
    true, scores = np.sort(random.geometric(0.3, images) % 8), random.random((images, 8))
    figures = task_figures(outcome_of(scores, sequence_of(true.tolist(), range(3), range(3, 8)), 1)[0])
    predicted = scores.argmax(1)
    within_task = np.where(true < 3, scores[:, :3].argmax(1), 3 + scores[:, 3:].argmax(1))
    expected = {
        "accuracy": sklearn.accuracy_score(true, predicted),
        "balanced_accuracy": sklearn.balanced_accuracy_score(true, predicted),
        "macro_f1": sklearn.f1_score(true, predicted, average="macro"),
        "top5_accuracy": sklearn.top_k_accuracy_score(true, scores, k=5, labels=range(8)),
        "task_given_accuracy": sklearn.accuracy_score(true, within_task),
    }
    assert {name: figures[name] / 100 for name in expected} == pytest.approx(expected)


def test_a_new_metric_appears_for_a_stored_run(small, monkeypatch):
    record = harness.run("simplecil", **small)
    monkeypatch.setitem(METRICS, "error_rate", Metric(lambda outcome: 100 - outcome.accuracy(), "Errors", "wrong"))
    assert harness.load_records()["error_rate"][0] == pytest.approx([100 - value for value in record["accuracy"]])
