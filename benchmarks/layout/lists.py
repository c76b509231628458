"""A list of images: what its columns hold, and the rows that it gives once they are chosen."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from benchmarks.errors import DataError, quoted
from benchmarks.layout.cells import MOST_COLUMNS, Rows, path_columns
from benchmarks.layout.paths import ImagePaths, normal
from benchmarks.layout.table import Row
from benchmarks.layout.words import folder_role, role_of, split_named
from benchmarks.spec import Spec, spelling

NO_COLUMN = "no"
_LABEL_TITLE = re.compile(r"((fine|coarse)?(label|class|category|target)(s|es)?|species)(id|idx|index|name|label)?")
_NO_LABEL = re.compile(r"|nan|null|#?n/a|-\d+(\.0*)?", re.IGNORECASE)
MOST_SPLITS = 10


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
        self.columns = list(zip_longest(*rows.values(), fillvalue="")) if self.paths else []
        self.values = [Counter(cells) for cells in self.columns]
        self.titles = [(header[index:] or [""])[0] for index in range(len(self.columns))]
        others = [index for index, values in enumerate(self.values) if index not in self._fits and any(values)]
        # A misspelt split is named later, with its line.
        roles = {index: set(map(split_named, list(self.values[index])[: MOST_SPLITS + 1])) for index in others}
        self.splits = [i for i in others if "" not in roles[i] or {"train"} < roles[i] - {""}]
        self.free = [index for index in others if index not in self.splits]
        self.titled = [i for i, title in enumerate(self.titles) if _LABEL_TITLE.fullmatch(spelling(title))]
        self.is_metadata = bool(self.titled and file.startswith("metadata.") and "file_name" in header)

    def __len__(self) -> int:
        return len(self._lines)

    def images(self, column: int | None = None) -> Iterator[list[str]]:
        """For each row, those that its path could mean."""
        column = self.paths[0] if column is None else column
        dropped = -self._fits[column].minus_dropped if column in self._fits else 0
        return (self._images.matches(path, self.folder, dropped) for path in self.columns[column])

    def require_images(self) -> None:
        if not self._fits[self.paths[0]].is_here:
            example = self.columns[self.paths[0]][0]
            raise DataError(f"most images that {self.name} lists, such as {example!r}, are not in the data")

    def varies(self) -> bool:
        """A column could tell its images' classes apart."""
        return any(1 < len(self.values[index]) < len(self) for index in self.titled or self.free)

    def has_folders(self) -> bool:
        return len({posixpath.dirname(normal(path)) for path in self.values[self.paths[0]]}) > 1

    def has_labels(self, needs_title: bool = False) -> bool:
        columns = self.titled if self.titled or (needs_title and self.header) else self.free
        return any(not _NO_LABEL.fullmatch(cell) for i in columns for cell in self.values[i]) or self.has_folders()

    def column(self, wanted: str) -> int:
        """By its title or its number."""
        options = {str(index + 1): index for index in range(len(self.columns))}
        options |= {spelling(title): index for index, title in enumerate(self.titles) if title}
        if wanted not in self.titles and spelling(wanted) not in options:
            known = quoted(self.header, 20) or f"1 to {len(self.columns)}"
            raise DataError(f"{self.name} has no column {wanted!r}; its columns are {known}")
        return self.titles.index(wanted) if wanted in self.titles else options[spelling(wanted)]

    def cells(self, column: str | None, otherwise: str) -> Sequence[str]:
        return self.columns[self.column(column)] if column and column != NO_COLUMN else [otherwise] * len(self)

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
        self._require_titles()
        column = self.column(spec.path_column) if spec.path_column else self.paths[0]
        cells, splits = self.cells(spec.label_column, ""), self.cells(spec.split_column, split)
        roles, labels = self._roles(splits, spec), {cell: _label_in(cell, spec) for cell in set(cells)}
        columns = (self.columns[column], self.images(column), cells, splits, self.cells(spec.domain_column, domain))
        rows, absent = list[Row](), list[str]()
        for line, path, matches, cell, value, domain in zip(self._lines, *columns, strict=True):
            if value not in roles:
                continue
            if len(matches) > 1 and len(matches := _likeliest(matches, cell, value)) > 1:
                advice = "write more of its path, or set `path` to the folder of images"
                raise DataError(f"{self.name}, line {line}: {path!r} could be {quoted(matches)}; {advice}")
            if not labels[cell] and spec.label_column != NO_COLUMN:
                fault = "no label" if cell.isprintable() else f"a line break or another control character in {cell!r}"
                raise DataError(f"{self.name}, line {line}: {path!r} has {fault}; mend or remove the line")
            if matches:
                rows.append(Row(matches[0], labels[cell], roles[value], domain))
            else:
                absent.append(path)
        if absent:
            raise DataError(f"{self.name} lists images that are not in the data: {quoted(absent)}")
        return rows

    def _require_titles(self) -> None:
        """A cell beyond the header is the rest of a label with a comma. The first column may be a nameless index."""
        for title, cells in zip(self.titles[1:], self.columns[1:], strict=True):
            if self.header and not title and any(cells):
                line = next(number for number, cell in zip(self._lines, cells, strict=True) if cell)
                raise DataError(f"{self.name}, line {line} has a cell with no column name; put a label in quotes")


def _label_in(cell: str, spec: Spec) -> str:
    """Empty if it has none that can be used."""
    label = "".join(cell.split()[spec.label_word - 1 : spec.label_word]) if spec.label_word else cell
    return "" if _NO_LABEL.fullmatch(label) or re.search("[\0-\x1f]", label) else label


def _likeliest(namesakes: list[str], label: str, split: str) -> list[str]:
    """Those in the folders of this split and this label, where there are any."""
    namesakes = [name for name in namesakes if folder_role(name) == role_of(split)] or namesakes
    return [name for name in namesakes if label in name.split("/")[:-1]] or namesakes
