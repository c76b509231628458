"""Which runs a report finds, from files alone."""

import json
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from report_support import data
from support import ROOT, write_method

import harness
from harness.reports import gather
from harness.reports.collect import collect
from harness.sweep import launch
from harness.sweep.manifest import read_manifest


@pytest.fixture
def common(small, started):
    """Writes a grid of two rows and two seeds, whose runs are made in this process."""
    write_method("mine.py", top="from helper import SIGN")
    Path("helper.py").write_text("SIGN = 1\n")
    options = {key: value for key, value in small.items() if key != "bench"}
    rows = {"A": {"method": "simplecil"}, "B": {"method": "mine.py"}}
    grid = {"benches": [small["bench"]], "seeds": [1, 2], "common": options, "rows": rows}
    Path("grid.yaml").write_text(json.dumps(grid, default=str))
    return small


def copy_runs(source, rename=""):
    for record in Path(source).glob("*/record.json"):
        shutil.copytree(record.parent, Path("runs", rename + record.parent.name), dirs_exist_ok=True)


def counts():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        return [(row["runs"], row["absent"]) for row in data("average")]


def test_a_report_imports_no_torch_even_after_an_edit(common):
    harness.grid("grid.yaml")
    Path("helper.py").write_text("SIGN = 2\n")
    code = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); from harness.cli.main import main;"
        "main(['report', 'grid.yaml', '--no-figures']); print({'torch', 'methods', 'helper'} & set(sys.modules))"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert ("2 stale" in out, out.splitlines()[-1]) == (True, "set()")
    Path("helper.py").write_text("SIGN = 1  # as it was\n")
    assert counts() == [("2", ""), ("2", "")]


def test_a_manifest_and_records_are_enough_and_what_cannot_be_checked_is_said(common, cli, monkeypatch):
    harness.grid("grid.yaml")
    before = data("average")
    with monkeypatch.context() as patch:
        patch.setattr(gather, "source_digest", lambda: "another release")
        assert "`harness grid` checks" in cli("report", "grid.yaml", "--no-figures").err
    for name in ("mine.py", "grid.yaml"):
        Path(name).unlink()
        with pytest.warns(UserWarning, match="`harness grid` checks"):
            assert data("average") == before
    assert len(collect(read_manifest(Path("runs/grids/grid.json")), Path("runs")).runs) == 4


def test_runs_that_a_colleague_copied_in_count(common):
    with pytest.warns(UserWarning, match="missing"):
        harness.grid("grid.yaml", only=["B"], out="theirs")
    harness.run("simplecil", **common, seed=2, out="theirs")
    copy_runs("theirs", rename="kim-")
    assert counts() == [("1", "1 missing"), ("2", "")]
    harness.grid("grid.yaml", only=["A"])
    assert counts() == [("2", ""), ("2", "")]


def test_a_colleagues_run_of_other_code_does_not_count(common):
    harness.grid("grid.yaml", out="theirs")
    Path("helper.py").write_text("SIGN = 2\n")
    copy_runs("theirs")
    assert counts() == [("2", ""), ("0", "2 missing")]


def test_a_run_that_nearly_fills_a_cell_is_named_with_the_field(common, cli, monkeypatch):
    monkeypatch.setattr(launch.Launcher, "_run", lambda self, assignments: [])
    cli("grid", "grid.yaml", "--no-figures")
    near = harness.run("simplecil", **common | {"image_size": 48})
    harness.run("simplecil", **common | {"split": "b0i2"}, seed=2, out="theirs")
    copy_runs("theirs", rename="kim-")
    err = cli("report", "grid.yaml", "--no-figures").err
    assert err == f"A on colours, order 1993, seed 1 has no run; {near['run']} differs in image_size (48, not 32).\n"
    assert "1 missing" in Path("runs/reports/grid/average.md").read_text()
