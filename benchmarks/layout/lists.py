"""Classes and splits that are given as lists of images."""

import posixpath
import re
from functools import cached_property

from benchmarks.errors import DataError, quoted
from benchmarks.layout.labels import Entry, number_in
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
        return min(candidates, key=lambda index: number_in(self._columns[index][0]) is not None)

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
            elif re.search(r"[\x00-\x1f]", label):
                raise DataError(f"{place}: the label {label!r} has a tab, a line break or another control character")
            elif table.header and any(
                cell and not title for cell, title in zip(row[1:], table.header[1:], strict=True)
            ):
                raise DataError(
                    f"{place} has a cell with no column name above it; if a label has commas, put it in quotes"
                )
            else:
                entries.append(Entry(matches[0], label))
        above = {posixpath.dirname(posixpath.dirname(entry.image)) for entry in entries}
        if column is None and len(above) > 1:
            raise DataError(
                f"{self.name} gives no labels, and its images are in folders within {quoted(sorted(above))}, so the "
                "classes are unclear. Add a label to each line"
            )
        if absent:
            raise DataError(f"{self.name} lists images that are not in the data: {quoted(absent)}")
        return entries


def role_and_subject(name: str) -> tuple[Role | None, tuple[str, ...]]:
    """From a list's name, as in train_100.txt, or else from its folder's, as in train/labels.csv."""
    *folders, file = name.split("/")
    stem = posixpath.splitext(file)[0]
    return role_of(stem) or role_of("".join(folders[-1:])), subject_of(stem)
