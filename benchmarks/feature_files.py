"""The plain backbone's features by the digest of their image, kept on disk so that a machine computes them once."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import cache
from benchmarks.files import digest_of


class FeatureFiles:
    """A file for each `probe`, which stands for all that decides a row besides `facts`. A bad file only costs time."""

    def __init__(self, cache_dir: Path, facts: Any) -> None:
        self._cache_dir, self._facts = cache_dir, facts
        self.rows_read = 0

    def read(self, probe: str, images: Sequence[str]) -> dict[str, np.ndarray]:
        """Those that are there, and undamaged."""
        path, found = self._path(probe), dict[str, np.ndarray]()
        if not path.exists():
            return found
        with suppress(OSError, sqlite3.Error), _opened(path) as file:
            for image in images:
                for row, checksum in file.execute("SELECT row, checksum FROM features WHERE image = ?", [image]):
                    if isinstance(row, bytes) and checksum == _checksum(path, image, row):
                        found[image] = np.frombuffer(row, np.float32)
                        self.rows_read += 1
            path.touch()
        return found

    def add(self, probe: str, images: Sequence[str], features: np.ndarray) -> None:
        path, rows = self._path(probe), zip(images, map(np.ndarray.tobytes, features), strict=True)
        with suppress(OSError, sqlite3.Error):
            # With its index and its partly filled pages, the file grows by up to about twice the rows' size.
            if cache.found_room(self._cache_dir, 2 * features.nbytes):
                with _opened(path) as file:
                    checked = [(image, row, _checksum(path, image, row)) for image, row in rows]
                    file.executemany("REPLACE INTO features VALUES (?, ?, ?)", checked)

    def _path(self, probe: str) -> Path:
        key = digest_of([self._facts, probe])[:24]
        return self._cache_dir / "data" / key / f"{key}.features-1"


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path)) as file, file:
            file.execute("CREATE TABLE IF NOT EXISTS features (image TEXT PRIMARY KEY, row BLOB, checksum INT)")
            yield file
    except sqlite3.DatabaseError as error:
        if not isinstance(error, sqlite3.OperationalError):
            path.unlink()  # It is damaged, not just busy.
        raise


def _checksum(path: Path, image: str, row: bytes) -> int:
    return zlib.crc32(f"{path.name} {image}".encode() + row)
