"""How tables are laid out, ranked, marked and written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from report_support import NAMES, data, field_rows, plausible, rows, table

from harness.reports.formats import Table, to_markdown


def notes(name="accuracy.md"):
    return [line[2:] for line in table(name).splitlines() if line.startswith("- ")]


def test_bounds_are_not_ranked_and_joint_has_no_average(fill):
    scores = {"Low": 95, "A": 60, "B": 70, "C": 80, "Joint": 99}

    def fields(cell):
        joint = {"all_at_once": True, "task_sizes": [6]} if cell.row == "Joint" else {}
        score = scores[cell.row]
        return {"average_accuracy": score, "last_accuracy": score, "bound": score > 90} | joint

    fill({"rows": rows(*scores), "against": "A"}, fields)
    assert table("accuracy.md").splitlines()[4:9] == [
        "| Low | 95.00 | 95.00 |",
        "| A | 60.00 | 60.00 |",
        "| B | <ins>70.00</ins> | <ins>70.00</ins> |",
        "| C | **80.00** | **80.00** |",
        "| Joint | – | 99.00 |",
    ]
    assert r"B & \underline{70.00} & \underline{70.00}" in table("accuracy.tex")
    assert data("average")[-1]["average_accuracy"] == ""
    assert "| Joint | – | +39.00 |" in table("paired.md")
    assert not any("differ" in note for note in notes())


def test_one_row_announces_no_bold_and_one_run_no_spread(fill):
    fill({"rows": rows("A")})
    assert not any(word in table("accuracy.md") for word in ("bold", "underlined", "±"))


def test_the_mean_column_needs_every_benchmark(fill):
    def fields(cell):
        score = {"A": 50, "B": 60, "C": 99}[cell.row] + 5 * (cell.column == "CUB")
        return None if (cell.row, cell.column) == ("C", "CUB") else {"average_accuracy": score}

    fill({"rows": rows(*"ABC"), "benches": ["cub", "vtab"]}, fields)
    lines = table("average.md").splitlines()
    assert [line.split(" | ")[-1] for line in lines[2:7] if " | " in line] == [
        "Mean |",
        "52.50 |",
        "**62.50** |",
        "– |",
    ]


def test_latex_has_a_label_headers_groups_ticks_and_a_rows_own_name(fill):
    grid = {
        "Base": {"group": "Parts"},
        "Other": {"group": "Rest & more"},
        "Full": {"group": "Parts", "ticks": ["L_a"], "latex": r"$+\mathcal{L}_a$", "set": {"lr": [1, 2]}},
    }
    fill({"rows": grid, "common": {"method": "ssiat"}, "benches": ["cub", "vtab"]})
    text = table("accuracy.tex")
    parts = [
        r"\label{tab:grid-accuracy}",
        r"\multicolumn{2}{c}{CUB} & \multicolumn{2}{c}{VTAB} & \multicolumn{2}{c}{Mean}",
        r"\cmidrule(lr){3-4}",
        r" & L\_a & $\bar{A}$ & $A_B$ &",
        r"\emph{Parts}",
        "Base &  &",
        r"{$+\mathcal{L}_a$} (lr=2) & \checkmark{} &",
        r"\emph{Rest \& more}",
    ]
    assert sorted(parts, key=text.index) == parts
    assert "| Full (lr=1) | ✓ |" in table("accuracy.md")


def test_symbols_in_a_name_become_latex(fill):
    fill({"rows": rows("a ≥ b → c ⇒ Ω∞ L₂ ⌘")})
    expected = r"a $\geq$ b $\to$ c $\Rightarrow$ $\Omega$$\infty$ L\textsubscript{2} {[}U+2318{]} &"
    assert expected in table("average.tex")


def test_a_grid_chooses_the_captions_notes_but_keeps_its_marks_and_warnings(fill):
    fields = {"A": {}, "B": {"standing": "untuned"}, "C": None}
    fill({"rows": rows(*fields), "caption": ["sample", "notes"], "notes": ["Ours."]}, lambda cell: fields[cell.row])
    text = table("last.tex")
    assert r"\caption{grid: $A_B$ (\%). n = 1, one class order and one seed. Ours.}" in text
    assert [words in text for words in ("Measured with", "training and", "untuned for", "are missing")] == [0, 0, 1, 1]
    assert "Measured with" in table("last.md")


def test_rows_on_different_weights_are_not_ranked_against_each_other(fill):
    def fields(cell):
        weights = {"backbone": "clip", "weights_digest": "clip", "normalise": [[0.5] * 3, [0.5] * 3]}
        return {"last_accuracy": 50 + ord(cell.row) - ord("A")} | (weights if cell.row > "C" else {})

    fill({"rows": rows(*"ABC") | rows(*"DE", backbone="clip")}, fields)
    assert [line.split(" | ")[1] for line in table("last.md").splitlines()[6:9]] == [
        "**52.00** |",
        "53.00 |",
        "**54.00** |",
    ]
    assert "on pixels in [0, 1] (D and E: clip at 32 px, on pixels normalised by the mean 0.5)" in notes()[0].replace(
        "\\", ""
    )


def test_published_tuned_and_untuned_settings_are_told_apart(fill):
    def tuned(trials):
        return {"standing": "tuned", "tuning": {"trials": trials, "validation": 0.2}}

    fields = {"A": {}, "B": tuned(20), "C": tuned(5), "D": {"standing": "borrowed"}, "E": {"standing": "nearest"}}
    fill(
        {"rows": rows(*fields), "benches": ["cub", "vtab"]},
        lambda cell: {} if cell.name.startswith("D on CUB") else fields[cell.row],
    )
    cells = [line.replace("**", "").split(" | ")[:3] for line in table("last.md").splitlines()[4:9]]
    assert [cell[0] for cell in cells] == ["| A", "| B§", "| C§§", "| D", r"| E\*"]
    assert cells[3][1:] == ["70.00", "70.00†"]
    starts = ["Settings with no mark: the published", "§ Settings: tuned here with 20 trials, for the highest Ā on val"]
    starts += ["§§ Settings: tuned here with 5", "† Settings: untuned", r"\* Settings: the nearest"]
    assert all(any(note.startswith(start) for note in notes()) for start in starts)
    assert [row["trials"] for row in data("last")[::2]] == ["", "20", "5", "", ""]


@pytest.mark.parametrize(
    ("changed_rows", "expected"),
    [("B", "in B: lr=B, dropout=0."), ("BCDE", "in every row but A: lr, dropout. The CSV has the values.")],
)
def test_changed_settings_are_never_called_the_defaults(fill, changed_rows, expected):
    def fields(cell):
        changed = {"lr": cell.row, "dropout": 0} if cell.row in changed_rows else {}
        return {"standing": "untuned", "origin": {"base": "default settings", "changed": changed}}

    fill({"rows": rows(*"ABCDE")}, fields)
    assert notes()[-2:] == [
        "Settings: untuned for this data, starting from default settings.",
        f"Changed from those settings {expected}",
    ]
    assert data("last")[1]["settings_changed"] == "lr=B, dropout=0"


def test_the_scenario_is_named_and_only_like_rows_are_compared(fill):
    few = {"scenario": {"shots": 5}, "shots": 5, "base_classes": 2, "last_accuracy": 99}
    fill({"rows": rows(*"ABC"), "against": "A"}, lambda cell: few if cell.row == "C" else {})
    scenario = "Scenario: class-incremental (C: class-incremental, 5-shot after the first task)."
    assert all(scenario in notes(f"{name}.md") for name in ("last", "paired", "cost", "forgetting"))
    assert "| C | 99.00 |" in table("last.md")
    assert "| C | – | – |" in table("paired.md")


def test_notes_do_not_list_every_row(fill):
    def fields(cell):
        origin = {"base": "the cub recipe", "profile": f"cpu profile: {cell.row}"}
        precision = "fp32" if cell.row == "SimpleCIL" else "bf16"
        return plausible(cell) | {"standing": "borrowed", "origin": origin, "precision": precision}

    fill({"rows": field_rows(24), "common": {"profile": "cpu"}}, fields)
    assert [row for row in field_rows(24) if row in " ".join(notes())] == ["SimpleCIL"]
    assert len(notes()) <= 8 and max(map(len, notes())) < 120


def test_forgetting_classes_and_confusions(fill):
    def fields(cell):
        step = 1 if cell.options.order_seed == 1 else -1
        new = {"old_accuracy": [None, 70, 60], "task_accuracy": [100, 90, 85 + step], "confusions": [[0, 5, 3]]}
        new |= {"class_names": list("abcdef")[::step], "class_accuracy": [50, 10 + step, 30, None, 80, 90][::step]}
        return new if cell.row == "New" else {}

    fill({"rows": rows("New", "Old"), "order_seeds": [1, 2]}, fields)
    assert "| New | 30.00 ± 0.00 | 60.00 ± 0.00 | 90.00 ± 0.00 | 85.00 ± 1.41 |" in table("forgetting.md")
    assert "| Old | 30.00 ± 0.00 | – | 90.00 ± 0.00 | – |" in table("forgetting.md")
    assert "| New | b (10.0), c (30.0), a (50.0) |\n| Old | – |" in table("classes.md")
    assert [row["class"] for row in data("classes")] == [*"abcef", ""]
    assert "| New | a → f (3) |\n| Old | – |" in table("confusions.md")


def test_times_do_not_depend_on_which_row_filled_the_cache(fill):
    computed = {"seconds": 9, "seconds_by_phase": {"learn": 5, "score": 3, "save": 1}}
    read = {"seconds": 3, "seconds_by_phase": {"learn": 1, "score": 1, "save": 1}, "cached_features": 5}
    fields = {"A": computed, "B": read | {"cached_seconds": {"learn": 4, "score": 2}}, "Older": read}
    fill({"rows": rows(*fields)}, lambda cell: fields[cell.row])
    assert all(
        text in table("cost.md") for text in ("| A | 5.0 s | 3.0 s |", "| B | 5.0 s | 3.0 s |", "| Older | – | – |")
    )


def test_names_have_one_pair_of_brackets_and_a_symbol_takes_its_value(fill):
    grid = {"Fix (ours)": {"set": {"lr": [1]}}, "λ": {"set": {"weight": [0, 2]}}}
    fill({"rows": grid, "common": {"method": "ssiat"}}, lambda cell: {"caveat": "shared"})
    assert [line["row"] for line in data("last")] == ["Fix (ours, lr=1, shared)", "λ = 0 (shared)", "λ = 2 (shared)"]


@pytest.mark.parametrize(("width", "kind"), [("page", "table*"), ("column", "table")])
def test_a_table_that_fits_a_column_when_scaled_takes_one_on_request(fill, width, kind):
    grid = {"rows": rows("A method with a long name"), "benches": ["cub", "vtab"], "figure_width": width}
    fill(grid)
    assert f"\\begin{{{kind}}}" in table("accuracy.tex")


def test_a_view_that_is_not_the_default_is_named(fill):
    fill({"rows": rows("A")}, lambda cell: {"chosen_view": "centre", "view": "centre"})
    assert "tested in the centre view" in table("last.tex")


def test_exemplars_and_stored_bytes_stand_beside_accuracy(fill):
    fill({"rows": rows("A", "B")}, lambda cell: {"exemplars_per_class": 20 * (cell.row == "A")})
    assert "| A | 20 | 2.5 MB |" in table("accuracy.md")
    assert "| B | 0 | 2.5 MB |" in table("accuracy.md")


def test_a_grid_with_no_finished_run_has_a_report(fill, cli):
    fill({"rows": rows("A", "B"), "against": "A"}, lambda cell: None)
    status, out, _ = cli("report", "grid.yaml")
    assert (status, "No cell has a usable run" in out, "missing" in out) == (0, True, True)


def shown_cells(markdown):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    cells = [tokens[index + 1].children for index, token in enumerate(tokens) if token.type == "td_open"]
    assert all(child.type == "text" for cell in cells for child in cell if "strong" not in child.type)
    return ["".join(child.content for child in cell) for cell in cells]


def test_names_stay_text_in_every_format(fill, cli):
    fill({"title": NAMES[0], "rows": rows(*NAMES), "against": "x|y"})
    out = cli("report", "grid.yaml", "--no-figures").out
    assert all(name in out for name in NAMES)
    assert shown_cells(table("average.md"))[::2] == NAMES
    assert [row["row"] for row in data("average")] == [f"'{name}" if name == "=1+1" else name for name in NAMES]
    assert r"a\_b \& 50\% &" in table("average.tex")
    assert r"x\textbar{}y &" in table("average.tex")


@given(st.text("ab1. \\`*_[]()<>|&~$#!-+;{}", min_size=1).filter(lambda text: text == text.strip()))
def test_any_name_survives_markdown(name):
    assert shown_cells(to_markdown(Table("t", "t", ["", "b"], [[name, "1"]]))) == [name, "1"]


def test_the_notes_say_which_rows_read_which_templates(fill):
    templates = {"B": ["a {}."], "C": ["a {}."], "D": ["art of a {}.", "a {}.", "the {}."]}

    def fields(cell):
        wording = {"names": {}, "templates": templates.get(cell.row), "tokens": ""}
        return {"wording": wording} if cell.row in templates else {}

    fill({"rows": rows(*"ABCD")}, fields)
    assert [note.replace("\\", "") for note in notes() if "Class names" in note] == [
        "Class names are read in “a {}.” by B and C.",
        "Class names are read in “art of a {}.” and 2 other templates by D.",
    ]
