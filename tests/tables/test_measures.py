"""A grid's `measures`, and the CSV of each figure."""

import csv
import json
from pathlib import Path
from statistics import fmean, stdev

import pytest
from report_support import data, table
from support import write_method

import harness

pytestmark = pytest.mark.slow

REPORTS = "def learn(self, task):\n    super().learn(task)\n    task.report('tiny', 1e-5 * (task.index + 1))"
OWN = """\
def margin(frame):
    return (frame['score'] - frame['true_score']).mean()

def broken(frame):
    frame['no']
"""


@pytest.fixture
def grid(small, started):
    write_method("mine.py", REPORTS)
    Path("own.py").write_text(OWN)
    common = {key: str(value) for key, value in small.items() if key != "bench"}
    rows = {"Plain": {"method": "simplecil"}, "Mine": {"method": "mine.py"}}

    def launch(*measures):
        content = {"benches": [str(small["bench"])], "common": common, "rows": rows, "order_seeds": [1, 2, 3]}
        Path("grid.yaml").write_text(json.dumps(content | {"measures": measures, "against": "Plain"}))
        return harness.grid("grid.yaml", quiet=True)

    return launch


def test_each_kind_of_measure_gets_a_table_and_a_curve_and_trains_nothing(grid, started):
    grid()
    runs = grid("Macro-F1", "tiny", "own.py:margin").query("row == 'Mine'")
    assert len(started) == 6
    last = [series[-1] for series in runs["macro_f1"]]
    mine = data("measure_macro_f1")[1]
    assert [float(mine[key]) for key in ("last", "last_std")] == pytest.approx([fmean(last), stdev(last)], abs=1e-5)
    assert float(mine["last_difference"]) == 0
    assert "| Plain | – | – |" in table("measure_tiny.md") and "| Mine | 2e-05 ± 0 | 3e-05 ± 0 |" in table(
        "measure_tiny.md"
    )
    frames = [harness.predictions(run) for _, run in runs.iterrows()]
    margin = fmean((frame["score"] - frame["true_score"]).mean() for frame in frames)
    assert float(data("measure_margin")[1]["last"]) == pytest.approx(margin, abs=1e-6)


def test_each_figure_has_a_csv_of_its_points(grid):
    runs = grid("tiny")
    folder = harness.report("grid.yaml")
    assert {path.stem for path in folder.glob("*.png")} <= {path.stem for path in folder.glob("*.csv")}
    points = {
        name: list(csv.DictReader((folder / f"{name}.csv").open())) for name in ("accuracy_by_task", "curve_tiny")
    }
    assert float(points["accuracy_by_task"][2]["mean"]) == pytest.approx(runs["last_accuracy"][:3].mean(), abs=1e-5)
    assert [float(point["mean"]) for point in points["curve_tiny"]] == pytest.approx([1e-5, 2e-5, 3e-5])


def test_verify_runs_no_function_and_says_so(grid):
    grid("own.py:margin", "balanced_accuracy")
    Path("own.py").write_text(f"open({str(Path('ran').absolute())!r}, 'w')\n{OWN}")
    found = harness.verify(harness.pack("grid.yaml", "a.zip", allow_names=True))
    assert (found["problems"], Path("ran").exists()) == ([], False)
    assert found["unchecked"] == ["the measure margin is a function of the authors', which was not run"]
    assert (found["report"] / "measure_balanced_accuracy.md").exists()


def test_a_wrong_measure_is_named(grid, started):
    with pytest.raises(harness.UsageError, match="Did you mean 'margin'"):
        grid("own.py:margim")
    assert started == []
    grid("own.py:broken", "tiyn")
    with pytest.warns(UserWarning) as warned:
        assert "no table" in table("report.md")
    assert "KeyError('no'), at line 5 of own.py" in str(warned[0].message)
    assert "no run reported it. The choices are tiny," in str(warned[1].message)
