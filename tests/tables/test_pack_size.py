"""The main table's pack, from made-up runs that compress worse than real ones."""

import numpy as np
import pytest
from report_support import SIX_BENCHES, folder_of

import harness
from harness.stored_predictions import Predictions

# Test images, classes and tasks.
SIZES = [(10_000, 100, 10), (6_000, 200, 10), (1_519, 200, 10), (5_985, 300, 10), (2_358, 200, 20), (8_619, 50, 5)]


@pytest.mark.slow
def test_three_seeds_stay_under_ten_megabytes(fill):
    """A quarter of the predictions are wrong, anew after each task and evenly over the classes."""
    random, cells = np.random.default_rng(0), []

    def fields(cell):
        cells.append(cell)
        terms = [{name: random.random(30).tolist() for name in "abcd"} for _ in range(20)]
        return {"loss_curves": [{"task": task, "phase": "adapter", "terms": each} for task, each in enumerate(terms)]}

    fill({"extends": "table1", "benches": SIX_BENCHES, "seeds": [1, 2, 3]}, fields)
    for number, cell in enumerate(cells):
        images, classes, tasks = SIZES[SIX_BENCHES.index(cell.options.bench)]
        true = np.sort(random.integers(classes, size=images))
        task, wrong = true * tasks // classes, random.random((tasks, images))
        predicted = np.where(wrong < 0.25, random.integers(classes, size=wrong.shape), true)
        scored = np.arange(tasks)[:, None] >= task
        kept = Predictions(true, task, np.where(scored, predicted, -1).astype(np.int16), scored & (wrong > 0.08))
        kept._replace(right_given_task=np.where(scored, wrong > 0.1, -1).astype(np.int8)).write(folder_of(number))
    assert len(cells) == 108
    size = harness.pack("grid.yaml", "table1.zip").stat().st_size
    print(f"{size:,} bytes")
    assert 1_000_000 < size < 10_000_000
