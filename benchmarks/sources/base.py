"""A list of files that are read where they lie."""

import posixpath
import unicodedata
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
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


class Source:
    """Names are relative, use `/`, and are in Unicode's composed form, whichever system wrote them."""

    def __init__(self, location: str) -> None:
        self.location = location
        self.files: dict[str, str] = {}
        """For each name, in the order that reads fastest, a stamp that changes with the content."""
        self.folders: set[str] = set()
        self.openers: dict[str, Opener] = {}
        self.is_sequential = False
        """Reading a file before the last one read starts again from the beginning."""
        self.lock: AbstractContextManager = nullcontext()
        """A real one where files share a stream."""

    def add(self, raw_name: str, stamp: str = "", opener: Opener | None = None) -> None:
        """Lists a file, or with no opener a folder. Clutter is left out."""
        parts = [part for part in unicodedata.normalize("NFC", as_text(raw_name)).split("/") if part not in ("", ".")]
        if len(parts) > MAX_DEPTH:
            raise DataError(f"{self.describe(raw_name)} is nested deeper than the limit of {MAX_DEPTH} folders")
        if len(self.files) + len(self.folders) >= MAX_FILES:
            raise DataError(f"{self.location} holds more than the limit of {MAX_FILES:,} files")
        if not parts or any(map(is_clutter, parts)):
            return
        self.folders.update("/".join(parts[:depth]) for depth in range(1, len(parts) + (opener is None)))
        if opener:
            if (name := "/".join(parts)) in self.files:
                raise DataError(f"{self.location} holds two files named {name}; keep one")
            self.files[name], self.openers[name] = stamp, opener

    def read(self, name: str, limit: int = MAX_IMAGE_BYTES) -> bytes:
        with self.lock, self.openers[name]() as file:
            content = file.read(limit + 1)
        if len(content) > limit:
            raise DataError(f"{self.describe(name)} is larger than the limit of {limit:,} bytes")
        return content

    def describe(self, name: str) -> str:
        return posixpath.join(self.location, name).rstrip("/")
