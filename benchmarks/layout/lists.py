"""A list of images: a sheet in which a column names images of the data."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property

from benchmarks.errors import DataError, quoted
from benchmarks.layout.labels import are_numbers, is_missing
from benchmarks.layout.parsing import naming_of, sample_of
from benchmarks.layout.paths import ImagePaths, folder_of, normal
from benchmarks.limits import MAX_COLUMNS
from benchmarks.sources.base import Sheet
from benchmarks.spec import spelling
from benchmarks.split_names import split_in, split_named

_CLASS_TITLE = re.compile(r"(labels?|class(es)?)(id|idx|index|name|label)?")
_SPLIT_TITLE = re.compile(r"split\w*|(sub)?set|k?fold|partition|(is)?(holdout|train|test|val|valid)|traintest\w*")
_TRUE_AND_FALSE = {"true", "false", "yes", "no", ""}
_NUMBER = re.compile(r"-?\d*\.?\d+(e[+-]\d+)?")


class Column:
    def __init__(self, number: int, title: str, cells: Sequence[str]) -> None:
        self.number = number
        self.title = title
        self.cells = cells

    @property
    def key(self) -> str:
        """Return this column's name in a benchmark file, which is its title or else its number."""
        return self.title or str(self.number)

    @cached_property
    def values(self) -> Counter[str]:
        return Counter(self.cells)

    @property
    def is_titled_class(self) -> bool:
        return bool(_CLASS_TITLE.fullmatch(spelling(self.title)))

    @property
    def is_titled_split(self) -> bool:
        """Return whether the title is one such as `fold` or `is_valid`."""
        return bool(_SPLIT_TITLE.fullmatch(spelling(self.title)) or split_in(self.title))

    @cached_property
    def holds_splits(self) -> bool:
        """Return whether the cells are names of splits. A misspelt one among them is named later, with its line."""
        if self.is_titled_class or len(self.values) > MAX_COLUMNS:
            return False
        splits = set(map(split_named, self.values))
        return "" not in splits or {"train"} < splits - {""}

    @property
    def may_be_split(self) -> bool:
        """Return whether the column could be a split whose values are not the usual names."""
        if self.is_titled_class or not 1 < len(self.values) <= MAX_COLUMNS:
            return False
        values = {value.lower() for value in self.values}
        is_flag = values <= _TRUE_AND_FALSE or (values == {"0", "1"} and not self.title)
        return is_flag or self.is_titled_split or any(map(split_named, values))

    @cached_property
    def varies(self) -> bool:
        """Return whether the cells could tell classes apart. Those of a measurement, such as 0.25, could not."""
        present = [value for value in self.values if not is_missing(value)]
        are_decimals = all(map(_NUMBER.fullmatch, present)) and not are_numbers(present)
        is_measured = are_decimals and 2 * len(present) > len(self.cells)
        return len(present) > 1 and not is_measured

    @property
    def could_be_classes(self) -> bool:
        """Return whether the cells vary, and there are two images for each value, as training and testing require."""
        return self.varies and 2 * len(self.values) <= len(self.cells)


def labels_rows(text: str) -> bool:
    """Return whether a CSV text gives its rows classes or splits. A legend, with a row for each class, does not."""
    for separator in ",;\t":
        rows = [line.split(separator) for line in text.splitlines() if separator in line]
        for title, *cells in zip(*rows, strict=False):
            column = Column(0, title, [cell.strip(' "') for cell in cells])
            if column.could_be_classes and (column.is_titled_class or column.is_titled_split or column.holds_splits):
                return True
    return False


class ImageList:
    def __init__(self, name: str, sheet: Sheet, images: ImagePaths, split: str) -> None:
        self.name = name
        self.sheet = sheet
        self.split = split
        """The split that the list's name gives, as train.txt does, or ""."""
        self.folder = "" if sheet.image_columns else posixpath.dirname(name)
        self._images = images
        self.matches = cache(self._matches)
        numbered = enumerate(zip(sheet.titles, sheet.columns, strict=True), 1)
        self.columns = [Column(number, title, cells) for number, (title, cells) in numbered]
        self.paths, file_names = self._find_paths()
        """The columns that name the images. There are none if the sheet is no list of images."""
        self.others = [column for column in self.columns if column not in file_names and any(column.cells)]
        if self.paths and sum(any(column.cells) for column in self.columns) > MAX_COLUMNS:
            raise DataError(f"{self.shown} has more columns than the limit of {MAX_COLUMNS}")

    def __len__(self) -> int:
        return len(self.sheet.lines)

    @property
    def shown(self) -> str:
        """Return the list's name for notes and findings, which never hold an absolute path."""
        return posixpath.basename(self.name) if self.name.startswith("/") else self.name

    @property
    def has_header(self) -> bool:
        return any(self.sheet.titles)

    def place(self, row: int) -> str:
        return f"{self.shown}, {'row' if self.sheet.image_columns else 'line'} {self.sheet.lines[row]}"

    def _find_paths(self) -> tuple[list[Column], list[Column]]:
        """Return the columns that name images most surely, and all columns that hold names of files."""
        if self.sheet.image_columns:
            packed = [self.columns[index] for index in self.sheet.image_columns]
            return packed, packed
        namings = {}
        for column in self.columns:
            naming = naming_of(sample_of(column.cells), self._images, self.folder)
            if naming and not column.is_titled_class and not self._is_row_number(column):
                namings[column] = naming
        surest = max((naming[:3] for naming in namings.values()), default=None)
        paths = [column for column, naming in namings.items() if naming[:3] == surest]
        return paths, [column for column, naming in namings.items() if naming.are_file_names or column in paths]

    def _is_row_number(self, column: Column) -> bool:
        """Return whether a column is the nameless index that pandas writes, beside another that names the rows."""
        if column.title or not self.has_header or not all(map(str.isdecimal, column.cells)):
            return False
        return any(other.title and len(other.values) == len(self) for other in self.columns)

    def _matches(self, paths: Column) -> list[list[str]]:
        """Return, for each row, the images that its path could mean."""
        dropped = self._images.folders_to_drop(sample_of(paths.cells), self.folder)
        found = [self._images.matches(path, self.folder, dropped) for path in paths.cells]
        for row, images in enumerate(found):
            if len(images) > 1:
                found[row] = self._narrowed(images, row)
        return found

    def _narrowed(self, namesakes: list[str], row: int) -> list[str]:
        """Keep the namesakes that lie in the folders which the row names, such as those of its split and its label."""
        cells = [column.cells[row] for column in self.others]
        splits = [split_named(column.cells[row]) for column in self.others if column.holds_splits]
        split = splits[0] if splits else self.split
        in_split = [name for name in namesakes if split in map(split_in, name.split("/")[:-1])]
        if split and in_split:
            namesakes = in_split
        for cell in cells:
            namesakes = [name for name in namesakes if cell in name.split("/")[:-1]] or namesakes
        return namesakes

    @cached_property
    def named_images(self) -> set[str]:
        return {image for images in self.matches(self.paths[0]) for image in images}

    @cached_property
    def has_folders(self) -> bool:
        """Return whether the images lie in several folders, which could then be their classes."""
        folders = set(map(folder_of, self.named_images))
        return len(folders) > 1 and not all(split_named(posixpath.basename(folder)) for folder in folders)

    @property
    def has_bare_numbers(self) -> bool:
        return all(normal(path).isdecimal() for path in sample_of(self.paths[0].cells))

    def find(self, key: str) -> Column | None:
        """Return the column that has this title, in any spelling, or this number."""
        by_title = [column for column in self.columns if column.title == key]
        by_spelling = [column for column in self.columns if column.title and spelling(column.title) == spelling(key)]
        by_number = [column for column in self.columns if str(column.number) == key]
        return next(iter(by_title or by_spelling or by_number), None)

    def column(self, key: str) -> Column:
        if column := self.find(key):
            return column
        known = quoted(self.sheet.titles, 20) if self.has_header else f"1 to {len(self.columns)}"
        raise DataError(f"{self.shown} has no column {key!r}; its columns are {known}")
