"""A user's figures from other papers, as rows of a table."""

from pathlib import Path

import pytest
from report_support import data, rows, table

import harness
from harness.sweep.quoted_rows import read_quoted_rows

CLEAN = "row,bench,source,average,last\nL2P,cub,Wang et al. é,99.5,90\nL2P,vtab,Wang et al. é,80.5,\n"
YAML = """
- {row: L2P, bench: cub, source: Wang et al. é, average: 99.5, last: 9e1}
- {Row: L2P, Bench: vtab, source: Wang et al. é, average: "80.5", last: null}
"""
GRID = {"rows": rows("L2P", "B"), "benches": ["cub", "vtab"], "quoted_rows": "theirs.csv"}


def own_split(cell):
    return {"split": "B0I10", "average_accuracy": 60 + (cell.row == "B")}


def test_quoted_rows_stand_apart_and_are_not_ranked(fill):
    Path("theirs.csv").write_text(CLEAN, "utf-8")
    fill(GRID, own_split)
    text = table("average.md")
    assert "| L2P | 60.00 | 60.00 | 60.00 |\n| B | **61.00** |" in text
    assert "| L2P (quoted) | 99.50 | 80.50 | 90.00 |" in text
    assert "L2P: quoted from Wang et al. é." in text
    assert "| L2P (quoted) | 90.00 | – | – |" in table("last.md")
    quoted = data("average")[-1]
    assert (quoted["average_accuracy"], quoted["average_accuracy_quoted"]) == ("", "80.5")


def test_a_figure_on_another_split_says_so_or_is_left_out(fill):
    Path("theirs.csv").write_text("row,bench,source,average,split\nX,CUB200,s,1,\nX,vtab,s,2,B0I5\nX,cifar100,s,3,\n")
    fill(GRID, lambda cell: {"split": "B0I20"})
    assert "| X (quoted) | 1.00 (B0I10) | – | – |" in table("average.md")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.CSV", CLEAN.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.csv", CLEAN.replace("\n", "\r").encode()),
        ("a.csv", CLEAN.replace(",", ";").replace(".5", ",5").encode()),
        ("a.txt", CLEAN.replace(",", "\t").encode("utf-16")),
        ("a.csv", f"\n{CLEAN.replace(',', ' , ').replace('row', 'Row')},,,,\n\n".encode()),
        ("a.csv", CLEAN.replace("80.5,", "80.5%,–").replace("\n", ",,\n").encode()),
        ("a.YML", YAML.encode()),
    ],
)
def test_files_as_people_save_them(name, content):
    Path("clean.csv").write_text(CLEAN, "utf-8")
    Path(name).write_bytes(content)
    assert read_quoted_rows(Path(name)) == read_quoted_rows(Path("clean.csv"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "must list figures"),
        (CLEAN.encode("latin-1"), "UTF-8"),
        pytest.param(CLEAN.encode() + b"\n" * 1_000_000, "limit of 1,000,000 bytes", id="too large"),
        (CLEAN.replace("99.5", "995").encode(), "figure 1: average must be at most 100"),
        (CLEAN.replace("99.5", "99,5").encode(), "figure 1 has more fields"),
        (CLEAN.replace("average", "averge").encode(), "Did you mean 'average'"),
        (CLEAN.replace("last", "Average").encode(), "a column twice"),
        (CLEAN.replace("vtab", "CUB").encode(), "quoted twice"),
        (CLEAN.replace("vtab", "vtabb").encode(), "Did you mean 'VTAB'"),
        (b"row,bench,average\nX,cub,1\n", "source"),
        (b"row,bench,source\nX,cub,s\n", "neither `average` nor `last`"),
    ],
)
def test_a_bad_file_is_refused_before_any_run(content, message):
    Path("theirs.csv").write_bytes(content)
    Path("grid.yaml").write_text("{benches: [cub, vtab], rows: {A: {method: simplecil}}, quoted_rows: theirs.csv}")
    with pytest.raises(harness.UsageError, match=message):
        harness.grid("grid.yaml")
    assert not Path("runs").exists()
