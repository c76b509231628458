"""What a grid file says about how its results are shown. None of it changes a run."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

import msgspec

from harness.grids.quoted_rows import Quoted, by_cell, read_quoted_rows
from harness.inputs.benches import shipped_spec
from harness.inputs.names import choose, unknown


class GridLook(msgspec.Struct, frozen=True):
    title: str = ""
    against: str = ""
    highlight: str = ""
    quoted: str | None = None
    """A published table, shown beside ours."""
    quoted_rows: str = ""
    """The user's file of figures, shown as rows of ours."""
    notes: list[str] = []
    figure_width: Literal["page", "column"] = "page"
    bare_figures: bool = False

    def quoted_figures(self, folder: Path) -> list[Quoted]:
        return read_quoted_rows(folder / Path(self.quoted_rows).expanduser()) if self.quoted_rows else []

    def check(self, folder: Path, rows: Collection[str], columns: Collection[str] | None) -> None:
        """Raises before any compute what the report would raise after it. No columns, if flags replace the file's."""
        for key, row in (("against", self.against), ("highlight", self.highlight)):
            if row:
                choose(f"row for `{key}`:", row, rows)
        figures = self.quoted_figures(folder)
        by_cell(figures, columns or ())
        for figure in figures:
            if columns and not (figure.column_among(columns) or shipped_spec(figure.bench)):
                raise unknown(f"bench in {self.quoted_rows}:", figure.bench, list(columns))


class RowLook(msgspec.Struct, frozen=True):
    note: str = ""
    group: str = ""
    latex: str = ""
    """Stands for the row's name in LaTeX, as it is."""
    ticks: list[str] = []


class ShownRow(RowLook, frozen=True):
    name: str = ""
    """In the file. With a sweep, several rows have the same."""
    swept: dict[str, Any] = {}
