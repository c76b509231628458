"""Turns a file of text, CSV, JSON, JSON Lines or YAML into a sheet of cells."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

import msgspec
import yaml

from benchmarks.decode import IMAGE_SUFFIXES, is_image
from benchmarks.layout.paths import ImagePaths
from benchmarks.limits import MAX_COLUMNS, MAX_DEPTH
from benchmarks.sources.base import Sheet
from benchmarks.split_names import split_named

PARSE_ERRORS = (ValueError, RecursionError, msgspec.DecodeError, csv.Error, yaml.YAMLError)
STRUCTURED = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")
IMAGE_SUFFIX = "|".join(map(re.escape, IMAGE_SUFFIXES))
_PATH_FIRST = re.compile(rf"[\"']?(.*?(?:{IMAGE_SUFFIX}))[\"']?(?:\s+(.*))?$", re.IGNORECASE)
_SAMPLED_ROWS = 40
_Splitter = Callable[..., Iterable[list[str]]]
_Rows = dict[int, list[str]]
"""The cells of each row, by the number of its line."""


def sample_of(items: Sequence[str]) -> Sequence[str]:
    return items[:: max(1, len(items) // _SAMPLED_ROWS)]


class Naming(NamedTuple):
    """How surely some cells name images. Of two columns, the one with the larger tuple holds the paths."""

    are_file_names: bool
    """The cells have suffixes or folders. Bare numbers could as well be labels or epochs."""
    named: int
    found: int
    minus_dropped: int


def naming_of(cells: Sequence[str], images: ImagePaths, folder: str) -> Naming | None:
    """Return how surely these cells name images of the data, or None if they are no column of paths."""
    cells = [cell.strip() for cell in cells]
    named = sorted({cell for cell in cells if images.has_namesake(cell)})
    like_paths = [cell for cell in cells if cell in named or is_image(cell) or "/" in cell]
    if not named or 2 * len(like_paths) < len(cells):
        return None
    dropped = images.folders_to_drop(named, folder)
    found = sum(bool(images.matches(cell, folder, dropped)) for cell in named)
    return Naming(any(is_image(cell) or "/" in cell for cell in named), len(named), found, -dropped)


def parse_sheet(name: str, text: str, images: ImagePaths, folder: str) -> Sheet | None:
    """Return a file's cells, or None if it is plain text in which no column names images."""
    text = unicodedata.normalize("NFC", text)
    if name.lower().endswith((".jsonl", ".ndjson")):
        return _from_records(_records(msgspec.json.Decoder().decode_lines(text)))
    if name.lower().endswith(".json"):
        return _from_records(_records(_json_values(text)))
    if name.lower().endswith((".yaml", ".yml")):
        return _from_records(_records(_yaml_lists(text)))
    return _from_lines(io.StringIO(text, newline=None).readlines(), images, folder)


def _json_values(text: str) -> Any:
    """Parse JSON. Hugging Face and pandas also write JSON Lines under the suffix .json."""
    is_lines = re.match(r"\{[^\n]*\}\s*\n\s*\{", text)
    return msgspec.json.Decoder().decode_lines(text) if is_lines else json.loads(text)


def _yaml_lists(text: str) -> dict[str, list[str]]:
    """Return the lists under a YAML file's keys. The parser's events are quick, and expand no aliases."""
    lists: dict[str, list[str]] = {}
    key, depth = "", 0
    for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested deeper than the limit of {MAX_DEPTH}")
        if isinstance(event, yaml.ScalarEvent) and depth == 1:
            key = event.value.strip()
        elif isinstance(event, yaml.ScalarEvent) and depth == 2:
            lists.setdefault(key, []).append(event.value)
    return lists


def _records(value: Any) -> list[dict[str, Any]]:
    """Return the rows in a list, in a mapping of columns, or under keys such as the names of splits or classes."""
    if not isinstance(value, dict):
        return [_record(item) for item in _as_list(value)]
    if isinstance(value.get("data"), list) and isinstance(value.get("targets"), list):
        return _from_columns({"path": value["data"], "label": value["targets"]})
    if any(isinstance(value.get(title), list | dict) for title in ("label", "labels", "class")):
        return _from_columns(value)
    records = []
    for key, items in value.items():
        records += [{"key": key} | _record(item) for item in _as_list(items)]
    return records


def _from_columns(columns: dict[str, Any]) -> list[dict[str, Any]]:
    cells = {key: list(item.values()) if isinstance(item, dict) else _as_list(item) for key, item in columns.items()}
    lengths = {title: len(column) for title, column in cells.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"its columns differ in length: {lengths}")
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


def _record(item: Any) -> dict[str, Any]:
    if isinstance(item, dict):
        return item
    return {f"item {number}": cell for number, cell in enumerate(_as_list(item), 1)}


def _as_list(value: Any) -> list:
    return value if isinstance(value, list) else [value]


def _from_records(records: list[dict[str, Any]]) -> Sheet:
    titles = list(dict.fromkeys(key for record in records for key in record))[: MAX_COLUMNS + 1]
    columns: list[Sequence[str]] = []
    for title in titles:
        values = (record.get(title) for record in records)
        columns.append(["" if value is None else str(value).strip() for value in values])
    return Sheet(titles, columns, range(1, len(records) + 1))


def _path_first(line: str) -> list[str]:
    match = _PATH_FIRST.match(line.strip())
    return list(match.groups("")) if match else line.split(maxsplit=1)


_AT_MARKS: list[_Splitter] = [partial(csv.reader, delimiter=mark, skipinitialspace=True) for mark in "\t,;|"]
_AT_SPACES: list[_Splitter] = [
    partial(map, _path_first),
    partial(map, partial(str.split, maxsplit=1)),
    partial(map, partial(str.rsplit, maxsplit=1)),
]


def _from_lines(lines: list[str], images: ImagePaths, folder: str) -> Sheet | None:
    found = _separator(lines, images, folder)
    if not found:
        return None
    splitter, path_column = found
    if splitter in _AT_MARKS:
        # Without `strict`, a stray quote would swallow the lines after it.
        header, rows = _header_and_rows(splitter(lines, strict=True), path_column, images)
    else:
        header, rows = _header_and_rows(splitter(lines), path_column, images)
        header = " ".join(header).split()
        rows = _with_words_apart(rows) if path_column == 0 else rows
    columns: list[Sequence[str]] = list(zip_longest(*rows.values(), fillvalue=""))
    if splitter in _AT_SPACES and len(header) != len(columns):
        header = []
    titles = (header + [""] * len(columns))[: len(columns)]
    return Sheet(titles, columns, list(rows))


def _separator(lines: list[str], images: ImagePaths, folder: str) -> tuple[_Splitter, int] | None:
    """Return the way to split the lines that sets the images' paths apart, and the paths' column."""
    sample = sample_of([line for line in lines if line.strip(" \t\n,;") and not line.startswith("# ")])
    options = {}
    for splitter in (*_AT_MARKS, *_AT_SPACES):
        rows = [next(iter(splitter([line]))) for line in sample]
        divided = sum(len(row) > 1 for row in rows)
        for column, cells in zip(range(MAX_COLUMNS), zip_longest(*rows, fillvalue=""), strict=False):
            if naming := naming_of(cells, images, folder):
                options[splitter, column] = naming, divided
    return max(options, key=options.__getitem__, default=None)


def _header_and_rows(lines: Iterable[list[str]], path_column: int, images: ImagePaths) -> tuple[list[str], _Rows]:
    """Pass over empty rows, comments, a title above the header, and repeats of the header."""
    header: list[str] = []
    rows: _Rows = {}
    for number, cells in enumerate(lines, 1):
        row = [cell.strip() for cell in cells]
        path = row[path_column] if path_column < len(row) else ""
        if not any(row) or row == header:
            continue
        if row[0].startswith(("#", "```")) and not images.matches(path):
            continue
        if rows or _is_first_row(row, path, images):
            rows[number] = row
        elif sum(map(bool, row)) > 1:
            header = row
    return header, rows


def _is_first_row(row: list[str], path: str, images: ImagePaths) -> bool:
    """Return whether a line is a row and no header. A first image that is absent must not pass for the header."""
    numbered_titles = [str(number) for number in range(len(row))]
    if row[1:] and row in (numbered_titles, ["", *numbered_titles[:-1]]) and not images.has_namesake(row[0]):
        return False  # pandas numbers the columns of a table that has no titles
    if is_image(path) or images.has_namesake(path):
        return True
    return " " not in path and bool(re.search(r"/|\d\d|^\d", path))


def _with_words_apart(rows: _Rows) -> _Rows:
    """Divide what follows the path. A label keeps its spaces: they part only numbers, and the name of a split."""
    rests = {row[1] for row in rows.values() if row[1:]}
    if all(re.fullmatch(r"[\d\s.eE+-]*", rest) for rest in rests):
        cells = {rest: rest.split() for rest in rests}
    elif all(" " in rest and split_named(rest.split()[-1]) for rest in rests):
        cells = {rest: rest.rsplit(maxsplit=1) for rest in rests}
    elif all(" " in rest and split_named(rest.split()[0]) for rest in rests):
        cells = {rest: rest.split(maxsplit=1) for rest in rests}
    else:
        return rows
    return {number: [row[0], *cells[row[1]]] if row[1:] else row for number, row in rows.items()}


def cub_sheet(paths: str, flags: str) -> Sheet:
    """Join images.txt and train_test_split.txt of CUB's official release, which share a number for each image."""
    path_of = dict(line.split(maxsplit=1) for line in paths.strip().splitlines())
    is_training = dict(line.split(maxsplit=1) for line in flags.strip().splitlines())
    if path_of.keys() != is_training.keys():
        raise ValueError("it does not match images.txt beside it")
    splits = ["train" if int(is_training[number]) else "test" for number in path_of]
    return Sheet(["path", "split"], [[path.strip() for path in path_of.values()], splits], range(1, len(splits) + 1))
