"""Rows of numbers by the digest of their image, in a file of the cache folder that grows as they are computed."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from benchmarks import cache


class FeatureFile:
    """A file that cannot be read or written only costs time. `key` is a digest of all that decides a row."""

    def __init__(self, cache_dir: Path, key: str) -> None:
        self._cache_dir, self._key = cache_dir, key
        self._path = cache_dir / "data" / key[:24] / f"{key[:24]}.features-1"

    def read(self, digests: Sequence[str]) -> dict[str, np.ndarray]:
        """Those that are there, and undamaged."""
        found: dict[str, np.ndarray] = {}
        if not self._path.exists():
            return found
        with suppress(OSError, sqlite3.Error), self._opened() as file:
            for digest in digests:
                for row, checksum in file.execute("SELECT row, checksum FROM features WHERE image = ?", [digest]):
                    if isinstance(row, bytes) and checksum == self._checksum(digest, row):
                        found[digest] = np.frombuffer(row, np.float32)
            self._path.touch()
        return found

    def add(self, digests: Sequence[str], features: np.ndarray) -> None:
        rows = [(digest, row.tobytes()) for digest, row in zip(digests, features, strict=True)]
        with suppress(OSError, sqlite3.Error):
            # With its index and its partly filled pages, the file grows by up to about twice the rows' size.
            if cache.found_room(self._cache_dir, 2 * features.nbytes):
                with self._opened() as file:
                    checked = [(*row, self._checksum(*row)) for row in rows]
                    file.executemany("REPLACE INTO features VALUES (?, ?, ?)", checked)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path)) as file, file:
                file.execute("CREATE TABLE IF NOT EXISTS features (image TEXT PRIMARY KEY, row BLOB, checksum INT)")
                yield file
        except sqlite3.DatabaseError as error:
            if not isinstance(error, sqlite3.OperationalError):
                self._path.unlink()  # It is damaged, not just busy.
            raise

    def _checksum(self, digest: str, row: bytes) -> int:
        return zlib.crc32(f"{self._key} {digest}".encode() + row)
