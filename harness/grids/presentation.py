"""What a grid file says about how its results are shown. None of it changes a run."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

import msgspec

from harness.inputs.names import choose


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

    def check(self, folder: Path, rows: Collection[str], columns: Collection[str] | None) -> None:
        """Raises before any compute what the report would raise after it."""
        for key, row in (("against", self.against), ("highlight", self.highlight)):
            if row:
                choose(f"row for `{key}`:", row, rows)


class RowLook(msgspec.Struct, frozen=True):
    note: str = ""
    group: str = ""
    latex: str = ""
    """Stands for the row's name in LaTeX, as it is."""
    ticks: list[str] = []
