"""The figures of a report."""

from pathlib import Path
from typing import NamedTuple

from harness.reports.collect import Results
from harness.reports.figures import curves, panels, points
from harness.reports.figures.scene import COLUMN_WIDTH, Scene, wrapped
from harness.reports.notes import setting_line
from harness.reports.style import save_figure, styled

FIGURES = {
    "accuracy_by_task": curves.accuracy_by_task,
    "ablation": points.row_by_row,
    "sweep": curves.sweeps,
    "accuracy_against_cost": points.against_cost,
    "accuracy_matrix": panels.matrices,
    "loss_curves": panels.losses,
}


class Saved(NamedTuple):
    name: str
    caption: str
    in_one_column: bool


@styled()
def draw_figures(results: Results, folder: Path) -> list[Saved]:
    scene, setting, saved = Scene(results), setting_line(results), []
    cut = " Only the first rows and benchmarks are drawn." if scene.is_cut else ""
    for name, draw in FIGURES.items():
        if drawing := draw(scene):
            figure, width = drawing.figure, drawing.figure.get_figwidth()
            if not results.look.bare_figures:
                footer = wrapped(setting + cut, int(20 * width), lines=6)
                figure.set_figheight(figure.get_figheight() + 0.11 * (1 + footer.count("\n")))
                figure.supxlabel(footer, fontsize=6, color="#666666")
            save_figure(figure, folder / name)
            saved.append(Saved(name, f"{drawing.caption} {setting}{cut}", width <= COLUMN_WIDTH))
    return saved
