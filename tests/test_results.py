"""The committed records still open, and the committed tables are what they give."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support import ROOT

import harness
from harness.reports.packs.verifying import run_problems
from harness.spec.published import method_files
from results.scripts import refresh
from results.scripts.evidence import evidence_page
from results.scripts.parity import Parity, failing_methods, parities
from results.scripts.reproduced import reproduced

pytestmark = pytest.mark.slow

RUNS = ROOT / "results/runs"
FULL_SIZE = RUNS / "simplecil-cifar100-B0I5-o1993-s1-6c20f899639d"


def test_every_committed_record_opens_whole():
    stored = [json.loads(path.read_bytes()) for path in sorted(RUNS.glob("*/record.json"))]
    opened = harness.load_records(RUNS, scored_on=None)
    assert len(opened) == len(stored) > 0
    assert set(stored[0]) <= set(opened.columns)
    for accuracies, record in zip(opened["accuracy"], stored, strict=True):
        assert accuracies == pytest.approx(record["accuracy"])


def test_the_committed_tables_come_from_the_committed_records():
    copy = shutil.copytree(RUNS, Path("results/runs"), ignore=shutil.ignore_patterns("reports", "*.safetensors"))
    refresh.write_reports(copy, figures=False)
    for page in refresh.PAGES:
        assert "<!-- table: " in page.read_text()
        assert refresh.with_tables(page.read_text(), copy) == page.read_text(), f"{page}: run `make reports`"


@pytest.mark.parametrize("grid", sorted((ROOT / "results/grids").glob("*.yaml")), ids=lambda path: path.stem)
def test_each_committed_grid_verifies(grid):
    Path("results").symlink_to(ROOT / "results")  # the tuned grid's recipes are named from the root
    found = harness.verify(harness.pack(grid, "results.zip", out=RUNS, allow_names=True))
    assert found["problems"] == []


def test_the_full_size_record_verifies():
    assert list(run_problems(FULL_SIZE)) == []


def test_the_page_of_evidence_is_current():
    """To bring it up to date: python -m results.scripts.evidence > docs/evidence.md"""
    assert (ROOT / "docs/evidence.md").read_text("utf-8") == evidence_page()


def test_simplecil_on_cifar100_is_within_half_a_point_of_its_authors_log_after_every_task():
    record = json.loads((FULL_SIZE / "record.json").read_bytes())
    (log,) = (figure for figure in method_files()["simplecil"].figures if figure.kind == "log")
    assert (record["train_images"], record["test_images"], len(log.accuracy)) == (50_000, 10_000, 20)
    assert (record["bench"], record["split"], record["backbone"]) == (log.bench, log.split, log.weights)
    assert record["accuracy"] == pytest.approx(log.accuracy, abs=0.5)


@pytest.mark.parametrize(
    ("change", "count"),
    [({}, 1), ({"average_accuracy": 88.1}, 0), ({"last_accuracy": 80.7}, 0), ({"published": None}, 0)],
)
def test_a_figure_counts_as_reproduced_only_while_a_record_matches_it(change, count):
    Path("runs/one").mkdir(parents=True)
    Path("runs/one/record.json").write_text(json.dumps(json.loads((FULL_SIZE / "record.json").read_bytes()) | change))
    assert len(reproduced(Path("runs"))) == count


@pytest.mark.parametrize(
    ("change", "given", "rows"),
    [
        ({"last_accuracy": 88.8}, {}, ["RanPAC, no adapter"]),
        ({"last_accuracy": 87.1}, {"projection_dim": 0}, ["RanPAC, no adapter or projection"]),
        ({"last_accuracy": 87.1}, {}, []),
        ({"last_accuracy": 88.8}, {"ridge": 100.0}, []),
        ({"last_accuracy": 88.8, "view": "papers"}, {}, []),
    ],
)
def test_a_published_variant_counts_only_with_its_own_view_and_settings(change, given, rows):
    record = json.loads((RUNS / "ranpac-cifar100-B0I10-o1993-s1-63382e6bc92f/record.json").read_bytes())
    record |= {"view": "centre", "settings": record["settings"] | given} | change
    Path("runs/one").mkdir(parents=True)
    Path("runs/one/record.json").write_text(json.dumps(record))
    assert [each.row for each in reproduced(Path("runs"))] == rows


def test_every_parity_grid_finds_its_stored_runs():
    runs = {parity.method: len(parity.ours) for parity in parities(RUNS)}
    once = dict.fromkeys(("TUNA", "MiN", "InfLoRA", "L2P"), 1)
    thrice = dict.fromkeys(("SimpleCIL", "EASE", "SSIAT", "RSIAT"), 3)
    assert runs == once | thrice | {"RanPAC": 24, "MOS": 6, "MACIL": 5}


@pytest.mark.parametrize(
    ("theirs", "gap", "verdict"),
    [
        ([62, 64], "−2.00 ± 1.41", "match"),
        ([63, 65], "−3.00 ± 1.41", "miss"),
        ([57, 59], "+3.00 ± 1.41", "miss"),
        ([70], "−9.00", "too few runs to tell"),
    ],
)
def test_parity_is_judged_by_the_standard_error_of_the_gap(theirs, gap, verdict):
    parity = Parity("EASE", "", [[60], [62]], [[last] for last in theirs])
    assert (str(parity.last), parity.verdict) == (gap, verdict)
    assert bool(failing_methods([parity])) == (verdict == "miss")


def test_links_in_the_manual_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md"), ROOT / "results/README.md"]:
        for target in re.findall(r"\]\((?!http|#)([^)#\s]+)[^)]*\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page} links to {target}"
