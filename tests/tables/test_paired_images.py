"""The interval of a paired difference over test images."""

import numpy as np
import pytest
from report_support import data, folder_of, rows, table
from scipy.stats import ttest_rel

from harness.stored_predictions import Predictions

TRUE = np.arange(6).repeat(100)
TASK = TRUE // 2
SCORED = np.arange(3)[:, None] >= TASK


def fill_with(fill, hits, **grid):
    """`hits` says for each row, task and image whether the prediction is right."""
    kept = {
        row: Predictions(TRUE, TASK, np.where(SCORED, np.where(right, TRUE, TRUE ^ 1), -1), SCORED)
        for row, right in hits.items()
    }
    cells = []
    fill(
        {"rows": rows(*hits), "against": "A"} | grid,
        lambda cell: cells.append(cell) or {"predictions": kept[cell.row].digest},
    )
    for number, cell in enumerate(cells):
        kept[cell.row].write(folder_of(number))


def test_the_last_accuracys_interval_is_that_of_a_paired_t_test(fill):
    hits = dict(zip("AB", np.random.default_rng(0).random((2, 3, 600)) < [[[0.6]], [[0.7]]], strict=True))
    fill_with(fill, hits)
    (line,) = data("paired_images")
    expected = ttest_rel(100.0 * hits["B"][-1], 100.0 * hits["A"][-1]).confidence_interval()
    assert [float(line[f"last_accuracy_{end}"]) for end in ("low", "high")] == pytest.approx(expected, abs=1e-5)
    assert line["n"] == "600"


def test_the_averages_interval_agrees_with_a_bootstrap_though_an_image_counts_after_several_tasks(fill):
    random = np.random.default_rng(1)
    hits = {row: np.tile(random.random(600) < share, (3, 1)) for row, share in (("A", 0.6), ("B", 0.7))}
    fill_with(fill, hits)
    gains = (100.0 * hits["B"] - 100.0 * hits["A"]) * SCORED
    drawn = [(gains[:, at].sum(1) / SCORED[:, at].sum(1)).mean() for at in random.integers(600, size=(2000, 600))]
    (line,) = data("paired_images")
    assert float(line["average_accuracy_difference"]) == pytest.approx((gains.sum(1) / SCORED.sum(1)).mean())
    ends = [float(line[f"average_accuracy_{end}"]) for end in ("low", "high")]
    assert ends == pytest.approx(np.percentile(drawn, [2.5, 97.5]), abs=0.4)


def test_it_is_kept_apart_from_the_spread_over_seeds(fill):
    fill_with(fill, {"A": np.zeros((3, 600), bool), "B": np.ones((3, 600), bool)}, seeds=[1, 2])
    assert "test images" not in table("paired.md")
    assert "The first order and seed alone" in table("paired_images.md")


def test_runs_with_no_predictions_give_no_such_table(fill):
    fill({"rows": rows("A", "B"), "against": "A"})
    assert "in one run each" not in table("report.md")
