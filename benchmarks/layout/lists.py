"""A list of images: which of its columns could be what, and the rows that it gives once they are chosen."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from msgspec.structs import replace

from benchmarks.errors import DataError, quoted
from benchmarks.layout.cells import MOST_COLUMNS, Rows, path_columns
from benchmarks.layout.paths import ImagePaths, normal
from benchmarks.layout.table import Row, number_in
from benchmarks.layout.words import folder_role, role_of, split_named
from benchmarks.spec import Spec, spelling

NO_COLUMN = "no"
_LABEL_TITLE = re.compile(r"((fine|coarse)?(label|class|category|target)(s|es)?|species)(id|idx|index|name|label)?")
_NO_LABEL = re.compile(r"|nan|null|#?n/a|-\d+(\.0*)?", re.IGNORECASE)
_MOST_SPLITS = 10


class ImageList:
    def __init__(self, name: str, header: list[str], rows: Rows, images: ImagePaths) -> None:
        self.name, self.header, self._lines, self._images = name, header, list(rows), images
        self.folder, file = posixpath.split(name)
        self.role = role_of(file) or role_of(posixpath.basename(self.folder))
        self._fits = path_columns(list(rows.values()), images, self.folder)
        best = max((fit[:2] for fit in self._fits.values()), default=None)
        self.paths = [index for index, fit in self._fits.items() if fit[:2] == best]
        if self.paths and max(map(len, rows.values())) > MOST_COLUMNS:
            raise DataError(f"{name} has more columns than the limit of {MOST_COLUMNS}")
        self._columns = list(zip_longest(*rows.values(), fillvalue="")) if self.paths else []
        self._values = [Counter(cells) for cells in self._columns]
        self._titles = [(header[index:] or [""])[0] for index in range(len(self._columns))]
        others = [index for index, values in enumerate(self._values) if index not in self._fits and any(values)]
        # A misspelt split is named later, with its line.
        roles = {index: set(map(split_named, list(self._values[index])[: _MOST_SPLITS + 1])) for index in others}
        self.splits = [i for i in others if "" not in roles[i] or {"train"} < roles[i] - {""}]
        self.free = [index for index in others if index not in self.splits]
        self.titled = [i for i, title in enumerate(self._titles) if _LABEL_TITLE.fullmatch(spelling(title))]
        self.is_metadata = bool(self.titled and file.startswith("metadata.") and "file_name" in header)

    def __len__(self) -> int:
        return len(self._lines)

    def images(self, column: int | None = None) -> Iterator[list[str]]:
        """For each row, those that its path could mean."""
        column = self.paths[0] if column is None else column
        dropped = -self._fits[column].kept if column in self._fits else 0
        return (self._images.matches(path, self.folder, dropped) for path in self._columns[column])

    def require_images(self) -> None:
        if not self._fits[self.paths[0]].is_here:
            example = self._columns[self.paths[0]][0]
            raise DataError(f"most images that {self.name} lists, such as {example!r}, are not in the data")

    def varies(self) -> bool:
        """A column could tell its images' classes apart."""
        return any(1 < len(self._values[index]) < len(self) for index in self.titled or self.free)

    def has_folders(self) -> bool:
        return len({posixpath.dirname(normal(path)) for path in self._values[self.paths[0]]}) > 1

    def has_labels(self, needs_title: bool = False) -> bool:
        columns = self.titled if self.titled or (needs_title and self.header) else self.free
        return any(not _NO_LABEL.fullmatch(cell) for i in columns for cell in self._values[i]) or self.has_folders()

    def column(self, wanted: str) -> int:
        """By its title or its number."""
        options = {str(index + 1): index for index in range(len(self._columns))}
        options |= {spelling(title): index for index, title in enumerate(self._titles) if title}
        if wanted not in self._titles and spelling(wanted) not in options:
            known = quoted(self.header, 20) or f"1 to {len(self._columns)}"
            raise DataError(f"{self.name} has no column {wanted!r}; its columns are {known}")
        return self._titles.index(wanted) if wanted in self._titles else options[spelling(wanted)]

    def choices(self, spec: Spec, lists: Sequence["ImageList"]) -> Iterator[Spec]:
        """Each way to name the columns that `spec` leaves open, in this list and in the others that it names."""

        def named(index: int) -> str:
            is_known = all(item._titles.count(self._titles[index]) == 1 or item.titled for item in lists)
            return self._titles[index] if is_known and self._titles[index] else str(index + 1)

        if spec.domains and not spec.domain_column and "domain" in map(spelling, self._titles):
            spec = replace(spec, domain_column="domain")
        given, gives_split = (spec.split_column, spec.domain_column), not spec.test
        free = [i for i in self.free if i not in [self.column(name) for name in given if name and name != NO_COLUMN]]
        labels = [*map(named, self._labels(free, spec, lists))]
        if not labels or (gives_split and not self.titled and self.has_folders()):
            labels.append(NO_COLUMN)
        for path in [spec.path_column] if spec.path_column or len(self.paths) == 1 else map(named, self.paths):
            for label in [spec.label_column] if spec.label_column else labels:
                chosen = replace(spec, path_column=path, label_column=label)
                if not gives_split or (spec.split_column and (spec.train_rows or spec.split_column == NO_COLUMN)):
                    yield chosen
                    continue
                plain = [self.column(spec.split_column)] if spec.split_column else self.splits
                for index in plain or [index for index in free if self._may_split(index, label)]:
                    for train, test in self._divisions(index):
                        yield replace(chosen, split_column=named(index), train_rows=train, test_rows=test)
                if not plain:
                    yield replace(chosen, split_column=NO_COLUMN)

    def _labels(self, free: list[int], spec: Spec, lists: Sequence["ImageList"]) -> list[int]:
        """A column that differs in every row only counts the rows, unless the other lists repeat it."""

        def repeats(index: int) -> bool:
            cells = [cell for item in lists for column in item._columns[index : index + 1] for cell in column]
            return len(self._values[index]) < len(self) or 2 * len(set(cells)) <= len(cells)

        is_test = len(lists) == 1 and spec.test
        usable = [index for index in free if is_test or spec.label_word or repeats(index)]
        found = self.titled or [index for index in usable if len(self._values[index]) > 1] or usable
        # Of two columns that say the same, the first names the classes.
        return sorted(found, key=lambda index: bool(self.header) and None not in map(number_in, self._values[index]))

    def _may_split(self, index: int, label: str) -> bool:
        """It has a few values, which cut across the classes."""
        folders = map(posixpath.dirname, self._columns[self.paths[0]])
        classes, values = list(folders) if label == NO_COLUMN else self._cells(label, ""), len(self._values[index])
        pairs = set(zip(classes, self._columns[index], strict=True))
        return values <= min(_MOST_SPLITS, len(self) - 1) and len(pairs) > max(len(set(classes)), values)

    def _divisions(self, index: int) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
        """The training and the test rows' values. Those that name their splits need no declaration."""
        if index in self.splits:
            return [((), ())]
        values = [value for value, _ in self._values[index].most_common(_MOST_SPLITS)]
        if len(values) > 3:
            return [(tuple(values[:-1]), (values[-1],))]
        return [((values[0],), (test,)) for test in values[1:]]

    def _cells(self, column: str | None, otherwise: str) -> Sequence[str]:
        return self._columns[self.column(column)] if column and column != NO_COLUMN else [otherwise] * len(self)

    def _roles(self, cells: Sequence[str], spec: Spec) -> dict[str, str]:
        """The split of each value. Those that are not used have none."""
        if spec.train_rows:
            if absent := sorted({*spec.train_rows, *spec.test_rows} - set(cells)):
                raise DataError(f"{self.name} has no row whose split is {quoted(absent)}, only {quoted(set(cells))}")
            return dict.fromkeys(spec.train_rows, "train") | dict.fromkeys(spec.test_rows, "test")
        roles = {value: role_of(value) for value in dict.fromkeys(cells)}
        if unknown := [value for value, role in roles.items() if not role]:
            place = f"{self.name}, line {self._lines[cells.index(unknown[0])]}"
            raise DataError(f"{place}: the split is {unknown[0]!r}; write train, test or val, or set `train_rows`")
        tested = "test" if "test" in roles.values() else "val"
        return {value: "test" if role == tested else role for value, role in roles.items() if role in ("train", tested)}

    def rows(self, spec: Spec, split: str, domain: str) -> list[Row]:
        """With no column of labels, the labels are empty."""
        self.require_images()
        for index, title in enumerate(self._titles[1:] if self.header else [], 1):
            if not title and (
                line := next((n for n, c in zip(self._lines, self._columns[index], strict=True) if c), 0)
            ):
                raise DataError(f"{self.name}, line {line} has a cell with no column name; put a label in quotes")
        column = self.column(spec.path_column) if spec.path_column else self.paths[0]
        splits, domains = self._cells(spec.split_column, split), self._cells(spec.domain_column, domain)
        roles, cells, rows, absent = self._roles(splits, spec), self._cells(spec.label_column, ""), [], []
        word = spec.label_word
        labels = {cell: "".join(cell.split()[word - 1 : word]) if word else cell for cell in set(cells)}
        faulty = {cell for cell, label in labels.items() if _NO_LABEL.fullmatch(label) or re.search("[\0-\x1f]", label)}
        everything = zip(self._lines, self._columns[column], self.images(column), cells, splits, domains, strict=True)
        for line, path, matches, cell, value, domain in everything:
            if value not in roles:
                continue
            if len(matches) > 1:
                matches = [name for name in matches if folder_role(name) == role_of(value)] or matches
                matches = [name for name in matches if cell in name.split("/")[:-1]] or matches
            if len(matches) > 1:
                advice = "write more of its path, or set `path` to the folder of images"
                raise DataError(f"{self.name}, line {line}: {path!r} could be {quoted(matches)}; {advice}")
            if cell in faulty and spec.label_column != NO_COLUMN:
                fault = "no label" if cell.isprintable() else f"a tab or a line break in its label {cell!r}"
                raise DataError(f"{self.name}, line {line}: {path!r} has {fault}; mend or remove the line")
            rows += [Row(image, labels[cell], roles[value], domain) for image in matches]
            absent += [] if matches else [path]
        if absent:
            raise DataError(f"{self.name} lists images that are not in the data: {quoted(absent)}")
        return rows
