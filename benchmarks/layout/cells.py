"""Reads a list of images, as text, CSV, JSON or YAML, into rows of cells."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

import msgspec
import yaml

from benchmarks.decode import IMAGE_SUFFIXES, is_image
from benchmarks.errors import DataError
from benchmarks.layout.paths import ImagePaths
from benchmarks.layout.words import split_named
from benchmarks.limits import MAX_DEPTH

NAMES_AN_IMAGE = "|".join(map(re.escape, IMAGE_SUFFIXES))
MOST_COLUMNS = 50
_SAMPLED_ROWS = 40
_PATH_FIRST = re.compile(rf"[\"']?(.*?(?:{NAMES_AN_IMAGE}))[\"']?(?:\s+(.*))?$", re.IGNORECASE)
Rows = dict[int, list[str]]
"""By line number."""
_Splitter = Callable[..., Iterable[list[str]]]
"""From lines to rows."""


class Fit(NamedTuple):
    """How well a column does as one of paths. The larger is the better."""

    is_here: bool
    has_suffixes: bool
    found: int
    minus_dropped: int
    """Of the leading folders that its paths have and the images lack. The fewer, the better."""


def path_columns(rows: list[list[str]], images: ImagePaths, folder: str) -> dict[int, Fit]:
    rows, fits = _spread(rows), {}
    for index, cells in zip(range(MOST_COLUMNS), zip_longest(*rows, fillvalue=""), strict=False):
        paths = list({cell.strip() for cell in cells} - {""})
        (found, dropped), named = images.fit(paths, folder), sum(map(is_image, paths))
        if 2 * max(found, named) >= len(rows):
            fits[index] = Fit(found > 0, named > 0, found, -dropped)
    return fits


def read_cells(name: str, text: str, images: ImagePaths, folder: str) -> tuple[list[str], Rows]:
    """The header, if there is one, and the other rows. There are none if the file does not list images."""
    text = unicodedata.normalize("NFC", text)
    if "\0" in text:
        raise DataError(f"{name} is not UTF-8 text; save it as UTF-8")
    if not name.lower().endswith((".json", ".jsonl", ".yaml", ".yml")):
        return _delimited(io.StringIO(text, newline=None).readlines(), images, folder)
    if name.lower().endswith(".jsonl"):
        records = _records(msgspec.json.Decoder().decode_lines(text))
    else:
        records = _records(json.loads(text) if name.lower().endswith(".json") else _yaml_columns(text))
    header = list(dict.fromkeys(key for record in records for key in record))[: MOST_COLUMNS + 1]
    rows = ([("" if row.get(key) is None else str(row[key]).strip()) for key in header] for row in records)
    return header, dict(enumerate(rows, 1))


def _records(value: Any) -> list[dict[str, Any]]:
    """From a list, from the columns `data` and `targets`, or from lists under the names of splits or classes."""
    if isinstance(value, dict) and isinstance(value.get("targets"), list) and isinstance(value.get("data"), list):
        if len(value["data"]) != len(value["targets"]):
            raise ValueError(f"it has {len(value['data']):,} paths under `data` and {len(value['targets']):,} labels")
        return [{"path": path, "label": label} for path, label in zip(value["data"], value["targets"], strict=True)]
    if isinstance(value, dict):
        return [{"key": key} | record for key, items in value.items() for record in _records(_listed(items))]
    items = _listed(value)
    return [row if isinstance(row, dict) else {f"item {n}": v for n, v in enumerate(_listed(row), 1)} for row in items]


def _listed(value: Any) -> list:
    return value if isinstance(value, list) else [value]


def _yaml_columns(text: str) -> dict[str, list[str]]:
    """From the parser's events, which are quick for a large file and expand no aliases."""
    columns: dict[str, list[str]] = {}
    key, depth = "", 0
    for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested deeper than the limit of {MAX_DEPTH}")
        if isinstance(event, yaml.ScalarEvent) and depth == 1:
            key = event.value.strip().lower()
        elif isinstance(event, yaml.ScalarEvent) and depth == 2:
            columns.setdefault(key, []).append(event.value)
    return columns


def _path_first(line: str) -> list[str]:
    return list(match.groups("")) if (match := _PATH_FIRST.match(line.strip())) else line.split(maxsplit=1)


_AT_MARKS: list[_Splitter] = [partial(csv.reader, delimiter=mark, skipinitialspace=True) for mark in "\t,;|"]
_AT_SPACES: list[_Splitter] = [
    partial(map, split) for split in (_path_first, partial(str.split, maxsplit=1), partial(str.rsplit, maxsplit=1))
]


def _delimited(lines: list[str], images: ImagePaths, folder: str) -> tuple[list[str], Rows]:
    """The separator is the one that best sets the images' paths apart, and of equals the first."""
    sample, merits = _spread([line for line in lines if line.strip() and not line.startswith("# ")]), {}
    for splitter in (*_AT_MARKS, *_AT_SPACES):
        tried = list(splitter(sample))
        for column, fit in path_columns(tried, images, folder).items():
            merits[splitter, column] = fit, sum(len(row) > 1 for row in tried)
    if not merits:
        return [], {}
    splitter, column = max(merits, key=merits.__getitem__)
    is_csv, has_suffixes = splitter in _AT_MARKS, merits[splitter, column][0].has_suffixes
    header, rows = list[str](), Rows()
    # Strictly, or else a stray quote would swallow the lines after it.
    for number, cells in enumerate(splitter(lines, strict=True) if is_csv else splitter(lines), 1):
        row = [cell.strip() for cell in cells]
        path = row[column] if column < len(row) else ""
        if not any(row) or row == header or (row[0].startswith(("#", "```")) and not images.matches(path)):
            continue
        # Where paths have no suffix, a first image that is absent must not pass for the header.
        if rows or is_image(path) or images.matches(path) or (not has_suffixes and re.search(r"/|\d", path)):
            rows[number] = row
        elif sum(map(bool, row)) > 1:
            header = row
    return (header, rows) if is_csv else _divided(header, rows, after_path=column == 0)


def _divided(header: list[str], rows: Rows, after_path: bool) -> tuple[list[str], Rows]:
    """A label keeps its spaces. They part columns only between numbers, and beside the name of a split."""
    rests = {rest: rest.split() for row in rows.values() for rest in row[1:]} if after_path else {}
    if rests and not all(re.fullmatch(r"[\d\s.eE+-]*", rest) for rest in rests):
        if all(words[1:] and split_named(words[-1]) for words in rests.values()):
            rests = {rest: rest.rsplit(maxsplit=1) for rest in rests}
        elif all(words[1:] and split_named(words[0]) for words in rests.values()):
            rests = {rest: rest.split(maxsplit=1) for rest in rests}
        else:
            rests = {}
    rows = {number: [row[0], *rests[row[1]]] if rests and row[1:] else row for number, row in rows.items()}
    header = " ".join(header).split()
    return header if len(header) == max(map(len, rows.values()), default=0) else [], rows


def _spread(items: list) -> list:
    return items[:: max(1, len(items) // _SAMPLED_ROWS)]
