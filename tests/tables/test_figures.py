"""What the figures draw, and that a paper can take the LaTeX as it is."""

import re
import shutil
import subprocess
import textwrap
import warnings
from itertools import combinations
from pathlib import Path

import pytest
from matplotlib.text import Text
from report_support import NAMES, SIX_BENCHES, field_rows, plausible, rows

import harness
from harness.reports import figures
from harness.reports.figures.scene import Scene
from harness.reports.gather import gather
from harness.reports.style import METHOD_COLOURS, styled
from harness.sweep.file import Overrides


def scene():
    return Scene(gather("grid.yaml", Overrides(), "runs"))


@styled(maths=True)
def draw(name):
    return figures.FIGURES[name](scene())


def test_a_method_keeps_its_colour_and_no_two_rows_share_one(fill):
    colours = []
    for count in (20, 4):
        fill({"rows": field_rows(count) | {"Again": {"method": "rsiat"}}}, plausible)
        drawn = scene()
        colours.append({row: drawn.look(row)["color"] for row in drawn.rows})
    assert len(set(colours[0].values())) == 21
    assert colours[0]["RSIAT"] == colours[1]["RSIAT"] == METHOD_COLOURS["rsiat"]


@pytest.mark.parametrize(("count", "highlight", "bands"), [(2, "", 2), (6, "", 0), (6, "B", 1)])
def test_bands_are_drawn_only_where_they_can_be_read(fill, count, highlight, bands):
    fill({"rows": rows(*"ABCDEF"[:count]), "seeds": [1, 2], "highlight": highlight}, plausible)
    figure, caption, _ = draw("accuracy_by_task")
    (plot,) = figure.axes
    assert (len(plot.collections), "standard deviation" in caption) == (bands, bool(bands))
    assert (plot.lines[1].get_linewidth() > plot.lines[0].get_linewidth()) == bool(highlight)


def test_one_run_claims_no_spread(fill):
    fill({"rows": rows("A", set={"lr": [1, 2]})}, plausible)
    assert not any("deviation" in draw(name).caption for name in ("accuracy_by_task", "ablation", "sweep"))


def test_a_swept_number_is_on_a_numeric_axis_with_its_spread(fill):
    def fields(cell):
        return {"average_accuracy": 100 * float(cell.options.set.get("lr", 0.5)) + cell.options.seed}

    swept = rows("A", set={"lr": ["0.1", "1e-3", "0.01"], "paired_drift": [True, False]})
    fill({"rows": swept | rows("Control"), "seeds": [1, 2, 3]}, fields)
    plot = draw("sweep").figure.axes[0]
    line, _, (bars,) = plot.containers[0]
    assert (plot.get_xscale(), len(plot.containers)) == ("log", 2)
    assert line.get_xydata().flatten() == pytest.approx([0.001, 2.1, 0.01, 3, 0.1, 12])
    assert bars.get_segments()[-1][:, 1] == pytest.approx([11, 13])
    assert list(plot.lines[-1].get_ydata()) == [52, 52]
    fill({"rows": rows("A", set={"paired_drift": [True, False]})})
    assert draw("sweep") is None


@pytest.fixture
def saved(monkeypatch):
    """The figures by name, laid out and not written."""
    kept = {}

    def keep(figure, stem, pdf_stem):
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            warnings.simplefilter("ignore", DeprecationWarning)
            figure.draw_without_rendering()
        kept[stem.name] = figure

    monkeypatch.setattr(figures, "save_figure", keep)
    return kept


def test_bare_figures_keep_their_notes_in_the_captions(fill, cli, saved, monkeypatch):
    monkeypatch.setattr(figures, "FIGURES", {"ablation": figures.FIGURES["ablation"]})
    fill({"rows": rows(*NAMES)})
    for flags, in_image, width in (([], True, 7), (["--bare-figures", "--figure-width", "column"], False, 3.3)):
        assert cli("report", "grid.yaml", *flags).status == 0
        texts = " ".join(text.get_text() for text in saved["ablation"].findobj(Text))
        assert ("Measured with vit" in texts, saved["ablation"].get_figwidth()) == (in_image, width)
        assert "$A_B$ (%)" in texts
        assert "Measured with vit" in Path("runs/reports/grid/ablation.tex").read_text("utf-8")
    assert "Did you mean '_hidden'" in cli("report", "grid.yaml", "--highlight", "hiden").err


@pytest.fixture
def only(monkeypatch):
    return lambda *names: monkeypatch.setattr(figures, "FIGURES", {name: figures.FIGURES[name] for name in names})


def test_two_reports_name_their_pdfs_apart_and_no_figures_leaves_them(fill, only):
    only("accuracy_by_task")
    fill({"rows": rows("A")})
    manifest = Path("runs/grids/grid.json").read_text()
    Path("runs/grids/Grid 2.json").write_text(manifest.replace("grid.yaml", "Grid 2.yaml"))
    folders = [harness.report(grid) for grid in ("grid.yaml", shutil.copy("grid.yaml", "Grid 2.yaml"))]
    included = [re.search(r"\]{(.*pdf)}", (folder / "accuracy_by_task.tex").read_text())[1] for folder in folders]
    assert included[0] == "grid-accuracy_by_task.pdf" != included[1]
    assert [[path.name for path in folder.glob("*.pdf")] for folder in folders] == [[name] for name in included]
    before = set(folders[0].iterdir())
    assert set(harness.report("grid.yaml", figures=False).iterdir()) == before


MATHS = {
    "maths": True,
    "rows": {r"Ours, $\lambda = 1$": {"method": "ssiat", "ticks": [r"$\mathcal{L}_a$"]}, "5$ a_b": {"method": "mos"}},
    "figures": {
        "accuracy_by_task": {"xlabel": "Classes $|C|$", "ylim": [40, 100], "caption": "Ours & theirs."},
        "accuracy_against_cost": {"xlabel": ["Seconds"]},
    },
    "caption": ["sample"],
}


def test_a_grid_gives_maths_labels_limits_and_captions(fill, saved, only):
    only("accuracy_by_task", "accuracy_against_cost")
    fill(MATHS, lambda cell: {"class_names": ["$1", "$2", *"cdef"], "class_accuracy": [1, 2, 3, 4, 5, 6]})
    folder = harness.report("grid.yaml")
    (plot,), (legend,) = saved["accuracy_by_task"].axes, saved["accuracy_by_task"].subfigs[0].legends
    assert (plot.get_xlabel(), plot.get_ylabel(), plot.get_ylim()) == ("Classes $|C|$", "Accuracy (%)", (40, 100))
    assert [text.get_text() for text in legend.get_texts()] == [r"Ours, $\lambda = 1$", r"5\$ a_b"]
    assert [plot.get_xlabel() for plot in saved["accuracy_against_cost"].axes] == ["Seconds", "Stored (MB)"]
    assert r"\caption{Ours \& theirs.}" in (folder / "accuracy_by_task.tex").read_text()
    for kind in ("tex", "md"):
        text = (folder / f"accuracy.{kind}").read_text("utf-8")
        assert all(part in text for part in (r"Ours, $\lambda = 1$", r"$\mathcal{L}_a$", r"5\$ a\_b"))
        assert r"\$1 (1.0), \$2 (2.0)" in (folder / f"classes.{kind}").read_text("utf-8")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"maths": True, "title": r"$\lamda$"}, r"cannot draw \$\\lamda\$: Unknown symbol"),
        ({"figures": {"acuracy_by_task": {}}}, "Did you mean 'accuracy_by_task'"),
        ({"figures": {"sweep": {"ylim": [1]}}}, "ylim"),
        ({"caption": ["modle"]}, "Did you mean 'model'"),
    ],
)
def test_a_mistake_in_the_look_is_refused_with_the_grid(fill, keys, message):
    with pytest.raises(harness.UsageError, match=message):
        fill({"rows": rows("A")} | keys)


def boxes_of_labels(figure):
    """Of the titles, the axes' labels and ticks, the legends outside the panels, and the footer."""
    parts = [*figure.texts, *(part for body in figure.subfigs for part in (*body.texts, *body.legends))]
    for plot in figure.axes:
        parts += [plot.title, plot.xaxis.label, plot.yaxis.label]
        parts += [plot.get_legend()] if plot.get_legend() and plot.get_legend().get_in_layout() else []
        for axis in (plot.xaxis, plot.yaxis):
            low, high = sorted(axis.get_view_interval())
            parts += [tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
    shown = [part for part in parts if part.get_visible() and (not isinstance(part, Text) or part.get_text())]
    return [(part, part.get_window_extent().padded(-0.5)) for part in shown]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "benches", "width"), [(2, 1, "column"), (8, 2, "page"), (20, 1, "column"), (20, 6, "page")]
)
def test_no_label_is_cut_off_or_overprinted(fill, saved, count, benches, width):
    fill({"rows": field_rows(count), "benches": SIX_BENCHES[:benches], "figure_width": width}, plausible)
    harness.report("grid.yaml")
    assert len(saved) == 5
    for name, figure in saved.items():
        with styled(maths=True):
            boxes = boxes_of_labels(figure)
        assert [part for part, box in boxes if not all(figure.bbox.contains(*xy) for xy in box.corners())] == [], name
        assert [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)] == [], name


def compile_in_two_columns(folder):
    inputs = "\n".join(rf"\input{{{path.name}}}\clearpage" for path in sorted(folder.glob("*.tex")))
    packages = r"\usepackage[textwidth=6.875in,textheight=8.875in]{geometry}\usepackage{booktabs,graphicx}"
    text = rf"\documentclass[twocolumn]{{article}}{packages}\begin{{document}}{inputs}\end{{document}}"
    (folder / "paper.ltx").write_text(text)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.ltx"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    return [line for line in done.stdout.splitlines() if "Overfull" in line or "too large" in line]


@pytest.mark.latex
def test_twenty_rows_by_six_benchmarks_fit_a_two_column_paper(fill):
    Path("theirs.csv").write_text("row,bench,source,average,average_std\nX_1,cub,Them & us,90,0.5\n")
    grid = {"rows": field_rows(20), "benches": SIX_BENCHES, "order_seeds": [1, 2, 3], "against": "TEEN"}
    fill(grid | {"quoted": "field", "quoted_rows": "theirs.csv"}, plausible)
    assert compile_in_two_columns(harness.report("grid.yaml", figures=False)) == []


@pytest.mark.latex
def test_maths_and_every_symbol_compile(fill):
    symbols = "".join(map(chr, [*range(0x2070, 0x2072), *range(0x2080, 0x208A), *range(0x2190, 0x2300), 0x1F525]))
    fill(MATHS | {"notes": [" ".join(part) for part in textwrap.wrap(symbols + "ΓΩωςλ²µ½✓✗★", 200)], "caption": None})
    assert compile_in_two_columns(harness.report("grid.yaml", figures=False)) == []


@pytest.mark.latex
def test_any_name_and_the_figures_compile(fill):
    named = {name: {"method": "ssiat", "group": name, "ticks": [name], "note": name} for name in NAMES}
    own = {"Ours": {"method": "rsiat", "latex": r"\textsc{Ours}, $\mathcal{L}_2$"}}
    tuned = {"standing": "tuned", "tuning": {"trials": 2, "validation": 0.2}}
    fill(
        {"title": NAMES[3], "rows": named | own, "seeds": [1, 2], "against": NAMES[0], "figure_width": "column"},
        lambda cell: plausible(cell) | {"Ours": tuned, "x|y": {"standing": "own"}}.get(cell.row, {}),
    )
    assert compile_in_two_columns(harness.report("grid.yaml")) == []
