"""Accuracy against a number that a row sweeps."""

import math
from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from harness.reports.figures.scene import SYMBOLS, Drawing, Scene
from harness.reports.statistics import mean_of
from harness.terminal import listed

_MOST_CONTROLS, _MOST_PANELS = 4, 24
_MARGIN = 0.06
Series = dict[str, dict[float, str]]
"""By a line's name, the row at each of its values."""


def sweeps(scene: Scene) -> Drawing | None:
    """Draw a line of panels for each swept number and benchmark. Rows that sweep nothing are level lines."""
    by_name = _swept_series(scene)
    if not by_name:
        return None
    places = list(product(by_name, scene.columns, SYMBOLS))[:_MOST_PANELS]
    across = 4 if len(places) > 4 and not scene.is_narrow else 2
    sheet = scene.sheet(len(places), across, 1.6 if scene.is_narrow or across == 4 else 2.4)
    handles: dict[str, Line2D] = {}
    points = []
    for plot, (name, column, measure) in zip(sheet.plots, places, strict=True):
        for label, rows in by_name[name].items():
            look = scene.look(next(iter(rows.values())))
            points += [point | {"setting": name} for point in _draw_line(scene, plot, rows, column, measure, look)]
            handles.setdefault(label, Line2D([], [], **look))
        points += _draw_controls(scene, plot, column, measure, handles)
        _number_axis(plot, sorted({x for rows in by_name[name].values() for x in rows}), sheet.title_width)
        plot.set(title=scene.column_title(column, sheet.title_width), xlabel=scene.wrapped(name))
        plot.set_ylabel(f"{SYMBOLS[measure]} (%)")
        plot.grid()
    labels = [scene.wrapped(label, 22) for label in handles]
    placement = {"loc": "outside lower center", "ncols": 2 if scene.is_narrow else 4}
    sheet.make_room([sheet.body.legend(handles.values(), labels, **placement)])
    bars = " A bar is one standard deviation each way." if any(point["std"] is not None for point in points) else ""
    return Drawing(sheet.figure, f"Accuracy against {' and '.join(by_name)}.{bars}", points)


def _draw_line(
    scene: Scene, plot: Any, rows: dict[float, str], column: str, measure: str, look: dict[str, Any]
) -> list[dict[str, Any]]:
    points = []
    for value, row in sorted(rows.items()):
        if found := mean_of(scene.results.pools[row, column], measure):
            points.append(scene.point(row, column, measure=measure, mean=found.mean, std=found.spread, value=value))
    values, means = [point["value"] for point in points], [point["mean"] for point in points]
    spreads = [math.nan if point["std"] is None else point["std"] for point in points]
    plot.errorbar(values, means, spreads, elinewidth=0.8, capsize=2, **look)
    return points


def _swept_series(scene: Scene) -> dict[str, Series]:
    """Return the lines along each axis. A row's axis is its swept number with the most values."""
    by_name: dict[str, Series] = defaultdict(lambda: defaultdict(dict))
    typed_rows = scene.results.manifest.rows
    for title in scene.rows:
        row = typed_rows[title]
        siblings = [other.swept for other in typed_rows.values() if other.name == row.name]
        values = {name: {_number(swept[name]) for swept in siblings} for name in row.swept}
        numeric = {name: len(numbers) for name, numbers in values.items() if None not in numbers and len(numbers) > 1}
        if numeric:
            axis = max(numeric, key=numeric.__getitem__)
            others = listed({name: value for name, value in row.swept.items() if name != axis})
            by_name[axis][f"{row.name} ({others})" if others else row.name][float(row.swept[axis])] = title
    return by_name


def _number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        return None


def _number_axis(plot: Any, values: list[float], room: int) -> None:
    """Make the axis logarithmic where the values are spread that way, with a tick at each value if they fit."""
    if len(values) < 2:
        return
    steps = np.diff(values)
    if values[0] > 0 and steps.max() > 4 * steps.min():
        plot.set_xscale("log")
    elif values[0] == 0 and steps.max() > 4 * steps.min():
        plot.set_xscale("symlog", linthresh=values[1])
    labels = [f"{value:g}" for value in values]
    every = -(-len(values) * (max(map(len, labels)) + 2) // room)
    plot.set_xticks(values[::every], labels[::every])
    plot.xaxis.set_minor_locator(NullLocator())
    scale = plot.xaxis.get_transform()
    low, high = scale.transform([values[0], values[-1]])
    plot.set_xlim(*scale.inverted().transform([low - _MARGIN * (high - low), high + _MARGIN * (high - low)]))


def _draw_controls(
    scene: Scene, plot: Any, column: str, measure: str, handles: dict[str, Line2D]
) -> list[dict[str, Any]]:
    """Draw a level line for each row that sweeps nothing, add it to the legend's `handles`, and return its point."""
    controls = [row for row in scene.rows if not scene.results.manifest.rows[row].swept][:_MOST_CONTROLS]
    points = []
    for row, pool in scene.pools(column, controls):
        if level := mean_of(pool, measure):
            handles[scene.results.row_title(row)] = plot.axhline(level.mean, color=scene.look(row)["color"], ls=":")
            points.append(scene.point(row, column, measure=measure, mean=level.mean, std=level.spread))
    return points
