"""The figures of a report."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from harness.reports.collect import Results
from harness.reports.figures import curves, panels, points
from harness.reports.figures.scene import COLUMN_WIDTH, Drawing, Scene
from harness.reports.style import save_figure, styled
from harness.sweep.presentation import FigureLook, FigureName

FIGURES: dict[FigureName, Callable[[Scene], Drawing | None]] = {
    "accuracy_by_task": curves.accuracy_by_task,
    "ablation": points.row_by_row,
    "sweep": curves.sweeps,
    "accuracy_against_cost": points.against_cost,
    "accuracy_matrix": panels.matrices,
    "loss_curves": panels.losses,
}


class Saved(NamedTuple):
    name: str
    pdf: str
    caption: str
    in_one_column: bool


@styled(maths=True)
def draw_figures(results: Results, notes: list[str], folder: Path, prefix: str) -> list[Saved]:
    """A paper finds a PDF by its name alone, so that starts with the report's `prefix`."""
    scene, saved = Scene(results), []
    notes = [*notes, "Only the first rows and benchmarks are drawn."] if scene.is_cut else notes
    for name, draw in FIGURES.items():
        if drawing := draw(scene):
            figure, width = drawing.figure, drawing.figure.get_figwidth()
            look = results.look.figures.get(name, FigureLook())
            _relabel(scene, drawing, look)
            if notes and not results.look.bare_figures:
                footer = scene.wrapped(" ".join(notes), int(20 * width), lines=6)
                figure.set_figheight(figure.get_figheight() + 0.11 * (1 + footer.count("\n")))
                figure.supxlabel(footer, fontsize=6, color="#666666")
            save_figure(figure, folder / name, f"{prefix}-{name}")
            caption = " ".join([look.caption or drawing.caption, *notes])
            saved.append(Saved(name, f"{prefix}-{name}.pdf", caption, width <= COLUMN_WIDTH))
    return saved


def _relabel(scene: Scene, drawing: Drawing, look: FigureLook) -> None:
    """A label's last line is replaced, since one above it names a benchmark."""
    plots = [plot for plot in drawing.figure.axes if plot.get_label() != "<colorbar>"]
    for axis, theirs, limits in (("x", look.xlabel, look.xlim), ("y", look.ylabel, look.ylim)):
        labels = [getattr(plot, f"{axis}axis").label for plot in plots]
        ours = filter(None, dict.fromkeys(label.get_text().rpartition("\n")[2] for label in labels))
        renamed = dict(zip(ours, map(scene.wrapped, theirs), strict=False))
        for plot, label in zip(plots, labels, strict=True):
            above, newline, last = label.get_text().rpartition("\n")
            label.set_text(above + newline + renamed.get(last, last))
            if limits:
                plot.set(**{f"{axis}lim": limits})
