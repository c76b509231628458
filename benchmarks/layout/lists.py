"""Classes and splits that are given as lists of images."""

import posixpath
import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from benchmarks.errors import DataError, quoted
from benchmarks.layout.folders import Classes
from benchmarks.layout.paths import ImagePaths, narrowed, parts_of
from benchmarks.layout.tables import Table
from benchmarks.layout.words import Role, role_of, subject_of
from benchmarks.spec import spelling

_LABEL_HEADER = re.compile(r"((fine)?(label|class|category|target)(s|es)?|fine|species|y)(id|idx|index|name|label)?")
_SPLIT_HEADER = re.compile(r"(data)?(split|set|subset|partition|phase)")
_FLAG_HEADERS: dict[str, tuple[Role, Role]] = {
    **dict.fromkeys(("istrain", "istraining", "istrainingimg", "istrainingimage"), ("test", "train")),
    **dict.fromkeys(("isvalid", "isval"), ("train", "val")),
    "istest": ("train", "test"),
}
_FLAGS = {"0": 0, "false": 0, "no": 0, "1": 1, "true": 1, "yes": 1}


class Entry(NamedTuple):
    image: str
    label: str


class ImageList:
    def __init__(self, name: str, table: Table, images: ImagePaths, label_column: str | None) -> None:
        self.name, self.table, self._images, self._wanted = name, table, images, label_column
        self._titles = [spelling(title) for title in table.header]
        self._columns = dict(enumerate(zip(*table.rows.values(), strict=True)))
        self.role, self.subject = role_and_subject(name)

    @cached_property
    def split_column(self) -> int | None:
        for index, cells in self._columns.items():
            title, values = self._titles[index] if self._titles else "", set(cells) - {""}
            all_splits = values and all(role_of(value) and not subject_of(value) for value in values)
            some_split = _SPLIT_HEADER.fullmatch(title) and (title == "split" or any(map(role_of, values)))
            if index != self.table.path_column and (title in _FLAG_HEADERS or all_splits or some_split):
                return index
        return None

    @cached_property
    def _free_columns(self) -> list[int]:
        """Those after the path come first. One that differs in every row only counts the rows."""
        path = self.table.path_column
        free = [
            index for index, cells in self._columns.items() if any(cells) and index not in (path, self.split_column)
        ]
        repeating = [index for index in free if len(set(self._columns[index])) < len(self.table.rows)]
        return sorted(free if len(self.table.rows) < 3 else repeating or [i for i in free if i > path], key=path.__gt__)

    @cached_property
    def titled_labels(self) -> list[int]:
        return [index for index, title in enumerate(self._titles) if _LABEL_HEADER.fullmatch(title)]

    @property
    def has_labels(self) -> bool:
        """In a column, or as the folders of its paths."""
        folders = {parts_of(path)[:-1] for path in self._columns[self.table.path_column]}
        titled = [index for index in self.titled_labels if any(self._columns[index])]
        return bool(titled or self._free_columns) or len(folders) > 1

    def _label_column(self) -> int | None:
        if self._wanted is not None:
            options = {str(index + 1): index for index in self._columns} | {t: i for i, t in enumerate(self._titles)}
            if spelling(self._wanted) not in options:
                known = quoted(self.table.header, 20) or f"1 to {len(self._columns)}"
                raise DataError(f"{self.name} has no column {self._wanted!r}; its columns are {known}")
            return options[spelling(self._wanted)]
        candidates = self.titled_labels or self._free_columns
        if not (self._titles and candidates):
            return next(iter(candidates), None)
        combinations = set(zip(*(self._columns[index] for index in candidates), strict=True))
        if any(len(set(self._columns[index])) < len(combinations) for index in candidates):
            raise DataError(
                f"cannot tell which column of {self.name} is the class: "
                f"{quoted(self.table.header[index] for index in candidates)}. Choose with `label_column:` in a "
                "benchmark file"
            )
        return min(candidates, key=lambda index: _number(self._columns[index][0]) is not None)

    def _role(self, line: int, row: list[str]) -> Role | None:
        if self.split_column is None:
            return self.role
        value, flagged = (
            row[self.split_column],
            _FLAG_HEADERS.get(self._titles[self.split_column] if self._titles else ""),
        )
        role = flagged[_FLAGS[value.lower()]] if flagged and value.lower() in _FLAGS else role_of(value)
        if role is None:
            raise DataError(f"{self.name}, line {line}: the split is {value!r}; write train, test or val")
        return role

    @property
    def roles(self) -> set[Role | None]:
        return {self._role(line, row) for line, row in self.table.rows.items()}

    def entries(self, only: Role | None = None) -> list[Entry]:
        """Of all rows, or of those that the split column gives this role."""
        column, table, folder = self._label_column(), self.table, posixpath.dirname(self.name)
        entries, absent = [], []
        for line, row in table.rows.items():
            role, path, place = self._role(line, row), row[table.path_column], f"{self.name}, line {line}"
            if only and role != only:
                continue
            label = "".join(parts_of(path)[-2:-1]) if column is None else row[column]
            matches = narrowed(self._images.matches(path, table.dropped), path, folder, role, label)
            if not matches:
                absent.append(path)
            elif len(matches) > 1:
                raise DataError(f"{place}: {path!r} could be {quoted(matches)}; write more of its path")
            elif label.lower() in ("", "nan", "null", "n/a", "#n/a") or re.fullmatch(r"-\d+(\.0*)?", label):
                raise DataError(f"{place}: {path!r} has no label; give it one, or remove the line")
            elif table.header and any(
                cell and not title for cell, title in zip(row[1:], table.header[1:], strict=True)
            ):
                raise DataError(f"{place} has more cells than the header; put a label that has commas in quotes")
            else:
                entries.append(Entry(matches[0], label))
        if absent:
            raise DataError(f"{self.name} lists images that are not in the data: {quoted(absent)}")
        return entries


def role_and_subject(name: str) -> tuple[Role | None, tuple[str, ...]]:
    """From a list's name, as in train_100.txt, or else from its folder's, as in train/labels.csv."""
    *folders, file = name.split("/")
    stem = posixpath.splitext(file)[0]
    return role_of(stem) or role_of("".join(folders[-1:])), subject_of(stem)


def _number(label: str) -> int | None:
    return int(match[1]) if (match := re.fullmatch(r"([0-9]{1,18})(\.0*)?", label)) else None


def name_classes(*sides: list[Entry]) -> tuple[list[Classes], list[str]]:
    """Each side's classes, and notes. Where each label has a folder of its own, the folder names the class."""
    entries = [entry for side in sides for entry in side]
    numbers = {entry.label: _number(entry.label) for entry in entries}
    numbered = None not in numbers.values()
    # Padded, numbers sort as numbers.
    width = len(str(max(number or 0 for number in numbers.values())))
    labels = {label: str(number).zfill(width) if numbered else label for label, number in numbers.items()}
    folders = _folder_names({(labels[entry.label], posixpath.dirname(entry.image)) for entry in entries})
    spellings = defaultdict(set)
    for label in () if folders else labels.values():
        spellings[" ".join(label.lower().split())].add(label)
    if alike := next((sorted(group) for group in spellings.values() if len(group) > 1), None):
        raise DataError(f"the labels {quoted(alike)} differ only in case or spacing; spell them alike, or rename one")

    result = [_grouped(side, {given: folders.get(label, label) for given, label in labels.items()}) for side in sides]
    notes = []
    if numbered and sorted(folders.values()) != [folders[label] for label in sorted(folders)]:
        notes.append("classes are ranked by their folders' names, which is not the order of the lists' numbers")
    if repeats := len(entries) - sum(len(images) for classes in result for images in classes.values()):
        notes.append(f"lines that repeat an image are left out: {repeats:,}")
    return result, notes


def _grouped(entries: list[Entry], names: dict[str, str]) -> Classes:
    class_of: dict[str, str] = {}
    for image, label in entries:
        if class_of.setdefault(image, names[label]) != names[label]:
            raise DataError(f"the image {image} is listed as both {class_of[image]!r} and {names[label]!r}")
    classes = defaultdict(list)
    for image, name in class_of.items():
        classes[name].append(image)
    return dict(classes)


def _folder_names(placed: set[tuple[str, str]]) -> dict[str, str]:
    """By label, if at some depth the folders and the labels pair off."""
    count, deepest = len({label for label, _ in placed}), max(folder.count("/") for _, folder in placed) + 1
    for depth in range(1, deepest + 1):
        pairs = {(label, folder.split("/")[:depth][-1]) for label, folder in placed}
        if len(pairs) == count == len({name for _, name in pairs if name}):
            return dict(pairs)
    return {}
