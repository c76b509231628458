"""What a grid file says about how its results are shown. None of it changes a run."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from harness.errors import UsageError
from harness.spec.benches import shipped_spec
from harness.spec.matching import choose, unknown
from harness.sweep.measure_names import check_measures
from harness.sweep.quoted_rows import Quoted, by_cell, read_quoted_rows

FigureName = Literal["accuracy_by_task", "ablation", "sweep", "accuracy_against_cost", "accuracy_matrix", "loss_curves"]
Topic = Literal["model", "scenario", "sample", "data", "settings", "notes"]


class FigureLook(msgspec.Struct, frozen=True, omit_defaults=True):
    caption: str = ""
    xlabel: list[str] = []
    """One for each different label that the panels have, in their order."""
    ylabel: list[str] = []
    xlim: tuple[float, float] | None = None
    ylim: tuple[float, float] | None = None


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
    figures: dict[FigureName, FigureLook] = {}
    caption: list[Topic] | None = None
    """The notes that go into LaTeX's captions. Those on other topics are then left out of it."""
    maths: bool = False
    measures: list[str] = []
    """What gets a table and a curve: a metric, a number that a method reports, or `FILE.py:function`."""

    def formulas(self, rows: Iterable["ShownRow"], columns: Iterable[str]) -> list[str]:
        """Return what a grid with `maths` writes between dollar signs. A class's name is never maths."""
        texts = [self.title, *self.notes, *columns]
        texts += [text for row in rows for text in (row.name, row.group, row.note, *row.ticks)]
        texts += [text for look in self.figures.values() for text in (look.caption, *look.xlabel, *look.ylabel)]
        return sorted({found for text in texts for found in re.findall(r"\$[^$\n]+\$", text)}) if self.maths else []

    def quoted_figures(self, folder: Path) -> list[Quoted]:
        return read_quoted_rows(folder / Path(self.quoted_rows).expanduser()) if self.quoted_rows else []

    def naming(self, rows: Collection[str]) -> "GridLook":
        """Return this look with the rows that it names spelt as in the tables."""
        named = {"against": self.against, "highlight": self.highlight}
        chosen = {key: choose(f"row for `{key}`:", row, rows) for key, row in named.items() if row}
        return msgspec.structs.replace(self, **chosen)

    def check(self, folder: Path, rows: Mapping[str, "ShownRow"], columns: Collection[str] | None) -> None:
        """Raise before any compute what the report would raise after it. `columns` is None if flags replace them."""
        self.naming(rows)
        check_measures(self.measures, folder)
        for formula in self.formulas(rows.values(), columns or ()):
            _check_formula(formula)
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


def _check_formula(formula: str) -> None:
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(formula)
    except ValueError as error:
        cause = re.sub(r"^Parse\w*Exception: ", "", str(error).strip().splitlines()[-1])
        raise UsageError(f"figures cannot draw {formula}: {cause}. A row's `latex` takes any LaTeX") from None
