"""The figures of a report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from harness.reports.figures import curves, panels, points, sweeps
from harness.reports.figures.scene import COLUMN_WIDTH, Drawing, Scene
from harness.reports.measures import Measure
from harness.reports.results import Results
from harness.reports.style import save_figure, styled
from harness.sweep.presentation import FigureLook, FigureName

FIGURES: dict[FigureName, Callable[[Scene], Drawing | None]] = {
    "accuracy_by_task": curves.accuracy_by_task,
    "ablation": points.row_by_row,
    "sweep": sweeps.sweeps,
    "accuracy_against_cost": points.against_cost,
    "accuracy_matrix": panels.matrices,
    "loss_curves": panels.losses,
}


class Saved(NamedTuple):
    name: str
    pdf: str
    caption: str
    in_one_column: bool
    points: list[dict[str, Any]]


@styled(maths=True)
def draw_figures(results: Results, measures: list[Measure], notes: list[str], folder: Path, prefix: str) -> list[Saved]:
    """Draw and save each figure that has something to show. The name of each PDF starts with `prefix`."""
    scene, saved = Scene(results), []
    notes = [*notes, "Only the first rows and benchmarks are drawn."] if scene.is_cut else notes

    def save(name: str, drawing: Drawing, look: FigureLook) -> None:
        figure, width = drawing.figure, drawing.figure.get_figwidth()
        _relabel(scene, drawing, look)
        if notes and not results.look.bare_figures:
            footer = scene.wrapped(" ".join(notes), int(20 * width), lines=100)
            figure.set_figheight(figure.get_figheight() + 0.11 * (1 + footer.count("\n")))
            figure.supxlabel(footer, fontsize=6, color="#666666")
        save_figure(figure, folder / name, f"{prefix}-{name}")
        caption = " ".join([look.caption or drawing.caption, *notes])
        saved.append(Saved(name, f"{prefix}-{name}.pdf", caption, width <= COLUMN_WIDTH, drawing.points))

    for name, draw in FIGURES.items():
        if drawing := draw(scene):
            save(name, drawing, results.look.figures.get(name, FigureLook()))
    for measure in measures:
        drawing = curves.by_task(scene, measure.column, measure.title)
        if drawing.points:
            save(measure.column.replace("measure_", "curve_", 1), drawing, FigureLook())
    return saved


def _relabel(scene: Scene, drawing: Drawing, look: FigureLook) -> None:
    """Apply the user's labels and limits. Only a label's last line is replaced, since one above names a benchmark."""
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
