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

# SQLite's own text in a damaged file may not be UTF-8, and a damaged length may be too large to allocate.
_FAILURES = (sqlite3.Error, UnicodeError, MemoryError)
_NOT_THE_FILES_FAULT = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN)


class FeatureFiles:
    """Has a file for each `key`, which covers all that decides a row besides `facts`. A bad file only costs time."""

    def __init__(self, cache_dir: Path, facts: Any) -> None:
        self._cache_dir, self._facts = cache_dir, facts
        self.rows_read = 0
        self._seconds = 0.0

    def read(self, key: str, images: Sequence[str]) -> dict[str, np.ndarray]:
        """Return the features of those images that have an undamaged row."""
        path, found = self._path(key), dict[str, np.ndarray]()
        if not path.exists():
            return found
        with suppress(OSError, *_FAILURES), _opened(path) as file:
            for image in images:
                stored = file.execute("SELECT row, seconds, checksum FROM features WHERE image = ?", [image]).fetchone()
                row, seconds, checksum = stored or (None, 0.0, None)
                if isinstance(row, bytes) and checksum == _checksum(path, image, row, seconds):
                    found[image] = np.frombuffer(row, np.float32)
                    self.rows_read += 1
                    self._seconds += seconds
            path.touch()
        return found

    def add(self, key: str, images: Sequence[str], features: np.ndarray, seconds: float) -> None:
        """Store these images' features, each with its share of the seconds that they took to compute."""
        path, share, rows = self._path(key), seconds / len(images), []
        for image, values in zip(images, features, strict=True):
            row = values.tobytes()
            rows.append((image, row, share, _checksum(path, image, row, share)))
        with suppress(OSError, *_FAILURES):
            # With its index and its partly filled pages, the file grows by up to about twice the rows' size.
            if cache.found_room(self._cache_dir, 2 * features.nbytes):
                with _opened(path) as file:
                    file.executemany("REPLACE INTO features VALUES (?, ?, ?, ?)", rows)

    def take_seconds(self) -> float:
        """Return how long the rows that were read since the last call had taken to compute."""
        seconds, self._seconds = self._seconds, 0.0
        return seconds

    def _path(self, key: str) -> Path:
        name = digest_of([self._facts, key])[:24]
        return self._cache_dir / "data" / name / f"{name}.features-2"


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the file for one transaction. A damaged one is removed, so that the next write starts a sound one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path)) as file, file:
            file.execute(
                "CREATE TABLE IF NOT EXISTS features (image TEXT PRIMARY KEY, row BLOB, seconds REAL, checksum INT)"
            )
            yield file
    except _FAILURES as error:
        # The low byte of an extended code is its primary code.
        if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _NOT_THE_FILES_FAULT:
            path.unlink()
        raise


def _checksum(path: Path, image: str, row: bytes, seconds: object) -> int:
    return zlib.crc32(f"{path.name} {image} {seconds!r}".encode() + row)
