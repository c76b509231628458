"""A run's predictions as a data frame with a line for each test image. It needs no data, weights or torch."""

import numpy as np
import pandas

from harness.errors import UsageError
from harness.records import Record
from harness.scored_images import read_scored_images
from harness.stored_predictions import Scores

SCORE_COLUMNS = ("score", "true_score", "true_rank", "best_classes", "best_scores")


def prediction_frame(record: Record, after: int | None = None) -> pandas.DataFrame:
    """Return the predictions after this many tasks. A column that the run's folder cannot fill is empty."""
    index = record.tasks_up_to(after) - 1
    outcome = record.outcome(index)
    if outcome is None:
        raise UsageError(
            f"{record.folder} has no predictions after task {index + 1}. If it extends another run, ask that one. "
            "Release 0.2 and earlier kept none, so run such a run's command again with --fresh"
        )
    names, count = np.array(record.context.class_names, object), len(outcome.true)
    images = read_scored_images(record.folder)
    frame = pandas.DataFrame(
        {
            "image": images.paths[:count] if images else None,
            "true": names[outcome.true],
            "predicted": names[outcome.predicted],
            "correct": outcome.true == outcome.predicted,
            "task": pandas.array([task + 1 if task >= 0 else None for task in outcome.task.tolist()], "Int64"),
            "domain": [domain or None for domain in images.domains[:count]] if images else None,
            "correct_given_task": outcome.right_given_task,
        }
    )
    scores = Scores.read(record.folder, index)
    if scores is None or not np.array_equal(scores.best_classes[:, 0], outcome.predicted):
        frame = frame.assign(score=np.nan, true_score=np.nan, true_rank=np.nan, best_classes=None, best_scores=None)
    else:
        frame = frame.assign(score=scores.best_scores[:, 0], true_score=scores.true_score, true_rank=scores.true_rank)
        frame = frame.assign(best_classes=names[scores.best_classes].tolist(), best_scores=scores.best_scores.tolist())
    frame.attrs["findings"] = [finding.text for finding in record.findings]
    return frame
