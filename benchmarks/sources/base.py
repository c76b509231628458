"""A list of files that are read where they lie."""

import posixpath
import threading
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import IO

from benchmarks.errors import DataError
from benchmarks.files import as_text
from benchmarks.limits import MAX_DEPTH, MAX_FILES, MAX_IMAGE_BYTES

Opener = Callable[[], IO[bytes]]
OTHER_FORMATS = (
    "Parquet and .npz files are read too. Turn any other format, such as .mat, HDF5, TFRecord or WebDataset, into "
    "folders of <class>/<image>, or into image files with a CSV file of path,label,split"
)
_CLUTTER = {"__macosx", "@eadir", "$recycle.bin", "__pycache__"}


def is_clutter(part: str) -> bool:
    return part.startswith(".") or part.lower() in _CLUTTER


@dataclass(frozen=True)
class Sheet:
    """The cells of a table as text, whichever format they came from."""

    titles: list[str]
    """The header of each column, which is empty if the column has none."""
    columns: list[Sequence[str]]
    lines: Sequence[int]
    """The number of each row in its file, for messages."""
    image_columns: tuple[int, ...] = ()
    """The columns whose images are packed into the same file."""
    pads_numbers: bool = True
    """Whether labels that are numbers get leading zeros. If not, they name their classes as they stand."""


class Source:
    """Names are relative, use `/`, and are in Unicode's composed form, whichever system wrote them."""

    def __init__(self, location: str) -> None:
        self.location = location
        self.files: dict[str, str] = {}
        """Each name has a stamp that changes with the content. The names are in the order that reads fastest."""
        self.folders: set[str] = set()
        self.openers: dict[str, Opener] = {}
        self.sheets: dict[str, Sheet] = {}
        """The tables in parquet and .npz files."""
        self.packed_images: set[str] = set()
        """The images inside parquet and .npz files. They are among `files`, but lie in no folder."""
        self.unopened: dict[str, str] = {}
        """The packed files and arrays that could not be read as tables, each with the cause."""
        self.unused_arrays: list[str] = []
        self.is_sequential = False
        """Reading a file before the last one read starts again from the beginning."""
        self._lock: AbstractContextManager = nullcontext()

    def add(self, raw_name: str, stamp: str = "", opener: Opener | None = None) -> None:
        """List a file, or a folder if there is no opener. Clutter is left out."""
        parts = [part for part in unicodedata.normalize("NFC", as_text(raw_name)).split("/") if part not in ("", ".")]
        if len(parts) > MAX_DEPTH:
            raise DataError(f"{self.describe(raw_name)} is nested deeper than the limit of {MAX_DEPTH} folders")
        if not parts or any(map(is_clutter, parts)):
            return
        self._require_room()
        folder_parts = parts[:-1] if opener else parts
        self.folders.update("/".join(folder_parts[: depth + 1]) for depth in range(len(folder_parts)))
        if opener:
            self._add_file("/".join(parts), stamp, opener)

    def add_packed_image(self, name: str, packed_in: str, opener: Opener) -> None:
        self._require_room()
        self._add_file(name, self.files[packed_in], opener)
        self.packed_images.add(name)

    def _require_room(self) -> None:
        if len(self.files) + len(self.folders) >= MAX_FILES:
            raise DataError(f"{self.location} holds more than the limit of {MAX_FILES:,} files")

    def _add_file(self, name: str, stamp: str, opener: Opener) -> None:
        if name in self.files:
            raise DataError(f"{self.location} holds two files named {name}; keep one")
        self.files[name] = stamp
        self.openers[name] = opener

    def share_one_stream(self) -> None:
        """Let only one thread read at a time, as the members of any archive or packed file require."""
        self._lock = threading.Lock()

    def head(self, name: str, size: int) -> bytes:
        with self._lock, self.openers[name]() as file:
            return file.read(size)

    def read(self, name: str, limit: int = MAX_IMAGE_BYTES) -> bytes:
        content = self.head(name, limit + 1)
        if len(content) > limit:
            raise DataError(f"{self.describe(name)} is larger than the limit of {limit:,} bytes")
        return content

    def describe(self, name: str) -> str:
        return posixpath.join(self.location, name).rstrip("/")
