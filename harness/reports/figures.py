"""The figures of a report."""

import textwrap
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from harness.records import Record
from harness.reports.collect import Pool, Results
from harness.reports.formats import one_line
from harness.reports.notes import setting_line
from harness.reports.statistics import MEASURES, mean_of, paired_difference
from harness.reports.style import colour, marker, new_figure, save_figure, styled

MOST_ROWS, MOST_COLUMNS = 12, 6
NAMES = ("accuracy_by_task", "ablation", "accuracy_against_cost", "accuracy_matrix", "loss_curves")


@styled()
def draw_figures(results: Results, against: str | None, folder: Path) -> list[Path]:
    drawer = _Drawer(results)
    figures = (drawer.by_task(), drawer.ablation(against), drawer.against_cost(), drawer.matrices(), drawer.losses())
    return [
        path
        for name, figure in zip(NAMES, figures, strict=True)
        if figure is not None
        for path in save_figure(drawer.captioned(figure), folder / name)
    ]


def _short(text: str, width: int = 34) -> str:
    return "\n".join(textwrap.wrap(one_line(text), width, max_lines=3, placeholder="…"))


class _Drawer:
    def __init__(self, results: Results) -> None:
        self._results, pools = results, results.pools
        rows = [row for row in results.rows if any(pools[row, column].runs for column in results.columns)]
        columns = [column for column in results.columns if any(pools[row, column].runs for row in rows)]
        self._rows, self._columns = rows[:MOST_ROWS], columns[:MOST_COLUMNS]
        self._is_cut = (self._rows, self._columns) != (rows, columns)

    def captioned(self, figure: Figure) -> Figure:
        text = setting_line(self._results) + " Only the first rows and benchmarks are drawn." * self._is_cut
        figure.supxlabel(_short(text, int(19 * figure.get_figwidth())), fontsize=6.5, color="#666666")
        return figure

    def by_task(self) -> Figure:
        across = min(3, len(self._columns))
        down = -(-len(self._columns) // across)
        figure, axes = new_figure(down, across, 3.1 * across + 2, 2.5 * down + 0.5)
        for plot in axes.flat[len(self._columns) :]:
            plot.remove()
        for plot, column in zip(axes.flat, self._columns, strict=False):
            for index, pool in self._pools(column):
                curves, seen = np.array(pool.values("accuracy")), list(accumulate(pool.runs[0].identity.task_sizes))
                mean = curves.mean(0)
                plot.plot(seen, mean, color=colour(index), marker=marker(index), markevery=1 + len(seen) // 21)
                if len(curves) > 1:
                    spread = curves.std(0, ddof=1)
                    plot.fill_between(seen, mean - spread, mean + spread, color=colour(index), alpha=0.12, linewidth=0)
            label = "Accuracy (%), mean ± s.d." if plot.collections else "Accuracy (%)"
            plot.set(title=self._column_title(column), xlabel="Classes seen", ylabel=label)
            plot.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
            plot.grid(alpha=0.25)
        return self._with_row_legend(figure)

    def ablation(self, against: str | None) -> Figure:
        """Paired differences with their intervals if there is a row to compare with, and else means."""
        height = len(self._columns) * (0.27 * len(self._rows) + 0.8) + 0.3
        figure, axes = new_figure(len(self._columns), 2, 7, height, sharey="row")
        for plots, column in zip(axes, self._columns, strict=True):
            reference = self._results.pools[against, column] if against else None
            reference = reference if reference and reference.runs else None
            for plot, (measure, symbol) in zip(plots, MEASURES.items(), strict=True):
                for index, pool in self._pools(column):
                    point = paired_difference(pool, reference, measure) if reference else mean_of(pool, measure)
                    if point:
                        plot.errorbar(point.mean, index, xerr=point.spread, color=colour(index), fmt="o", capsize=2)
                if reference:
                    plot.axvline(0, color="#999999", linewidth=0.7, zorder=0)
                label = f"Points over {against}, with 95% interval" if reference else "Mean ± standard deviation (%)"
                plot.set(title=f"{self._column_title(column)}: {symbol}", xlabel=_short(label, 48))
                plot.set_yticks(
                    range(len(self._rows)), [_short(self._results.row_title(r, column)) for r in self._rows]
                )
                plot.set_ylim(len(self._rows) - 0.5, -0.5)
                plot.grid(alpha=0.25, axis="x")
        return figure

    def against_cost(self) -> Figure:
        figure, axes = new_figure(len(self._columns), 2, 8, 2.3 * len(self._columns) + 0.5, sharey="row")
        costs = (("seconds", 1, "Time (s)"), ("kept_bytes", 1e6, "Kept between tasks (MB)"))
        for plots, column in zip(axes, self._columns, strict=True):
            for plot, (cost, unit, label) in zip(plots, costs, strict=True):
                for index, pool in self._pools(column):
                    x, y = max(fmean(pool.values(cost)) / unit, 1e-6), fmean(pool.values("average_accuracy"))
                    plot.plot(x, y, color=colour(index), marker=marker(index), markersize=6)
                plot.set(title=self._column_title(column), xlabel=label, xscale="log")
                low, high = plot.get_xlim()
                plot.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
                plot.xaxis.set(major_formatter=FuncFormatter(lambda x, _: f"{x:g}"), minor_formatter=NullFormatter())
                plot.grid(alpha=0.25)
            plots[0].set_ylabel("Ā (%)")
        return self._with_row_legend(figure)

    def matrices(self) -> Figure:
        figure, panels = self._panels(self._rows, 1.9)
        for plot, pool in panels:
            tasks = len(pool.runs[0].identity.task_sizes)
            padded = [[row + [None] * (tasks - len(row)) for row in run.measured.accuracy_matrix] for run in pool.runs]
            matrix = np.ma.masked_invalid(np.array(padded, float)).mean(0)
            image = plot.imshow(matrix, vmin=0, vmax=100, extent=(0.5, tasks + 0.5, tasks + 0.5, 0.5))
            for row, task in zip(*np.ma.nonzero(matrix + 1), strict=True) if tasks <= 6 else ():
                shade = "black" if matrix[row, task] > 60 else "white"
                text = plot.text(task + 1, row + 1, f"{matrix[row, task]:.0f}", ha="center", va="center", color=shade)
                text.set_in_layout(False)
            ticks = range(1, tasks + 1) if tasks <= 6 else [1, tasks // 2, tasks]
            plot.set(xticks=ticks, yticks=ticks, xlabel="Images of task", ylabel="After task")
        figure.colorbar(image, ax=figure.axes, label="Accuracy (%)", shrink=0.7, aspect=30)
        return figure

    def losses(self) -> Figure | None:
        """Of each cell's first run: its tasks end to end, without the head's retraining."""
        pools = self._results.pools
        rows = [r for r in self._rows if any(_curves(run) for c in self._columns for run in pools[r, c].runs[:1])]
        if not rows:
            return None
        figure, panels = self._panels(rows, 2.3)
        terms: dict[str, int] = {"total": 0}
        for plot, pool in panels:
            for term, (epochs, values) in _curves(pool.runs[0]).items():
                index = terms.setdefault(term, len(terms))
                plot.plot(epochs, values, color=colour(index), marker=".", markersize=2, linewidth=1)
            plot.set(xlabel="Epoch, over all tasks", ylabel="Loss")
            plot.xaxis.set_major_locator(MaxNLocator(4, integer=True))
            plot.yaxis.set_major_locator(MaxNLocator(4))
        handles = [Line2D([], [], color=colour(index)) for index in terms.values()]
        figure.legend(handles, map(_short, terms), loc="outside right center")
        return figure

    def _pools(self, column: str) -> Iterator[tuple[int, Pool]]:
        return ((i, pool) for i, row in enumerate(self._rows) if (pool := self._results.pools[row, column]).runs)

    def _column_title(self, column: str) -> str:
        caveats = [
            _short(title)
            for row in self._rows
            if (title := self._results.row_title(row, column)) != self._results.row_title(row)
        ]
        held_out = any(pool.runs[0].identity.scored_on == "validation" for _, pool in self._pools(column))
        return "\n".join([_short(column) + " (validation)" * held_out, *caveats])

    def _with_row_legend(self, figure: Figure) -> Figure:
        handles = [Line2D([], [], color=colour(index), marker=marker(index)) for index in range(len(self._rows))]
        figure.legend(
            handles, [_short(self._results.row_title(row), 26) for row in self._rows], loc="outside right center"
        )
        return figure

    def _panels(self, rows: list[str], width: float) -> tuple[Figure, list[tuple[Any, Pool]]]:
        """One for each cell that has a run."""
        cells = [(row, column) for column in self._columns for row in rows if self._results.pools[row, column].runs]
        across = len(rows) if len(self._columns) > 1 or len(rows) <= 3 else min(4, -(-len(rows) // 2))
        down = -(-len(cells) // across)
        figure, axes = new_figure(down, across, width * across + 1.4, 2 * down + 0.4)
        for plot in axes.flat[len(cells) :]:
            plot.remove()
        for plot, (row, column) in zip(axes.flat, cells, strict=False):
            plot.set_title(f"{_short(self._results.row_title(row, column), 26)}\n{_short(column, 26)}", fontsize=8)
        return figure, [(plot, self._results.pools[cell]) for plot, cell in zip(axes.flat, cells, strict=False)]


def _curves(run: Record) -> dict[str, tuple[list[float], list[float]]]:
    """Each term's (epochs, values), with a gap between phases."""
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
