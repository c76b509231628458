"""The user's file of figures from other papers, which a grid shows as rows of its own tables."""

import csv
import io
from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.spec import spelling
from harness.errors import UsageError
from harness.spec.benches import shipped_spec
from harness.spec.options import Name
from harness.spec.published import Percent
from harness.spec.text import read_text
from harness.spec.values import convert
from harness.spec.yamlfile import MAX_BYTES, SUFFIXES, read_plain

_BLANKS = ("", "-", "--", "–", "—", "n/a")
_NUMBERS = ("average", "last", "averagestd", "laststd")


class Quoted(msgspec.Struct, frozen=True, kw_only=True):
    row: Name
    bench: Name
    source: Name
    average: Percent | None = None
    last: Percent | None = None
    average_std: Percent | None = None
    last_std: Percent | None = None
    split: str = ""
    note: str = ""

    @property
    def known_split(self) -> str:
        spec = shipped_spec(self.bench)
        return self.split or (str(spec.split or "") if spec else "")

    def column_among(self, columns: Collection[str]) -> str | None:
        """A shipped benchmark may go by its name. Without a split, its column has the benchmark's own."""
        spec = shipped_spec(self.bench)
        if spec is None:
            titles = [f"{self.bench} {self.split}", self.bench]
        elif spelling(self.known_split) == spelling(str(spec.split or "")):
            titles = [self.bench, f"{spec.title} {spec.split}", spec.title or spec.name]
        else:
            titles = [f"{spec.title} {self.split}"]
        return next((column for title in titles for column in columns if spelling(column) == spelling(title)), None)


def read_quoted_rows(path: Path) -> list[Quoted]:
    entries = read_plain(path) if path.suffix.lower() in SUFFIXES else _read_csv(path)
    if not (isinstance(entries, list) and entries and all(isinstance(entry, dict) for entry in entries)):
        raise UsageError(f"{path} must list figures, each with `row`, `bench`, `source`, and `average` or `last`")
    figures = []
    for number, entry in enumerate(entries, 1):
        given = {key: text for key, value in entry.items() if (text := _tidy(key, value)).lower() not in _BLANKS}
        figures.append(convert(given, Quoted, f"{path}, figure {number}"))
        if figures[-1].average is None and figures[-1].last is None:
            raise UsageError(f"{path}, figure {number} has neither `average` nor `last`")
    return figures


def by_cell(figures: list[Quoted], columns: Collection[str]) -> dict[tuple[str, str], Quoted]:
    cells: dict[tuple[str, str], Quoted] = {}
    for figure in figures:
        column = figure.column_among(columns)
        if column and cells.setdefault((figure.row, column), figure) is not figure:
            raise UsageError(f"{figure.row!r} is quoted twice on {column}; keep one, or give one another `row`")
    return cells


def _tidy(key: str, value: Any) -> str:
    """Spreadsheets in many languages write 86,5, and some add a percent sign."""
    text = "" if value is None else str(value).strip()
    return text.replace(",", ".").removesuffix("%").strip() if spelling(key) in _NUMBERS else text


def _read_csv(path: Path) -> list[dict[str, str]]:
    text = read_text(path, MAX_BYTES).lstrip("\r\n")
    delimiter = max(",;\t", key="".join(text.splitlines()[:1]).count)
    try:
        lines = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise UsageError(f"{path} is not a CSV file ({error}); save it as one") from None
    header, *rows = [line for line in lines if "".join(line).strip()] or [[]]
    named = [spelling(heading) for heading in header if heading.strip()]
    if len(set(named)) < len(named):
        raise UsageError(f"{path} has a column twice among {', '.join(header)}")
    for number, row in enumerate(rows, 1):
        if "".join(row[len(header) :]).strip():
            raise UsageError(f"{path}, figure {number} has more fields than the header; quote text that has a comma")
    return [dict(zip(header, row, strict=False)) for row in rows]
