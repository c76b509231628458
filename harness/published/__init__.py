"""Figures quoted from papers and from their authors' logs."""

from functools import cache
from pathlib import Path

import msgspec

from harness.inputs.yamlfile import read_yaml

_FOLDER = Path(__file__).resolve().parent


class Figure(msgspec.Struct, frozen=True):
    average: float
    last: float | None = None
    split: str | None = None
    """Where it is not the benchmark's own."""
    accuracy: list[float] = []


class QuotedTable(msgspec.Struct, frozen=True):
    title: str
    source: str
    rows: dict[str, dict[str, Figure]]
    """By row title, then by benchmark."""
    notes: list[str] = []


@cache
def quoted_tables() -> dict[str, QuotedTable]:
    return read_yaml(_FOLDER / "tables.yaml", dict[str, QuotedTable])


def published_figure(title: str, bench: str, split: str, own_split: str | None) -> tuple[Figure, str] | None:
    """A method's figure, and its source."""
    for name in ("table1", "table2", "other-splits"):
        table = quoted_tables()[name]
        figure = table.rows.get(title, {}).get(bench)
        if figure and (figure.split or own_split) == split:
            return figure, table.source
    return None
