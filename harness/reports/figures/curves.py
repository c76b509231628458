"""Accuracy, or another measure, after each task."""

from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from harness.reports.figures.scene import Drawing, Scene, Sheet
from harness.reports.results import Pool
from harness.reports.statistics import curve_of

_MOST_LINES, _MOST_BANDS = 8, 3
_BACKDROP: Any = {"color": "#dddddd", "linewidth": 0.7, "zorder": 1}


def accuracy_by_task(scene: Scene) -> Drawing:
    return by_task(scene, "accuracy", "Accuracy (%)")


def by_task(scene: Scene, name: str, title: str) -> Drawing:
    """Draw a column of the results' frame that has a value for each task."""
    is_crowded = len(scene.rows) - len(scene.bounds) > _MOST_LINES
    sheet = (_by_group if is_crowded else _by_benchmark)(scene, name, scene.wrapped(title))
    caption = f"{title.removesuffix(' (%)')} after each task."
    if is_crowded:
        caption += " The rows of the other panels are in grey."
    if any(plot.collections for plot in sheet.plots):
        caption += " A band is one standard deviation each way."
        if len(scene.rows) > _MOST_BANDS:
            caption += " Only the highlighted row has one."
    for plot in sheet.plots if title.endswith("(%)") else ():
        low, high = plot.get_ylim()
        room = (min(high, 100) - max(low, 0)) / 40  # enough for a marker, and too little for a tick
        plot.set_ylim(max(low, -room), min(high, 100 + room))
    points = []
    for column in scene.columns:
        for row, pool in scene.pools(column):
            for task, (seen, found) in enumerate(zip(pool.runs[0].identity.seen, curve_of(pool, name), strict=True), 1):
                if found:
                    points.append(scene.point(row, column, task=task, seen=seen, mean=found.mean, std=found.spread))
    return Drawing(sheet.figure, caption, points)


def _by_benchmark(scene: Scene, name: str, label: str) -> Sheet:
    across = 2 if scene.is_narrow or len(scene.columns) == 4 else 3
    heights = (1.4, 2) if scene.is_narrow else (2, 2.9)
    sheet = scene.sheet(len(scene.columns), across, heights[0] if len(scene.columns) > 1 else heights[1])
    banded = scene.rows if len(scene.rows) <= _MOST_BANDS else [scene.highlight]
    for plot, column in zip(sheet.plots, scene.columns, strict=True):
        _draw_curves(scene, plot, name, column, scene.rows, banded)
        plot.set_title(scene.column_title(column, sheet.title_width))
    sheet.label(_seen(scene), label)
    drawn = {row for column in scene.columns for row, pool in scene.pools(column) if any(curve_of(pool, name))}
    scene.legend_below(sheet, [row for row in scene.rows if row in drawn] or scene.rows)
    return sheet


def _by_group(scene: Scene, name: str, label: str) -> Sheet:
    """Draw a panel for each group of rows, with the others in grey behind. One benchmark's panels share their axes."""
    groups = _panel_groups(scene)
    sheet, legends = _sheet_for_groups(scene, len(groups)), []
    for plot, (column, (title, rows)) in zip(sheet.plots, product(scene.columns, groups), strict=True):
        for _, pool in scene.pools(column, [row for row in scene.rows if row not in (*rows, *scene.bounds)]):
            plot.plot(*_curve(pool, name)[:2], **_BACKDROP)
        _draw_curves(
            scene, plot, name, column, list(dict.fromkeys([*rows, *_shown_everywhere(scene)])), [scene.highlight]
        )
        if column == scene.columns[0]:
            legends.append(_legend_above(scene, plot, title, rows, sheet.title_width))
    for start in range(0, len(legends), sheet.across):
        sheet.make_room(legends[start : start + sheet.across])
    sheet.label(_seen(scene), label)
    if len(scene.columns) > 1:
        for plot, column in zip(sheet.plots[:: sheet.across], scene.columns, strict=False):
            plot.set_ylabel(f"{scene.wrapped(column, 20, 2)}\n{label}")
    else:
        sheet.body.suptitle(scene.wrapped(scene.columns[0], 50), fontsize=9)
    if _shown_everywhere(scene):
        scene.legend_below(sheet, _shown_everywhere(scene))
    return sheet


def _sheet_for_groups(scene: Scene, groups: int) -> Sheet:
    if len(scene.columns) > 1:
        return scene.sheet(groups * len(scene.columns), groups, 1.25, 0.5, sharex="row", sharey="row")
    if scene.is_narrow:
        return scene.sheet(groups, 1, 1.3, 0.5, sharex="all", sharey="all")
    return scene.sheet(groups, 2 if groups == 4 else 3, 2, 0.5, sharex="all", sharey="all")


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
    """Return the grid's groups, cut into even parts where they are too large, and joined where there are too many."""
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


def _curve(pool: Pool, name: str) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Return the classes or domains seen, the means, and their standard deviations. What is unknown is NaN."""
    pairs = np.array([found[:2] if found else (None, None) for found in curve_of(pool, name)], float)
    return pool.runs[0].identity.seen, pairs[:, 0], pairs[:, 1]


def _draw_curves(scene: Scene, plot: Any, name: str, column: str, rows: list[str], banded: list[str]) -> None:
    for row, pool in scene.pools(column, rows):
        seen, mean, spread = _curve(pool, name)
        plot.plot(seen, mean, markevery=1 + len(seen) // 11, **scene.look(row))
        if row in banded and not np.isnan(spread).all():
            plot.fill_between(seen, mean - spread, mean + spread, color=scene.look(row)["color"], alpha=0.15, lw=0)
    plot.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    plot.grid()
