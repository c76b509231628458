"""What a run keeps so that its figures can be computed again."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, write_method

import harness
from harness.engine import machine
from harness.records import read_record
from harness.reports.packs.run_checks import run_problems

STOPS_ONCE = """
def learn(self, task):
    if task.index == 2 and os.path.exists("stop"):
        os.remove("stop")
        raise KeyboardInterrupt
    super().learn(task)
"""


def stored(record, out="runs"):
    with np.load(Path(out, record["run"], "predictions.npz")) as file:
        return dict(file)


def interrupted(small):
    method = write_method("mine.py", STOPS_ONCE)
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        harness.run(method, **small)
    return method


def test_every_accuracy_follows_from_the_predictions(small):
    record = harness.run("simplecil", **small)
    arrays = stored(record)
    assert arrays["predicted"].shape == (3, 18)
    assert (arrays["predicted"] >= 0).sum(1).tolist() == [6, 12, 18]
    assert 100 * (arrays["predicted"] == arrays["true"]).sum(1) / [6, 12, 18] == pytest.approx(record["accuracy"])
    folder = Path("runs", record["run"])
    figures = json.loads(json.dumps(read_record(folder).figures))
    assert figures.items() <= json.loads((folder / "record.json").read_text()).items()
    left_out = {name for name in record if "accuracy" in name and record[name]} - set(figures)
    assert (left_out, record["predicted_tasks"], record["runs_on_device"]) == (set(), 3, 1)


@pytest.mark.parametrize("options", [{"first_tasks": 2}, {"validation": 0.4}, {"shots": 2}, {"method": "joint"}])
def test_a_run_of_any_scenario_verifies(small, options):
    record = harness.run(**{"method": "simplecil"} | small | options)
    assert (record["predicted_tasks"], list(run_problems(Path("runs", record["run"])))) == (len(record["accuracy"]), [])


def test_predictions_survive_a_resume(small):
    method = interrupted(small)
    resumed, unbroken = harness.run(method, **small), harness.run(method, **small, out="other")
    assert (resumed["predictions"], resumed["predicted_tasks"]) == (unbroken["predictions"], 3)
    assert np.array_equal(stored(resumed)["predicted"], stored(unbroken, "other")["predicted"])


def test_a_checkpoint_with_no_predictions_resumes_and_the_record_says_how_many_tasks_have_them(small):
    method = interrupted(small)
    next(Path("runs").glob("*/predictions.npz")).unlink()
    record = harness.run(method, **small)
    assert record["predicted_tasks"] == 1
    assert (stored(record)["predicted"] >= 0).sum(1).tolist() == [0, 0, 18]
    folder = Path("runs", record["run"])
    assert read_record(folder).value("accuracy") == record["accuracy"]


def test_a_released_record_is_marked_as_having_none():
    context = read_record(ROOT / "results/runs/simplecil-grocery40-B0I10-o1993-s1-f8856c598da5").context
    assert (context.predictions, context.predicted_tasks, context.commit) == (None, 0, None)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a checkout")
def test_the_commit_is_the_harnesss_and_never_that_of_a_repository_around_it(monkeypatch):
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=ROOT, capture_output=True, text=True).stdout.strip()
    assert machine.commit().removesuffix("-dirty") == head
    monkeypatch.setattr(harness, "__file__", str(ROOT / "tests/harness/__init__.py"))
    assert machine.commit() is None


@pytest.mark.slow
def test_a_record_says_when_its_device_was_shared(small):
    Path("grid.yaml").write_text(
        json.dumps({"benches": [str(small.pop("bench"))], "rows": {"A": {"method": "simplecil"}}})
    )
    alone = harness.grid("grid.yaml", devices=["cpu", "cpu"], seeds=[1], **small)
    shared = harness.grid("grid.yaml", devices=["cpu", "cpu"], seeds=[2, 3], **small)
    assert (alone["runs_on_device"].tolist(), shared["runs_on_device"].tolist()) == ([1], [2, 2])
    assert "shared the device: A." in (harness.report("grid.yaml", figures=False) / "cost.md").read_text()
