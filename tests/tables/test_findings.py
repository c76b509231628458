"""Each kind of finding reaches every place that shows its run's numbers."""

import json
from pathlib import Path

import pytest

import harness
from benchmarks.findings import Finding, Kind
from harness.spec.job import Job

EVERY_KIND = [Finding(kind, f"something of the sort {kind}") for kind in Kind]


def has_all(text):
    return all(finding.text in " ".join(text.split()) for finding in EVERY_KIND)


@pytest.fixture
def grid(small, started):
    def write(rows, **keys):
        common = {key: str(value) for key, value in small.items() if key != "bench"}
        Path("grid.yaml").write_text(
            json.dumps({"benches": [str(small["bench"])], "common": common, "rows": rows} | keys)
        )

    return write


def test_every_kind_reaches_every_output_whatever_the_options(grid, small, cli, monkeypatch):
    monkeypatch.setattr(Job, "data_findings", lambda job: EVERY_KIND)
    rows = {"A": {"method": "simplecil"}, "B": {"method": "aper"}}
    grid(rows, against="A", caption=[], bare_figures=True, measures=["macro_f1"])
    assert has_all(cli("grid", "grid.yaml").out)
    files = [path for path in Path("runs/reports/grid").iterdir() if path.suffix in (".md", ".tex", ".csv")]
    assert len(files) > 40
    assert [path.name for path in files if not has_all(path.read_text())] == []
    assert has_all(cli("report", "grid.yaml", "--no-figures").out)
    assert has_all(cli("run", "--method", "simplecil", *(f"--{k.replace('_', '-')}={v}" for k, v in small.items())).out)
    for frame in (harness.load_records(), harness.load_records(grid="grid.yaml")):
        assert all(has_all(str(findings)) for findings in frame["findings"])
    assert has_all(str(harness.predictions(frame.iloc[0]).attrs))
    harness.pack("grid.yaml", "a.zip")
    assert has_all(cli("verify", "a.zip").out) and has_all(str(harness.verify("a.zip")["findings"]))
    assert has_all(cli("pool", "a.zip", "--out", "pooled", "--no-figures").out)


def test_few_shot_tuning_says_that_it_saw_more_images(grid, cli):
    grid({"A": {"method": "aper", "shots": 1, "search": {"lr": {"choices": [0.5]}}, "set": {"batch_size": 4}}})
    out = cli("tune", "grid.yaml", "--trials", 2, "--no-figures").out
    assert "on top of the 1-shot training images" in out
    assert "Fixed while the others were tuned in A: " in out and "Changed from" not in out
