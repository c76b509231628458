"""What a source holds: its images, their folders, and the side files whose content names them."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from benchmarks.errors import READ_ERRORS, DataError
from benchmarks.files import decoded
from benchmarks.layout.folders import FolderTree
from benchmarks.layout.images import is_picture
from benchmarks.layout.lists import ImageList, labels_rows
from benchmarks.layout.parsing import IMAGE_SUFFIX, PARSE_ERRORS, STRUCTURED, cub_sheet, parse_sheet
from benchmarks.layout.paths import ImagePaths, folder_of, stem_of
from benchmarks.limits import MAX_IMAGE_BYTES
from benchmarks.sources.base import Sheet, Source
from benchmarks.split_names import split_in

_BINARY_TABLES = (".mat", ".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".npy", ".h5", ".hdf5", ".feather", ".csv.gz")
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".rar", ".7z")
_TEXT_TABLES = (".csv", ".tsv", ".xml", *STRUCTURED)
_PROSE_AND_CODE = (".md", ".rst", ".html", ".htm", ".log", ".py", ".ipynb", ".sh", ".bak", "~")
_HEAD_BYTES = 2**18
_WORD = re.compile(r"[^\s,;|\"'<>\[\]{}:=/\\]+")
_FILE_NAME = re.compile(rf"(?<![^\n\t,;|\"'<>/\\])[^\n\t,;|\"'<>/\\]+?(?:{IMAGE_SUFFIX})", re.IGNORECASE)


@dataclass
class SideFiles:
    """The files that are no images, sorted by what their content says."""

    lists: list[ImageList] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    """The files that name images but cannot be read as lists, each with the cause."""
    unopened: dict[str, str] = field(default_factory=dict)
    """The files that could hold a split but cannot be looked into, each with the cause."""
    strays: list[str] = field(default_factory=list)


class Contents:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.images = ImagePaths([name for name, opener in source.openers.items() if is_picture(name, opener)])
        self.other_files = [name for name in source.files if name not in self.images]
        self.tree = FolderTree(name for name in self.images.names if name not in source.packed_images)
        self.open_list = cache(self._open_list)

    def archives_in(self, folder: str) -> list[str]:
        """Return the archives in a folder that have no unpacked folder of their name beside them."""
        archives = [name for name in self.other_files if folder_of(name) == folder and name.lower().endswith(_ARCHIVES)]
        return [name for name in archives if re.sub(r"(\.tar)?\.\w+$", "", name) not in self.tree.totals]

    def text(self, name: str) -> str:
        """Return the text of a file in the data, or of one outside it by its absolute path."""
        if name in self.source.files:
            return decoded(self.source.read(name))
        if Path(name).stat().st_size > MAX_IMAGE_BYTES:
            raise DataError(f"{name} is larger than the limit of {MAX_IMAGE_BYTES:,} bytes")
        return decoded(Path(name).read_bytes())

    def _open_list(self, name: str) -> ImageList | None:
        """Return a file as a list, or None if no column of it names images of the data."""
        try:
            sheet = self._sheet(name)
        except (*READ_ERRORS, *PARSE_ERRORS) as error:
            raise DataError(f"cannot read the list {name}: {' '.join(str(error).split())}") from error
        if sheet is None:
            return None
        found = ImageList(name, sheet, self.images, self._split_of_list(name))
        return found if found.paths else None

    def _sheet(self, name: str) -> Sheet | None:
        if name in self.source.sheets:
            return self.source.sheets[name]
        if name in self.source.unopened:
            raise ValueError(self.source.unopened[name])
        if paths := self._cubs_paths(name):
            return cub_sheet(self.text(paths), self.text(name))
        if name.lower().endswith(_BINARY_TABLES):
            raise ValueError("its format is not read; save it as a CSV file")
        return parse_sheet(name, self.text(name), self.images, folder_of(name))

    def _cubs_paths(self, name: str) -> str | None:
        """Return the images.txt that goes with this file, if it is the train_test_split.txt of CUB's release."""
        paths = posixpath.join(folder_of(name), "images.txt")
        return paths if posixpath.basename(name) == "train_test_split.txt" and paths in self.source.files else None

    def _split_of_list(self, name: str) -> str:
        """Return the split in a list's name, or else in its folder's name, unless that folder wraps all the data."""
        folder, file = posixpath.split(name)
        wraps_all = f"{self.tree.top}/".startswith(f"{folder}/")
        return split_in(file) or ("" if wraps_all else split_in(posixpath.basename(folder)))

    @cached_property
    def side_files(self) -> SideFiles:
        found = SideFiles(unopened=dict(self.source.unopened))
        packed_files = {folder_of(name) for name in self.source.sheets} | self.source.sheets.keys()
        for name in self.source.sheets:
            self._add_list(name, found)
        for name in self.other_files:  # in the source's order, which a compressed tar needs
            if name in packed_files or name in found.unopened:
                continue
            if self._is_sidecar(name) or name.lower().endswith(_PROSE_AND_CODE):
                found.strays.append(name)
            elif name.lower().endswith(_BINARY_TABLES):
                found.unopened[name] = "its format is not read"
            elif self._is_packed_split(name):
                found.unopened[name] = "it is an archive that was not unpacked"
            elif self._cubs_paths(name) or self._has_words_of_images(name):
                self._add_list(name, found)
            else:
                self._add_unmatched(name, found)
        return found

    def _is_sidecar(self, name: str) -> bool:
        """Return whether a file goes with one image, as 0042.xml does with 0042.jpg. A table is never such a file."""
        stem = stem_of(name.rpartition(".")[0])
        return stem in self.images.stems and not split_in(stem) and not name.lower().endswith((".csv", ".tsv"))

    def _is_packed_split(self, name: str) -> bool:
        """Return whether a file is an archive such as test.zip, and no folder has that split."""
        split = split_in(posixpath.basename(name))
        if not split or not name.lower().endswith(_ARCHIVES):
            return False
        return not any(split_in(posixpath.basename(folder)) == split for folder in self.tree.totals)

    def _head(self, name: str) -> str:
        try:
            return decoded(self.source.head(name, _HEAD_BYTES))
        except READ_ERRORS:
            return ""

    def _has_words_of_images(self, name: str) -> bool:
        """Return whether the start of a text has the name of an image, with or without the suffix."""
        head = self._head(name)
        if "\0" in head:
            return False
        words = _WORD.findall(head) + _FILE_NAME.findall(head) + re.split(r"\s*[\n\t,;/\"]\s*", head)
        return any(map(self.images.has_namesake, words))

    def _add_list(self, name: str, found: SideFiles) -> None:
        cause = f"{name} names images, but not as one column of a table; save it as a CSV file of path,label,split"
        try:
            item = self.open_list(name)
        except DataError as error:
            item, cause = None, str(error)
        if item and _is_about_images(item):
            found.lists.append(item)
        elif not item and self._is_table_of_images(name):
            found.unread[name] = cause
        else:
            self._add_unmatched(name, found)

    def _add_unmatched(self, name: str, found: SideFiles) -> None:
        """Add a file that names no image. If it labels rows all the same, their names were probably mangled."""
        if name in self.source.files and name.lower().endswith((".csv", ".tsv")) and labels_rows(self._head(name)):
            example = self.images.names[0]
            found.unopened[name] = f"it has labels, but no column of it names the images, such as {example}"
        else:
            found.strays.append(name)

    def _is_table_of_images(self, name: str) -> bool:
        """Return whether a file that could not be read is a table, and has the file names of several images."""
        if self._cubs_paths(name):
            return True
        if name not in self.source.files or not (name.lower().endswith(_TEXT_TABLES) or self._split_of_list(name)):
            return False
        named = {word for word in _FILE_NAME.findall(self._head(name)) if self.images.has_namesake(word.strip())}
        return len(named) > 1


def _is_about_images(item: ImageList) -> bool:
    """Tell a list from a log or a legend, whose numbers happen to be the names of images such as 1.png."""
    if not item.has_bare_numbers or not item.others:
        return True
    return any(column.could_be_classes or column.holds_splits for column in item.others)
