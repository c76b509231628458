"""Reports, on records whose figures the test chooses."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from harness.grids.fingerprint import Fingerprints
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy import stats
from support import ROOT, write_method

import harness
from harness import records
from harness.grids.definition import load_grid
from harness.grids.file import Overrides
from harness.grids.manifest import Entry, slot_of, update_manifest
from harness.reports.formats import Table, to_markdown

NAMES = ["a_b & 50%", "x|y", "=1+1", "[1] $\\x^{2}$ #~", "*λ* <b>", "_hidden"]


@pytest.fixture
def fill(small):
    """Makes a grid's records from one real record, with `fields(cell)` changed. None leaves a cell missing."""
    real = harness.run("ssiat", **small, out="real")

    def make(grid, fields):
        Path("grid.yaml").write_text(json.dumps({"benches": ["cub"]} | grid))
        grid, entries, fingerprints = load_grid("grid.yaml", Overrides()), [], Fingerprints()
        for number, cell in enumerate(grid.cells):
            changes, options, name = fields(cell), cell.options, f"run{number}"
            record = real | {"hash": name, "seed": options.seed, "class_order": [options.order_seed]} | (changes or {})
            Path("runs", name).mkdir(parents=True)
            if changes is not None:
                Path("runs", name, "record.json").write_text(json.dumps(record))
            sources = [Path(options.method).name] * options.method.endswith(".py")
            code, labels = fingerprints.of(options, sources), msgspec.convert(record, records.Description)
            entries.append(
                Entry(slot_of(cell, Overrides()), cell.definition, code, sources, name, record["hash"], labels)
            )
        update_manifest("runs", grid, entries)

    return make


def table(name, **options):
    return (harness.report("grid.yaml", figures=False, **options) / name).read_text()


def data(name, **options):
    return list(csv.DictReader(table(f"{name}.csv", **options).splitlines()))


TWO_ROWS = {"rows": {"A": {"method": "ssiat"}, "B": {"method": "rsiat"}}, "order_seeds": [1, 2, 3]}


def test_means_bold_and_paired_intervals(fill):
    values = {"A": [50, 60, 70], "B": [51, 62, 76]}
    fill(TWO_ROWS, lambda cell: {"average_accuracy": values[cell.row][cell.options.order_seed - 1]})
    text = table("average.md")
    assert "| A | 60.00 ± 10.00† |" in text
    assert "| B | **63.00 ± 12.53†** |" in text
    assert "n = 3, 3 class orders" in text
    assert r"\textbf{63.00 $\pm$ 12.53" in table("average.tex")
    (paired,) = data("paired", against="A")
    expected = stats.ttest_rel(values["B"], values["A"]).confidence_interval()
    assert [float(paired[f"average_accuracy_{end}"]) for end in ("low", "high")] == pytest.approx(expected, abs=1e-5)


def test_pairs_are_matched_by_order_and_absent_runs_are_marked(fill):
    def fields(cell):
        absent = (cell.row, cell.options.order_seed) in (("A", 1), ("B", 3))
        return None if absent else {"average_accuracy": 10 * cell.options.order_seed + (cell.row == "B")}

    fill(TWO_ROWS, fields)
    Path("runs/run0/failure.txt").touch()
    assert [row["absent"] for row in data("average")] == ["1 failed", "1 missing"]
    (paired,) = data("paired", against="A")
    assert (paired["n"], paired["average_accuracy_difference"], paired["average_accuracy_low"]) == ("1", "1.0", "")


@pytest.mark.parametrize(
    "difference",
    [
        {"weights_digest": "other"},
        {"data_digest": "other"},
        {"task_sizes": [4, 1, 1]},
        {"settings": {"lr": 9}},
        {"method_version": "1.2"},
        {"scored_on": "validation"},
        {"precision": "bf16"},
    ],
)
def test_unlike_runs_are_never_pooled(fill, difference):
    fill(
        TWO_ROWS,
        lambda cell: difference | {"average_accuracy": 0} if cell.options.order_seed == 1 else {"average_accuracy": 80},
    )
    assert {(row["average_accuracy"], row["n"], row["absent"]) for row in data("average")} == {("80.0", "2", "1 stale")}


def test_a_run_that_several_orders_share_counts_once(fill):
    fill(TWO_ROWS, lambda cell: {"hash": cell.row, "class_order": [0]})
    assert [row["n"] for row in data("average")] == ["1", "1"]


def test_rows_on_other_data_are_not_compared(fill):
    rows = {"A": {"method": "ssiat"}, "B": {"method": "ssiat", "validation": 0.1}}
    fill(
        {"rows": rows}, lambda cell: {"data_digest": cell.row, "scored_on": "test" if cell.row == "A" else "validation"}
    )
    assert "validation images (B)" in table("paired.md", against="A")
    assert "no pair" in table("paired.md", against="A")
    assert "**" not in table("average.md").split("\n", 1)[1]


@pytest.mark.parametrize("field", ["weights_digest", "data_digest"])
def test_a_row_from_before_the_weights_or_data_changed_is_stale(fill, field):
    fill(TWO_ROWS, lambda cell: {field: cell.row})
    assert [row["absent"] for row in data("average")] == ["3 stale", ""]


def test_two_grids_of_one_name_do_not_share_a_manifest(fill):
    fill(TWO_ROWS, lambda cell: {})
    Path("other").mkdir()
    for function in (harness.report, harness.grid):
        with pytest.raises(harness.UsageError, match="rename one"):
            function(shutil.copy("grid.yaml", "other"))


def test_edits_make_cells_stale(fill):
    path = write_method("mine.py")
    rows = {"A": {"method": "mine.py"}, "B": {"method": "ssiat", "epochs": 1}, "C": {"method": "ssiat"}}
    fill({"rows": rows}, lambda cell: {})
    assert [row["absent"] for row in data("average")] == ["", "", ""]
    path.write_text(path.read_text() + "x = 1\n")
    Path("grid.yaml").write_text(
        Path("grid.yaml").read_text().replace('"epochs": 1', '"epochs": 2').replace('"C"', '"D"')
    )
    assert [(row["row"], row["absent"]) for row in data("average")] == [("A", "stale"), ("B", "stale"), ("D", "")]


def test_a_gap_is_shown_only_for_runs_that_may_be_compared(fill):
    published = {"average_accuracy": 93.99, "last_accuracy": None, "source": "a paper"}
    labels = {"average_accuracy": 93.0, "recipe_notes": ["nearest recipe: a guess"], "untuned": False}
    fill(
        TWO_ROWS,
        lambda cell: labels | {"published": None if cell.row == "A" and cell.options.order_seed == 2 else published},
    )
    gaps = [(row["row"], row["n"], row["average_accuracy_gap"]) for row in data("gap")]
    assert gaps == [("A", "2", "-0.99"), ("B", "3", "-0.99")]
    assert "nearest recipe: a guess" in table("gap.md")
    assert "93.99" not in table("average.md")


def test_exemplars_and_stored_bytes_stand_beside_accuracy(fill):
    fill(TWO_ROWS, lambda cell: {"exemplars_per_class": 20 * (cell.row == "A"), "kept_bytes": 2_500_000})
    assert "| A | 20 | 2.5 MB |" in table("accuracy.md")
    assert "| B | 0 | 2.5 MB |" in table("accuracy.md")


def shown_cells(markdown):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    cells = [tokens[index + 1].children for index, token in enumerate(tokens) if token.type == "td_open"]
    assert all(child.type == "text" for cell in cells for child in cell if "strong" not in child.type)
    return ["".join(child.content for child in cell) for cell in cells]


def test_names_stay_text_in_every_format(fill, cli):
    fill({"title": NAMES[0], "rows": {name: {"method": "ssiat"} for name in NAMES}, "against": "x|y"}, lambda cell: {})
    out = cli("report", "grid.yaml").out
    assert all(name in out for name in NAMES)
    assert shown_cells(table("average.md"))[::2] == NAMES
    assert [row["row"] for row in data("average")] == [f"'{name}" if name == "=1+1" else name for name in NAMES]
    assert r"a\_b \& 50\% &" in table("average.tex")
    assert r"x\textbar{}y &" in table("average.tex")


@given(st.text("ab1. \\`*_[]()<>|&~$#!-+;", min_size=1).filter(lambda text: text == text.strip()))
def test_any_name_survives_markdown(name):
    assert shown_cells(to_markdown(Table("t", "t", ["", "b"], [[name, "1"]]))) == [name, "1"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(fill):
    rows = {name: {"method": "ssiat"} for name in NAMES}
    fill({"rows": rows, "seeds": [1, 2], "against": NAMES[0], "quoted": "table1"}, lambda cell: {})
    inputs = "".join(rf"\input{{{path}}}" for path in harness.report("grid.yaml", figures=False).glob("*.tex"))
    Path("all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{inputs}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"], capture_output=True)
    assert done.returncode == 0, done.stdout[-1000:]


def test_a_thousand_records_need_no_torch(fill):
    rows = {"A": {"method": "ssiat", "set": {"lr": list(range(1, 11))}}}
    fill({"rows": rows, "seeds": list(range(100))}, lambda cell: {"average_accuracy": cell.options.seed})
    code = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); sys.modules['torch'] = None;"
        "from harness.cli.main import main;"
        "import harness; main(['report', 'grid.yaml', '--no-figures']); print(len(harness.load_records()))"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert out.count("49.50 ± 29.01") == 10
    assert out.endswith("\n1000\n")
