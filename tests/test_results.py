"""The committed records still open, and the committed tables are what they give."""

import json
import re
import shutil
from pathlib import Path

from support import ROOT

import harness
from results.scripts import refresh

RUNS = ROOT / "results/runs"


def test_every_committed_record_opens_whole():
    stored = [json.loads(path.read_bytes()) for path in sorted(RUNS.glob("*/record.json"))]
    opened = harness.load_records(RUNS)
    assert len(opened) == len(stored) > 0
    assert set(stored[0]) <= set(opened.columns)
    assert opened["accuracy"].tolist() == [record["accuracy"] for record in stored]


def test_the_committed_tables_come_from_the_committed_records():
    copy = shutil.copytree(RUNS, Path("results/runs"), ignore=shutil.ignore_patterns("reports", "*.safetensors"))
    refresh.write_reports(copy, figures=False)
    for page in refresh.PAGES:
        assert "<!-- table: " in page.read_text()
        assert refresh.with_tables(page.read_text(), copy) == page.read_text(), f"{page}: run `make reports`"


def test_links_in_the_manual_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md"), ROOT / "results/README.md"]:
        for target in re.findall(r"\]\((?!http|#)([^)#\s]+)[^)]*\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page} links to {target}"
