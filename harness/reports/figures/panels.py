"""A small panel for each cell: its accuracy matrix, and its losses."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from harness.records import Record
from harness.reports.figures.scene import Drawing, Scene, Sheet
from harness.reports.results import Pool
from harness.reports.statistics import unit_means
from harness.reports.style import colour

_MOST_PANELS = 25
_MOST_NUMBERED_TASKS = 5
_MOST_TERMS = 6


def matrices(scene: Scene) -> Drawing | None:
    if not (laid_out := _lay_out(scene, lambda pool: pool.has_matrix and not pool.all_at_once)):
        return None
    sheet, pools, scope = laid_out
    points = []
    for plot, pool in zip(sheet.plots, pools, strict=True):
        tasks = len(pool.runs[0].identity.task_sizes)
        padded = [[row + [None] * (tasks - len(row)) for row in matrix] for matrix in pool.values("accuracy_matrix")]
        matrix = unit_means(pool, padded).mean(0)
        for after, of_task in np.argwhere(~np.isnan(matrix)).tolist():
            values = {"after_task": after + 1, "images_of_task": of_task + 1, "accuracy": float(matrix[after, of_task])}
            points.append(scene.point(pool.asked.row, pool.asked.column, **values))
        image = plot.imshow(matrix, vmin=0, vmax=100, extent=(0.5, tasks + 0.5, tasks + 0.5, 0.5), aspect="auto")
        if tasks <= _MOST_NUMBERED_TASKS:
            _write_numbers(plot, matrix)
        ticks = range(1, tasks + 1) if tasks <= _MOST_NUMBERED_TASKS else [1, tasks // 2, tasks]
        plot.set(xticks=ticks, yticks=ticks)
        if pool.domains and len(pool.orders) == 1:
            names = [scene.wrapped(name, 16, 1) for name in pool.domains]
            plot.set_xticks(range(1, tasks + 1), names, rotation=45, ha="right", rotation_mode="anchor")
    task = "domain" if all(pool.domains for pool in pools) else "task"
    sheet.label(f"Images of {task}", f"After {task}")
    shrink = min(1, 2.2 / sheet.figure.get_figheight())
    sheet.body.colorbar(image, ax=sheet.plots, label="Accuracy (%)", shrink=shrink, aspect=25, pad=0.02)
    return Drawing(sheet.figure, f"Accuracy on each {task}'s images, after each {task}{scope}.", points)


def _write_numbers(plot: Any, matrix: np.ndarray) -> None:
    for after, task in np.argwhere(~np.isnan(matrix)):
        value = matrix[after, task]
        shade = "black" if value > 60 else "white"
        plot.text(task + 1, after + 1, f"{value:.0f}", ha="center", va="center", color=shade, size=6, in_layout=False)


def losses(scene: Scene) -> Drawing | None:
    if not (laid_out := _lay_out(scene, lambda pool: bool(_curves(pool.runs[0])))):
        return None
    sheet, pools, scope = laid_out
    points = []
    for plot, pool in zip(sheet.plots, pools, strict=True):
        curves = _curves(pool.runs[0])
        terms = sorted(curves, key=lambda term: term != "total")[:_MOST_TERMS]
        lines = [
            plot.plot(*curves[term], color=colour(index), marker=".", markersize=1.5, linewidth=1)[0]
            for index, term in enumerate(terms)
        ]
        for term in terms:
            known = [(epoch, loss) for epoch, loss in zip(*curves[term], strict=True) if not math.isnan(loss)]
            points += [scene.point(pool.asked.row, pool.asked.column, term=term, epoch=x, loss=y) for x, y in known]
        if len(terms) > 1:
            names = [scene.wrapped(term, 14, 1) for term in terms]
            box = {"frameon": True, "edgecolor": "none", "framealpha": 0.7, "labelspacing": 0.1, "handlelength": 1}
            plot.legend(lines, names, loc="upper right", fontsize=5.5, **box).set_in_layout(False)
        plot.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        plot.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    sheet.label("Epoch", "Loss")
    caption = f"The losses of each cell's first run{scope}, without the head's retraining."
    return Drawing(sheet.figure, f"{caption} Epochs are counted over all tasks.", points)


def _lay_out(scene: Scene, wanted: Callable[[Pool], bool]) -> tuple[Sheet, list[Pool], str] | None:
    """Return the panels, their pools, and words for the caption. Too many are cut down to the first benchmark's."""
    cells = [(row, column) for column in scene.columns for row, pool in scene.pools(column) if wanted(pool)]
    if not cells:
        return None
    if len(cells) > _MOST_PANELS:
        cells = [(row, column) for row, column in cells if column == cells[0][1]]
    columns = list(dict.fromkeys(column for _, column in cells))
    across = _panels_across(len(cells), scene.is_narrow)
    sheet = scene.sheet(len(cells), across, 1.3 if scene.is_narrow else min(2.2, 6.5 / across), 0.5)
    has_one_column = len(columns) == 1
    for plot, (row, column) in zip(sheet.plots, cells, strict=True):
        title = scene.wrapped(scene.results.row_title(row, column), sheet.title_width, 2)
        if not has_one_column:
            title += "\n" + scene.wrapped(column, sheet.title_width, 2)
        plot.set_title(title, fontsize=7, fontweight="bold" if row == scene.highlight else "normal")
    if has_one_column:
        sheet.body.suptitle(scene.wrapped(columns[0], 50), fontsize=9)
    return sheet, [scene.results.pools[cell] for cell in cells], f", on {columns[0]}" if has_one_column else ""


def _panels_across(count: int, is_narrow: bool) -> int:
    if is_narrow and count <= 10:
        return 2
    if count <= 4:
        return count
    return min(5, math.ceil(math.sqrt(count)))


def _curves(run: Record) -> dict[str, tuple[list[float], list[float]]]:
    """Return each term's epochs and values, with a gap between phases."""
    curves: dict[str, tuple[list[float], list[float]]] = {}
    start = 1
    phases = [curve for curve in run.measured.loss_curves if curve.phase != "head"] or run.measured.loss_curves
    for phase in phases:
        for term, values in phase.terms.items():
            epochs, points = curves.setdefault(term, ([], []))
            epochs += [*range(start, start + len(values)), np.nan]
            points += [np.nan if value is None else value for value in (*values, None)]
        start += len(phase.terms.get("total", ()))
    return curves
