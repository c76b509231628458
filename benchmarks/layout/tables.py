"""Reads a list of images as rows of cells, and finds the column of paths."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import yaml

from benchmarks.decode import IMAGE_SUFFIXES, is_image
from benchmarks.errors import DataError
from benchmarks.layout.paths import ImagePaths
from benchmarks.limits import MAX_DEPTH

YAML_SUFFIXES = (".yaml", ".yml")
SUFFIXES = (".txt", ".csv", ".tsv", ".lst", ".list", *YAML_SUFFIXES)
_SAMPLED_LINES = 40
_MOST_COLUMNS = 50
_PATH_FIRST = re.compile(rf"\s*[\"']?(.*?(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))}))[\"']?(?:\s+(.*))?$", re.I)
Splitter = Callable[[list[str]], Iterable[list[str]]]


class Table(NamedTuple):
    header: list[str]
    rows: dict[int, list[str]]
    """By line number. Each is as wide as the widest."""
    path_column: int
    dropped: int
    """Leading folders that its paths have and the images lack."""
    fits: bool
    """Most of its images are here."""


def read_table(name: str, content: bytes, images: ImagePaths) -> Table | None:
    """None if the file does not list images."""
    text = unicodedata.normalize("NFC", content.decode("utf-8-sig", errors="backslashreplace"))
    if "\0" in text:
        raise DataError(f"{name} is not UTF-8 text; save it as UTF-8")
    try:
        if name.lower().endswith(YAML_SUFFIXES):
            return _table([["path", "label"], *_yaml_rows(name, text)], 0, images)
        lines = ["" if line.startswith(("#", "```")) else f"{line}\n" for line in re.split(r"\r\n|\r|\n", text)]
        splitters: list[Splitter] = [partial(csv.reader, delimiter=mark, skipinitialspace=True) for mark in "\t,;|"]
        splitters += [partial(map, _path_then_labels), partial(map, str.split)]
        sample = _spread([line for line in lines if line.strip()])
        split = max(splitters, key=lambda split: _best_column(_stripped(split(sample)), images)[0])
        return _table(split(lines), 1, images)
    except (csv.Error, yaml.YAMLError) as error:
        raise DataError(f"cannot read the list {name}: {' '.join(str(error).split())}") from error


def _path_then_labels(line: str) -> list[str]:
    """Both the path and a label in words may hold spaces."""
    path, rest = match.groups("") if (match := _PATH_FIRST.match(line.strip())) else (line, "")
    return [path, *rest.split()] if re.fullmatch(r"[\d\s.eE+-]*", rest) else [path, rest]


def _yaml_rows(name: str, text: str) -> Iterator[list[str]]:
    """From the parser's events, which are quick for a large file and expand no aliases."""
    lists: dict[str, list[str]] = {}
    key, depth = "", 0
    for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise DataError(f"{name} is nested deeper than the limit of {MAX_DEPTH}")
        if isinstance(event, yaml.ScalarEvent) and depth == 1:
            key = event.value.strip().lower()
        elif isinstance(event, yaml.ScalarEvent) and depth == 2:
            lists.setdefault(key, []).append(event.value)
    paths, labels = lists.get("data", []), lists.get("targets", [])
    if any(map(is_image, paths)) and len(paths) != len(labels):
        raise DataError(f"{name} has {len(paths):,} paths under `data:` and {len(labels):,} labels under `targets:`")
    return map(list, zip(paths, labels, strict=False))


def _spread(items: list) -> list:
    return items[:: max(1, len(items) // _SAMPLED_LINES)]


def _stripped(rows: Iterable[list[str]]) -> list[list[str]]:
    return [[cell.strip() for cell in row] for row in rows]


def _best_column(rows: list[list[str]], images: ImagePaths) -> tuple[tuple[int, ...], int]:
    """A score for these rows as a list of images, and their column of paths."""
    scored = [((0, 0, 0, 0), 0)]
    for index, cells in zip(range(_MOST_COLUMNS), zip_longest(*rows, fillvalue=""), strict=False):
        paths = [cell for cell in dict.fromkeys(cells) if cell]
        found, dropped = images.fit(paths)
        named = len(list(filter(is_image, paths)))
        if 2 * max(named, found) >= len(rows):
            scored.append(((named, found, -dropped, sum(len(row) > 1 for row in rows)), index))
    return max(scored, key=lambda pair: pair[0])


def _table(cells: Iterable[list[str]], first_number: int, images: ImagePaths) -> Table | None:
    numbered = {number: row for number, row in enumerate(_stripped(cells), first_number) if any(row)}
    (named, found, dropped, _), column = _best_column(_spread(list(numbered.values())), images)
    if not (named or found):
        return None
    width = max(map(len, numbered.values()))
    if width > _MOST_COLUMNS:
        raise DataError(f"a list has {width:,} columns, and the limit is {_MOST_COLUMNS}")
    rows = {number: row + [""] * (width - len(row)) for number, row in numbered.items()}
    header: list[str] = []
    for number, row in list(rows.items()):
        path = row[column]
        # Where paths have no suffix, a first image that is absent must not pass for the header.
        if is_image(path) or images.matches(path, -dropped) or (not named and re.search(r"/|\d", path)):
            break
        del rows[number]
        is_title = width > 1 and sum(map(bool, row)) == 1
        header = header if is_title else row
    return Table(header, {n: row for n, row in rows.items() if row != header}, column, -dropped, found > 0)
