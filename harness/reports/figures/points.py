"""One point for each row: beside the others, and against its cost."""

from itertools import product
from statistics import fmean
from typing import Any

from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from harness.reports.costs import mean_cost
from harness.reports.figures.scene import SYMBOLS, Drawing, Scene
from harness.reports.notes import cells_in_words
from harness.reports.results import Pool
from harness.reports.statistics import HEADLINES, mean_of, paired_difference

_POINT = {"linestyle": "none"}


def row_by_row(scene: Scene) -> Drawing:
    """Draw each row's paired difference if there is a row to compare with, and else its mean."""
    results = scene.results
    against = results.look.against
    if against and not all(results.pools[against, column].runs for column in scene.columns):
        against = ""
    places = list(product(SYMBOLS, scene.columns))
    across = max(2, len(scene.columns))
    names = [scene.wrapped(results.row_title(row), 20 if scene.is_narrow else 30, 2) for row in scene.rows]
    row_height = 0.25 if any("\n" in name for name in names) else 0.15
    sheet = scene.sheet(len(places), across, row_height * len(names) + 0.7, 0.1, sharey="all")
    points = []
    for plot, (measure, column) in zip(sheet.plots, places, strict=True):
        points += _draw_rows(scene, plot, measure, column, against)
        plot.set_title(scene.wrapped(column, sheet.title_width), fontsize=7 if across > 3 else 8)
        plot.xaxis.set_major_locator(MaxNLocator(3 if sheet.title_width < 30 else 6, steps=[1, 2, 5, 10]))
    sheet.plots[0].set_yticks(range(len(names)), names)
    sheet.plots[0].set_ylim(len(names) - 0.5, -0.5)
    for plot in sheet.plots[::across]:
        scene.embolden(scene.rows, plot.get_yticklabels())
    caption = f"Points over {against}." if against else "Ā and A_B of each row."
    if any(point["bar"] for point in points):
        caption += " A bar is the 95% interval." if against else " A bar is one standard deviation each way."
    return Drawing(sheet.figure, caption, points)


def _draw_rows(scene: Scene, plot: Any, measure: str, column: str, against: str) -> list[dict[str, Any]]:
    results, points = scene.results, []
    for row, pool in scene.pools(column):
        found = paired_difference(pool, results.pools[against, column], measure) if against else mean_of(pool, measure)
        if found:
            look = {"markersize": 4.5} | scene.look(row) | _POINT
            plot.errorbar(found.mean, scene.rows.index(row), xerr=found.spread, elinewidth=0.9, **look)
            points.append(
                scene.point(row, column, measure=measure, against=against, value=found.mean, bar=found.spread)
            )
    if against:
        plot.axvline(0, color="#999999", linewidth=0.7, zorder=0)
    for index in range(1, len(scene.rows)):
        if results.group(scene.rows[index]) != results.group(scene.rows[index - 1]):
            plot.axhline(index - 0.5, color="#bbbbbb", linewidth=0.5)
    plot.set_xlabel(f"Δ{SYMBOLS[measure]} (points)" if against else f"{SYMBOLS[measure]} (%)")
    plot.grid(axis="x")
    plot.grid(axis="y", linestyle=":")
    return points


def _seconds(pool: Pool) -> float | None:
    training, scoring = mean_cost(pool, "training_seconds"), mean_cost(pool, "scoring_seconds")
    return None if training is None or scoring is None else training + scoring


def _megabytes(pool: Pool) -> float | None:
    return fmean(pool.values("kept_bytes")) / 1e6


_COSTS = {"Time (s)": _seconds, "Stored (MB)": _megabytes}


def against_cost(scene: Scene) -> Drawing:
    finished = scene.results.finished
    measure = "last_accuracy" if any(pool.all_at_once for pool in finished.values()) else "average_accuracy"
    places = list(product(scene.columns, _COSTS))
    across = 4 if len(scene.columns) > 2 and not scene.is_narrow else 2
    sheet = scene.sheet(len(places), across, 1.6 if scene.is_narrow or across == 4 else 2.5)
    size = {"markersize": 6 if sheet.title_width > 30 else 4}
    points = []
    for plot, (column, label) in zip(sheet.plots, places, strict=True):
        points += _draw_costs(scene, plot, measure, column, label, size)
        ratio = plot.dataLim.x1 / plot.dataLim.x0 if plot.lines else 1
        _cost_axis(plot, ratio, 3 if sheet.title_width < 30 else 6)
        plot.set(title=scene.wrapped(column, sheet.title_width), xlabel=label)
        plot.grid()
    for plot in sheet.plots[::2]:
        plot.set_ylabel(f"{SYMBOLS[measure]} (%)")
    scene.legend_below(sheet, scene.rows, size | _POINT)
    caption = (
        f"{HEADLINES[measure]} against the time of training and scoring, and against what is stored between tasks."
    )
    if untimed := [key for key, pool in finished.items() if _seconds(pool) is None]:
        caption += f" The time of {cells_in_words(scene.results, untimed)} is not known."
    return Drawing(sheet.figure, caption, points)


def _draw_costs(scene: Scene, plot: Any, measure: str, column: str, label: str, size: Any) -> list[dict[str, Any]]:
    points = []
    for row, pool in scene.pools(column):
        cost, accuracy = _COSTS[label](pool), mean_of(pool, measure)
        if accuracy and cost is not None:
            ring = {"markeredgecolor": "black", "markersize": 8} if row == scene.highlight else {}
            plot.plot(max(cost, 1e-3), accuracy.mean, **size | scene.look(row) | _POINT | ring)
            points.append(scene.point(row, column, cost=label, value=cost, **{measure: accuracy.mean}))
    return points


def _cost_axis(plot: Any, ratio: float, most_ticks: int) -> None:
    """Scale the axis, with so few ticks that their labels cannot touch."""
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
