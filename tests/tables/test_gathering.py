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

pytestmark = pytest.mark.slow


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


def test_a_colleagues_run_with_the_cells_hash_counts_under_any_folder_name(common, cli, monkeypatch):
    harness.grid("grid.yaml", out="theirs")
    monkeypatch.setattr(launch.Launcher, "_run", lambda self, assignments: [])
    cli("grid", "grid.yaml", "--no-figures")
    assert counts() == [("0", "2 missing"), ("0", "2 missing")]
    for number, record in enumerate(Path("theirs").glob("*/record.json")):
        shutil.copytree(record.parent, f"runs/from-kim-{number}")
    assert counts() == [("2", ""), ("2", "")]


def test_a_colleagues_run_of_other_code_does_not_count(common, cli, monkeypatch):
    harness.grid("grid.yaml", out="theirs")
    Path("helper.py").write_text("SIGN = 2\n")
    copy_runs("theirs", rename="kim-")
    monkeypatch.setattr(launch.Launcher, "_run", lambda self, assignments: [])
    assert "of which 2 are to do" in cli("grid", "grid.yaml", "--no-figures").err
    assert counts() == [("2", ""), ("0", "2 missing")]


def test_a_run_from_another_kind_of_machine_is_named_at_the_launch(common, cli, monkeypatch):
    near = harness.run("simplecil", **common | {"precision": "bf16"})
    monkeypatch.setattr(launch.Launcher, "_run", lambda self, assignments: [])
    assert f"{near['run']} differs in precision (bf16, not fp32)" in cli("grid", "grid.yaml", "--no-figures").err


@pytest.mark.parametrize("folder", ["photos", "."])
def test_an_edited_list_of_images_makes_its_runs_stale(common, folder):
    shutil.copytree(common["bench"], "photos")
    for split in ("train", "test"):
        lines = [
            f"{path.relative_to('photos')},{path.parent.name}" for path in sorted(Path("photos", split).glob("*/*"))
        ]
        Path(folder, f"{split}.csv").write_text("\n".join(["path,label", *lines]))
    Path("photos.yaml").write_text("{name: photos, path: photos, train: train.csv, test: test.csv}")
    harness.grid("grid.yaml", benches=["photos.yaml"])
    assert counts() == [("2", ""), ("2", "")]
    Path(folder, "test.csv").write_text(Path(folder, "test.csv").read_text().replace(",class0", ",class1", 1))
    assert counts() == [("0", "2 stale"), ("0", "2 stale")]
