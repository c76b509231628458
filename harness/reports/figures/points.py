"""One point for each row: beside the others, and against its cost."""

from itertools import product
from statistics import fmean
from typing import Any

from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from harness.reports.figures.scene import SYMBOLS, Drawing, Scene
from harness.reports.notes import cache_notes
from harness.reports.statistics import MEASURES, mean_of, paired_difference

_COSTS = {"seconds": (1, "Time (s)"), "kept_bytes": (1e6, "Stored (MB)")}
_POINT = {"linestyle": "none"}


def row_by_row(scene: Scene) -> Drawing:
    """Paired differences if there is a row to compare with, and else means."""
    results, against = scene.results, scene.results.look.against
    paired = bool(against) and all(results.pools[against, column].runs for column in scene.columns)
    places = list(product(SYMBOLS, scene.columns))
    across = len(scene.columns) if len(scene.columns) > 1 else 2
    names = [scene.wrapped(results.row_title(row), 20 if scene.is_narrow else 30, 2) for row in scene.rows]
    row_height = 0.25 if any("\n" in name for name in names) else 0.15
    sheet = scene.sheet(len(places), across, row_height * len(names) + 0.7, 0.1, sharey="all")
    has_bars = False
    for plot, (measure, column) in zip(sheet.plots, places, strict=True):
        for row, pool in scene.pools(column):
            point = (
                paired_difference(pool, results.pools[against, column], measure) if paired else mean_of(pool, measure)
            )
            if point:
                has_bars |= bool(point.spread)
                look = {"markersize": 4.5} | scene.look(row) | _POINT
                plot.errorbar(point.mean, scene.rows.index(row), xerr=point.spread, elinewidth=0.9, **look)
        if paired:
            plot.axvline(0, color="#999999", linewidth=0.7, zorder=0)
        groups = [results.group(row) for row in scene.rows]
        for index in (index for index in range(1, len(groups)) if groups[index] != groups[index - 1]):
            plot.axhline(index - 0.5, color="#bbbbbb", linewidth=0.5)
        plot.set_title(scene.wrapped(column, sheet.title_width), fontsize=7 if across > 3 else 8)
        plot.set_xlabel(f"Δ{SYMBOLS[measure]} (points)" if paired else f"{SYMBOLS[measure]} (%)")
        plot.xaxis.set_major_locator(MaxNLocator(3 if sheet.title_width < 30 else 6, steps=[1, 2, 5, 10]))
        plot.grid(axis="x")
        plot.grid(axis="y", linestyle=":")
    sheet.plots[0].set_yticks(range(len(names)), names)
    sheet.plots[0].set_ylim(len(names) - 0.5, -0.5)
    for plot in sheet.plots[::across]:
        scene.embolden(scene.rows, plot.get_yticklabels())
    bars = " A bar is the 95% interval." if paired else " A bar is one standard deviation each way."
    caption = f"Points over {against}." if paired else "Ā and A_B of each row."
    return Drawing(sheet.figure, caption + bars if has_bars else caption)


def against_cost(scene: Scene) -> Drawing:
    measure = "last_accuracy" if any(p.all_at_once for p in scene.results.finished.values()) else "average_accuracy"
    places = list(product(scene.columns, _COSTS))
    across = 4 if len(scene.columns) > 2 and not scene.is_narrow else 2
    sheet = scene.sheet(len(places), across, 1.6 if scene.is_narrow or across == 4 else 2.5)
    size = {"markersize": 6 if sheet.title_width > 30 else 4}
    for plot, (column, cost) in zip(sheet.plots, places, strict=True):
        unit, label = _COSTS[cost]
        costs = {row: max(fmean(pool.values(cost)) / unit, 1e-3) for row, pool in scene.pools(column)}
        for row, pool in scene.pools(column):
            if accuracy := mean_of(pool, measure):
                ring = {"markeredgecolor": "black", "markersize": 8} if row == scene.highlight else {}
                plot.plot(costs[row], accuracy.mean, **size | scene.look(row) | _POINT | ring)
        plot.set(title=scene.wrapped(column, sheet.title_width), xlabel=label)
        _cost_axis(plot, max(costs.values()) / min(costs.values()), 3 if sheet.title_width < 30 else 6)
        plot.grid()
    for plot in sheet.plots[::2]:
        plot.set_ylabel(f"{SYMBOLS[measure]} (%)")
    scene.legend_below(sheet, scene.rows, size | _POINT)
    caption = f"{MEASURES[measure]} against time, and against what is stored between tasks."
    return Drawing(sheet.figure, " ".join([caption, *cache_notes(scene.results)]))


def _cost_axis(plot: Any, ratio: float, most_ticks: int) -> None:
    """With so few ticks that their labels cannot touch."""
    if ratio < 10:
        plot.set_xlim(0, 1.1 * plot.dataLim.x1 if plot.lines else 1)
        plot.xaxis.set_major_locator(MaxNLocator(most_ticks, steps=[1, 2, 5, 10]))
    else:
        plot.set_xscale("log")
        low, high = plot.get_xlim()
        subs = (1, 3) if ratio < 10 ** (most_ticks / 2) else (1,)
        ticks = [tick for tick in LogLocator(subs=subs, numticks=99).tick_values(low, high) if low <= tick <= high]
        plot.set_xticks(ticks[:: -(-len(ticks) // most_ticks)])
        plot.xaxis.set_minor_locator(NullLocator())
    plot.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.10g}"))
