"""Which records share a mean, and what is made of them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from report_support import data, folder_of, rows, table
from scipy import stats
from support import ROOT, flags, write_method

import harness

TWO_ROWS = {"rows": {"A": {"method": "ssiat"}, "B": {"method": "rsiat"}}, "order_seeds": [1, 2, 3]}


def test_means_bold_and_paired_intervals(fill):
    values = {"A": [50, 60, 70], "B": [51, 62, 76]}
    fill(TWO_ROWS, lambda cell: {"average_accuracy": values[cell.row][cell.options.order_seed - 1]})
    text = table("average.md")
    assert "| A | 60.00 ± 10.00 |" in text
    assert "| B | **63.00 ± 12.53** |" in text
    assert "n = 3, 3 class orders" in text
    assert r"\textbf{63.00}\,{\tiny $\pm$12.53}" in table("average.tex")
    (paired,) = data("paired", against="A")
    expected = stats.ttest_rel(values["B"], values["A"]).confidence_interval()
    assert [float(paired[f"average_accuracy_{end}"]) for end in ("low", "high")] == pytest.approx(expected, abs=1e-5)


def test_where_orders_vary_the_order_is_the_unit(fill):
    by_order = {"A": [50, 60], "B": [51, 65]}

    def fields(cell):
        noise = (cell.options.seed - 3) / 10 * (cell.row == "B")
        return {"average_accuracy": by_order[cell.row][cell.options.order_seed - 1] + noise}

    fill(TWO_ROWS | {"order_seeds": [1, 2], "seeds": [1, 2, 3, 4, 5]}, fields)
    first = data("average")[0]
    assert (first["n"], first["runs"], float(first["average_accuracy_std"])) == ("2", "10", pytest.approx(50**0.5))
    (paired,) = data("paired", against="A")
    expected = stats.ttest_rel(by_order["B"], by_order["A"]).confidence_interval()
    assert [float(paired[f"average_accuracy_{end}"]) for end in ("low", "high")] == pytest.approx(expected, abs=1e-5)
    assert "| B | +3.00 ± 25.41 |" in table("paired.md", against="A")
    assert "n = 2, 2 class orders, each the mean of 5 seeds" in table("average.md")


def test_seeds_that_change_nothing_count_once(fill):
    def fields(cell):
        return {"average_accuracy": {"A": 50, "B": 52, "C": 50 + cell.options.seed}[cell.row]}

    fill({"rows": rows(*"ABC"), "seeds": [1, 2, 3]}, fields)
    assert [(row["n"], row["average_accuracy_std"]) for row in data("average")] == [("1", ""), ("1", ""), ("3", "1.0")]
    intervals = [(row["n"], bool(row["average_accuracy_low"])) for row in data("paired", against="A")]
    assert intervals == [("1", False), ("3", True)]


@pytest.mark.parametrize("name", ["None", "none", "0"])
def test_any_row_can_be_the_one_to_compare_with(fill, cli, name):
    fill({"rows": rows(name, "B"), "against": name})
    Path("grid.yaml").write_text(Path("grid.yaml").read_text().replace(f'"{name}"', name))
    assert data("paired")[0]["against"] == name
    assert f"points over {name}" in cli("report", "grid.yaml", "--no-figures", "--against", name).out


def test_pairs_are_matched_by_order_and_absent_runs_are_marked(fill):
    def fields(cell):
        absent = (cell.row, cell.options.order_seed) in (("A", 1), ("B", 3))
        return None if absent else {"average_accuracy": 10 * cell.options.order_seed + (cell.row == "B")}

    fill(TWO_ROWS, fields)
    (folder_of(0) / "failure.txt").touch()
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
    (field,) = difference
    with pytest.warns(
        UserWarning, match=f"is left out; it differs .* in {'settings.lr' if field == 'settings' else field}"
    ):
        found = {(row["average_accuracy"], row["n"], row["absent"]) for row in data("average")}
    assert found == {("80.0", "2", "1 stale")}


def test_a_run_that_several_orders_share_counts_once(fill):
    fill(TWO_ROWS, lambda cell: {"hash": cell.row, "class_order": [0]})
    assert [row["n"] for row in data("average")] == ["1", "1"]


def test_rows_on_other_data_are_not_compared(fill):
    rows = {"A": {"method": "ssiat"}, "B": {"method": "ssiat", "validation": 0.1}}
    fill(
        {"rows": rows}, lambda cell: {"data_digest": cell.row, "scored_on": "test" if cell.row == "A" else "validation"}
    )
    assert "(B: validation images)" in table("paired.md", against="A")
    assert "| B | – | – |" in table("paired.md", against="A")
    assert "**" not in table("average.md").split("\n", 1)[1]


@pytest.mark.parametrize("field", ["weights_digest", "data_digest"])
def test_a_row_from_before_the_weights_or_data_changed_is_stale(fill, field):
    fill(TWO_ROWS, lambda cell: {field: cell.row})
    with pytest.warns(UserWarning, match=f"in its {field.removesuffix('_digest')}"):
        assert [row["absent"] for row in data("average")] == ["3 stale", ""]


def test_two_grids_of_one_name_do_not_share_a_manifest(fill):
    fill(TWO_ROWS, lambda cell: {})
    Path("other").mkdir()
    for function in (harness.report, harness.grid):
        with pytest.raises(harness.UsageError, match="rename one"):
            function(shutil.copy("grid.yaml", "other"))


def test_a_gap_is_shown_only_for_runs_that_may_be_compared(fill):
    published = {"average_accuracy": 93.99, "last_accuracy": None, "source": "a paper", "caveats": ["views: x"]}
    labels = {"average_accuracy": 93.0, "origin": {"base": "the cub recipe", "nearest": "a guess"}}
    fill(
        TWO_ROWS,
        lambda cell: labels | {"published": None if cell.row == "A" and cell.options.order_seed == 2 else published},
    )
    gaps = [(row["row"], row["n"], row["average_accuracy_gap"]) for row in data("gap")]
    assert gaps == [("A", "2", "-0.99"), ("B", "3", "-0.99")]
    assert "a paper; views: x; nearest recipe: a guess" in table("gap.md")
    assert "93.99" not in table("average.md")


@pytest.mark.slow
def test_a_real_grid_ends_on_one_table_that_says_what_ran(small, cli):
    path, bench = write_method("mine.py"), small.pop("bench")
    Path("grid.yaml").write_text(
        f"benches: [{bench}]\nrows:\n  Mine: {{method: mine.py}}\n"
        "  Fast: {method: ssiat, set: {lr: 0.5, head_epochs: 0}}\n  Joint: {method: joint}\n"
    )
    out = cli("grid", "grid.yaml", *flags(small), "--no-figures").out
    assert (out.count("(%)"), "cost" in out) == (1, False)
    assert Path(out.splitlines()[-1].removeprefix("Report: ")).name == "report.md"
    assert "in Fast: " in out and "lr=0.5" in out
    assert (
        "as it was launched with split=B0I2, backbone="
        in cli("report", "grid.yaml", "--no-figures").out.splitlines()[0]
    )
    mine, fast, joint = data("accuracy")
    assert (joint["average_accuracy"], bool(joint["last_accuracy"])) == ("", True)
    assert (mine["settings"], fast["settings"]) == ("no settings", "untuned")
    assert "differ in data" not in table("accuracy.md")
    by_class = [float(row["accuracy"]) for row in data("classes") if row["row"] == "Mine"]
    assert sum(by_class) / 6 == pytest.approx(float(mine["last_accuracy"]))
    path.write_text(path.read_text() + "x = 1\n")
    assert [row["absent"] for row in data("average")] == ["stale", "", ""]


@pytest.mark.slow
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
