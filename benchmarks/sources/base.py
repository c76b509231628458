import io
import unicodedata
from typing import IO

from benchmarks.errors import DataError
from benchmarks.files import as_text
from benchmarks.limits import MAX_DEPTH, MAX_FILES, MAX_IMAGE_BYTES

NOT_A_FILE = "not a file"
"""The stamp of a broken link, a pipe and the like."""
OTHER_FORMATS = (
    "Parquet and .npz files are read too. Turn any other format, such as .mat, HDF5, TFRecord or WebDataset, into "
    "folders of <class>/<image>, or into image files with a CSV file of path,label,split"
)
_CLUTTER = {"__macosx", "@eadir", "$recycle.bin", "__pycache__"}


def is_clutter(part: str) -> bool:
    return part.startswith(".") or part.lower() in _CLUTTER


class Source:
    """Names are relative, use `/`, and are in Unicode's composed form, whichever system wrote them."""

    is_sequential = False
    """Reading a file before the last one read starts again from the beginning."""

    def __init__(self, location: str) -> None:
        self.location = location
        self.files: dict[str, str] = {}
        """For each name, in the order that reads fastest, a stamp that changes with the content."""
        self.folders: set[str] = set()

    def read(self, name: str, limit: int = MAX_IMAGE_BYTES) -> bytes:
        size = self._size(name)
        if size > limit:
            raise DataError(f"{self.describe(name)} has {size:,} bytes; the limit is {limit:,}")
        return self._read(name)

    def open(self, name: str) -> IO[bytes]:
        """For a look at the start of a file of any size."""
        return io.BytesIO(self._read(name))

    def describe(self, name: str) -> str:
        return f"{name} in {self.location}" if name else self.location

    def _size(self, name: str) -> int:
        raise NotImplementedError

    def _read(self, name: str) -> bytes:
        raise NotImplementedError

    def _add(self, raw_name: str, stamp: str | None) -> str | None:
        """List a file, or a folder if there is no stamp. Returns its name, unless it is clutter."""
        parts = [part for part in unicodedata.normalize("NFC", as_text(raw_name)).split("/") if part not in ("", ".")]
        if len(parts) > MAX_DEPTH:
            raise DataError(f"{self.describe(raw_name)} is nested deeper than the limit of {MAX_DEPTH} folders")
        if len(self.files) + len(self.folders) >= MAX_FILES:
            raise DataError(f"{self.location} holds more than the limit of {MAX_FILES:,} files")
        if not parts or any(map(is_clutter, parts)):
            return None
        name = "/".join(parts)
        self.folders.update("/".join(parts[:depth]) for depth in range(1, len(parts) + (stamp is None)))
        if stamp is not None:
            if name in self.files:
                raise DataError(f"{self.location} holds two files named {name}; keep one")
            self.files[name] = stamp
        return name


class Joined(Source):
    """A source, and what some of its files hold."""

    def __init__(self, outer: Source, parts: list[Source]) -> None:
        super().__init__(outer.location)
        self._owners = {name: part for part in (outer, *parts) for name in part.files}
        self.is_sequential = any(part.is_sequential for part in (outer, *parts))
        for part in (outer, *parts):
            self.files |= part.files
            self.folders |= part.folders

    def open(self, name: str) -> IO[bytes]:
        return self._owners[name].open(name)

    def describe(self, name: str) -> str:
        return self._owners[name].describe(name) if name in self._owners else super().describe(name)

    def _size(self, name: str) -> int:
        return self._owners[name]._size(name)

    def _read(self, name: str) -> bytes:
        return self._owners[name]._read(name)
