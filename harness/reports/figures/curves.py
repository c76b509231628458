"""Accuracy along an axis: the classes or domains seen, or a swept number."""

import math
from collections import defaultdict
from itertools import accumulate, product
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from harness.reports.collect import Pool
from harness.reports.figures.scene import SYMBOLS, Drawing, Scene
from harness.reports.statistics import mean_of, unit_means, units
from harness.terminal import listed

_MOST_LINES, _MOST_BANDS, _MOST_CONTROLS = 8, 3, 4
_BACKDROP: Any = {"color": "#dddddd", "linewidth": 0.7, "zorder": 1}
Series = dict[str, dict[float, str]]
"""By a line's name, the row at each of its values."""


def accuracy_by_task(scene: Scene) -> Drawing:
    if len(scene.rows) - len(scene.bounds) > _MOST_LINES:
        return _by_group(scene)
    several = len(scene.columns) > 1
    across = 2 if scene.is_narrow or len(scene.columns) == 4 else 3
    heights = (1.4, 2) if scene.is_narrow else (2, 2.9)
    sheet = scene.sheet(len(scene.columns), across, heights[0] if several else heights[1])
    banded = scene.rows if len(scene.rows) <= _MOST_BANDS else [scene.highlight]
    for plot, column in zip(sheet.plots, scene.columns, strict=True):
        _draw_stages(scene, plot, column, scene.rows, banded)
        plot.set_title(scene.column_title(column, sheet.title_width))
    sheet.label(_seen(scene), "Accuracy (%)")
    scene.legend_below(sheet, scene.rows)
    return Drawing(sheet.figure, f"Accuracy after each task.{_band_note(sheet.plots)}")


def _by_group(scene: Scene) -> Drawing:
    """A panel for each group of rows, with the others in grey behind. One benchmark's panels share their axes."""
    groups, several = _panel_groups(scene), len(scene.columns) > 1
    across = len(groups) if several else 1 if scene.is_narrow else 2 if len(groups) == 4 else 3
    height, shared = (1.25, "row") if several else (1.3 if scene.is_narrow else 2, "all")
    sheet = scene.sheet(len(groups) * len(scene.columns), across, height, 0.5, sharex=shared, sharey=shared)
    legends = []
    for plot, (column, (title, rows)) in zip(sheet.plots, product(scene.columns, groups), strict=True):
        for _, pool in scene.pools(column, [row for row in scene.rows if row not in (*rows, *scene.bounds)]):
            plot.plot(*_stages(pool)[:2], **_BACKDROP)
        _draw_stages(scene, plot, column, list(dict.fromkeys([*rows, *_shown_everywhere(scene)])), [scene.highlight])
        if column == scene.columns[0]:
            legends.append(_legend_above(scene, plot, title, rows, sheet.title_width))
    for start in range(0, len(legends), across):
        sheet.make_room(legends[start : start + across])
    sheet.label(_seen(scene), "Accuracy (%)")
    for plot, column in zip(sheet.plots[:: sheet.across], scene.columns, strict=False):
        plot.set_ylabel(f"{scene.wrapped(column, 20, 2)}\nAccuracy (%)" if several else "Accuracy (%)")
    if not several:
        sheet.body.suptitle(scene.wrapped(scene.columns[0], 50), fontsize=9)
    if _shown_everywhere(scene):
        scene.legend_below(sheet, _shown_everywhere(scene))
    caption = f"Accuracy after each task. The rows of the other panels are in grey.{_band_note(sheet.plots)}"
    return Drawing(sheet.figure, caption)


def _seen(scene: Scene) -> str:
    nouns = {"domains" if pool.domains else "classes" for pool in scene.results.finished.values()}
    return f"{' or '.join(sorted(nouns))} seen".capitalize()


def _legend_above(scene: Scene, plot: Any, title: str, rows: list[str], room: int) -> Any:
    longest = max(len(scene.results.row_title(row)) for row in rows)
    placement = {"loc": "lower center", "bbox_to_anchor": (0.5, 0.98), "borderpad": 0, "labelspacing": 0.2}
    heading = {"title": scene.wrapped(title, room), "title_fontproperties": {"size": 8}}
    return scene.legend(plot, rows, room, ncols=max(1, min(3, (room + 4) // (longest + 5))), **placement, **heading)


def _shown_everywhere(scene: Scene) -> list[str]:
    return [row for row in scene.rows if row in scene.bounds or row == scene.highlight]


def _panel_groups(scene: Scene) -> list[tuple[str, list[str]]]:
    """The grid's groups, cut into even parts where they are too large, and joined where there are too many."""
    members = defaultdict(list)
    for row in scene.rows:
        if row not in scene.bounds:
            members[scene.results.group(row)].append(row)
    if len(members) > 6:
        members = defaultdict(list, {"": [row for rows in members.values() for row in rows]})
    return [
        (group, [rows[index] for index in part])
        for group, rows in members.items()
        for part in np.array_split(range(len(rows)), 1 if len(rows) <= _MOST_LINES + 1 else -(-len(rows) // 6))
    ]


def _stages(pool: Pool) -> tuple[list[int], np.ndarray, np.ndarray | None]:
    """The classes or domains seen, the mean accuracy, and its standard deviation."""
    curves = unit_means(pool, pool.values("accuracy"))
    sizes = pool.runs[0].identity.task_sizes
    seen = list(accumulate([len(pool.domains) // len(sizes)] * len(sizes) if pool.domains else sizes))
    return seen, curves.mean(0), curves.std(0, ddof=1) if len(curves) > 1 else None


def _draw_stages(scene: Scene, plot: Any, column: str, rows: list[str], banded: list[str]) -> None:
    for row, pool in scene.pools(column, rows):
        seen, mean, spread = _stages(pool)
        plot.plot(seen, mean, markevery=1 + len(seen) // 11, **scene.look(row))
        if spread is not None and row in banded:
            plot.fill_between(seen, mean - spread, mean + spread, color=scene.look(row)["color"], alpha=0.15, lw=0)
    plot.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    plot.grid()


def _band_note(plots: list[Any]) -> str:
    return " A band is one standard deviation each way." if any(plot.collections for plot in plots) else ""


def sweeps(scene: Scene) -> Drawing | None:
    """A line of panels for each swept number and benchmark. Rows that sweep nothing are level lines."""
    by_name = _swept_series(scene)
    if not by_name:
        return None
    places = list(product(by_name, scene.columns, SYMBOLS))[:24]
    across = 4 if len(places) > 4 and not scene.is_narrow else 2
    sheet = scene.sheet(len(places), across, 1.6 if scene.is_narrow or across == 4 else 2.4)
    controls = [row for row in scene.rows if not scene.results.manifest.rows[row].swept][:_MOST_CONTROLS]
    handles: dict[str, Line2D] = {}
    for plot, (name, column, measure) in zip(sheet.plots, places, strict=True):
        for label, rows in by_name[name].items():
            look = scene.look(next(iter(rows.values())))
            points = [(x, e) for x in sorted(rows) if (e := mean_of(scene.results.pools[rows[x], column], measure))]
            spreads = [math.nan if e.spread is None else e.spread for _, e in points]
            plot.errorbar(
                [x for x, _ in points], [e.mean for _, e in points], spreads, elinewidth=0.8, capsize=2, **look
            )
            handles.setdefault(label, Line2D([], [], **look))
        for row, pool in scene.pools(column, controls):
            if level := mean_of(pool, measure):
                handles[scene.results.row_title(row)] = plot.axhline(level.mean, color=scene.look(row)["color"], ls=":")
        _number_axis(plot, sorted({x for rows in by_name[name].values() for x in rows}), sheet.title_width)
        plot.set(title=scene.column_title(column, sheet.title_width), xlabel=scene.wrapped(name))
        plot.set_ylabel(f"{SYMBOLS[measure]} (%)")
        plot.grid()
    labels = [scene.wrapped(label, 22) for label in handles]
    placement = {"loc": "outside lower center", "ncols": 2 if scene.is_narrow else 4}
    sheet.make_room([sheet.body.legend(handles.values(), labels, **placement)])
    has_spread = any(len(units(pool.runs)) > 1 for pool in scene.results.finished.values())
    bars = " A bar is one standard deviation each way." if has_spread else ""
    return Drawing(sheet.figure, f"Accuracy against {' and '.join(by_name)}.{bars}")


def _swept_series(scene: Scene) -> dict[str, Series]:
    """Of a row's swept numbers, the one with the most values is the axis, and the others tell its lines apart."""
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
    """Logarithmic where the values are spread that way, with a tick at each value if they fit."""
    steps = np.diff(values)
    if values[0] > 0 and steps.max() > 4 * steps.min():
        plot.set_xscale("log")
    elif values[0] == 0 and steps.max() > 4 * steps.min():
        plot.set_xscale("symlog", linthresh=values[1])
    labels = [f"{value:g}" for value in values]
    every = -(-len(values) * (max(map(len, labels)) + 2) // room)
    plot.set_xticks(values[::every], labels[::every])
    plot.xaxis.set_minor_locator(NullLocator())
