"""What all figures of one report share: their rows, each row's look, and the layout of panels."""

import re
import textwrap
import zlib
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from harness.reports.formats import one_line
from harness.reports.results import Pool, Results
from harness.reports.style import METHOD_COLOURS, colour, marker

PAGE_WIDTH, COLUMN_WIDTH = 7.0, 3.3
SYMBOLS = {"average_accuracy": r"$\bar{A}$", "last_accuracy": "$A_B$"}
_MOST_ROWS, _MOST_COLUMNS = 30, 6
_NARROWEST_PANEL = 1.05
_CHARACTERS_PER_INCH = 17


class Drawing(NamedTuple):
    figure: Figure
    caption: str
    points: list[dict[str, Any]]
    """What it shows, as lines of CSV."""


class Sheet(NamedTuple):
    figure: Figure
    body: Any
    """The part of the figure above its footer."""
    plots: list[Any]
    across: int

    @property
    def title_width(self) -> int:
        """Return the width of one panel, in characters."""
        return int((self.figure.get_figwidth() - 1) / self.across * _CHARACTERS_PER_INCH)

    def make_room(self, legends: Sequence[Any]) -> None:
        """Heighten the figure for legends that stand side by side, so that the panels keep their size."""
        inches = max((legend.get_window_extent().height for legend in legends), default=0) / self.figure.dpi
        self.figure.set_figheight(self.figure.get_figheight() + inches)

    def label(self, x: str, y: str) -> None:
        """Label the axes of the outer panels."""
        for plot in self.plots[-self.across :]:
            plot.set_xlabel(x)
        for plot in self.plots[:: self.across]:
            plot.set_ylabel(y)


def _drawn_part(results: Results) -> tuple[list[str], list[str]]:
    """Return the first rows and columns that have finished runs, as many as a figure can show."""
    cells = list(results.finished)
    rows = [row for row in results.rows if row in dict(cells)][:_MOST_ROWS]
    filled_columns = {column for row, column in cells if row in rows}
    columns = [column for column in results.columns if column in filled_columns][:_MOST_COLUMNS]
    filled_rows = {row for row, column in cells if column in columns}
    return [row for row in rows if row in filled_rows], columns


class Scene:
    def __init__(self, results: Results) -> None:
        self.results, finished = results, results.finished
        self.rows, self.columns = _drawn_part(results)
        self.is_cut = any(row not in self.rows or column not in self.columns for row, column in finished)
        self.highlight = results.look.highlight
        self.is_narrow = results.look.figure_width == "column"
        self._first = {row: next(finished[row, c] for c in self.columns if (row, c) in finished) for row in self.rows}
        self.bounds = [row for row, pool in self._first.items() if pool.is_bound]
        self._places, self._formulas = self._places_in_palette(), results.formulas

    def wrapped(self, text: str, width: int = 1000, lines: int = 3) -> str:
        """Wrap a user's text. Only the grid's formulas are maths, and each counts as one letter."""
        stand_ins = {formula: chr(0xF0000 + index) for index, formula in enumerate(self._formulas)}
        text = re.sub(
            "|".join([*map(re.escape, stand_ins), r"\$"]), lambda m: stand_ins.get(m[0], r"\$"), one_line(text)
        )
        text = "\n".join(textwrap.wrap(text, width, max_lines=lines, placeholder="…"))
        return text.translate({ord(letter): formula for formula, letter in stand_ins.items()})

    def pools(self, column: str, rows: Sequence[str] | None = None) -> Iterator[tuple[str, Pool]]:
        pools = ((row, self.results.pools[row, column]) for row in (self.rows if rows is None else rows))
        return ((row, pool) for row, pool in pools if pool.runs)

    def point(self, row: str, column: str, **values: Any) -> dict[str, Any]:
        return {"row": self.results.row_title(row, column), "bench": column} | values

    def look(self, row: str) -> dict[str, Any]:
        """Return the arguments of `plot` that give a row its look."""
        place = self._places[row]
        look = {"color": colour(place), "marker": marker(place), "linestyle": "--" if row in self.bounds else "-"}
        if self._first[row].all_at_once:
            return look | {"marker": "*", "markersize": 7, "linestyle": "none"}
        return look | {"linewidth": 2.4, "markersize": 5, "zorder": 4} if row == self.highlight else look

    def column_title(self, column: str, width: int) -> str:
        """Return a column's title, with the caveats that hold for this benchmark alone."""
        title = self.results.row_title
        caveats = [title(row, column) for row, _ in self.pools(column) if title(row, column) != title(row)]
        return "\n".join(self.wrapped(text, width, 2) for text in [column, *caveats[:2], *["…" for _ in caveats[2:3]]])

    def sheet(self, panels: int, across: int, height: float, extra_height: float = 0.3, **shared: Any) -> Sheet:
        """Return empty panels, in a column's width if that was asked for and they fit. `height` is one panel's."""
        across, down = min(across, panels), -(-panels // min(across, panels))
        width = COLUMN_WIDTH if self.is_narrow and across * _NARROWEST_PANEL <= COLUMN_WIDTH else PAGE_WIDTH
        figure = Figure((width, down * height + extra_height), layout="constrained")
        body: Any = figure.subfigures()
        plots = list(body.subplots(down, across, squeeze=False, **shared).flat)
        for spare in plots[panels:]:
            spare.remove()
        for plot in plots[:panels][-across:]:
            plot.tick_params(labelbottom=True)
        return Sheet(figure, body, plots[:panels], across)

    def legend(self, owner: Any, rows: Sequence[str], width: int, look: Any = None, **placement: Any) -> Any:
        handles = [Line2D([], [], **self.look(row) | (look or {})) for row in rows]
        legend = owner.legend(handles, [self.wrapped(self.results.row_title(row), width) for row in rows], **placement)
        self.embolden(rows, legend.get_texts())
        return legend

    def legend_below(self, sheet: Sheet, rows: Sequence[str], look: Any = None) -> None:
        room = int(sheet.figure.get_figwidth() * _CHARACTERS_PER_INCH)
        longest = min(max(len(self.results.row_title(row)) for row in rows), 22 if self.is_narrow else 34)
        down = -(-len(rows) // max(1, room // (longest + 5)))
        placement = {"loc": "outside lower center", "ncols": -(-len(rows) // down)}
        sheet.make_room([self.legend(sheet.body, rows, longest, look, **placement)])

    def embolden(self, rows: Sequence[str], texts: Sequence[Any]) -> None:
        for row, text in zip(rows, texts, strict=True):
            text.set_fontweight("bold" if row == self.highlight else "normal")

    def _places_in_palette(self) -> dict[str, int]:
        """A method's plainest row has the method's colour. A user's method has one that follows from its name."""
        runs = {row: pool.runs[0] for row, pool in self._first.items()}
        places: dict[str, int] = {}
        for row in sorted(runs, key=lambda row: len(runs[row].description.origin.changed)):
            method = runs[row].identity.method
            if method in METHOD_COLOURS and (place := list(METHOD_COLOURS).index(method)) not in places.values():
                places[row] = place
        for row in (row for row in runs if row not in places):
            method, size = runs[row].identity.method, len(METHOD_COLOURS)
            start = 0 if method in METHOD_COLOURS else 6 + zlib.crc32(method.encode()) % (size - 8)
            places[row] = next(place for place in count(start) if place not in places.values())
        return places
