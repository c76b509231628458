"""Decoded pixels, at full size, so that the cache cannot change a result."""

import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import numpy as np
from filelock import FileLock

from benchmarks.dataset import Dataset, Sample, cache_folder, content_digest
from benchmarks.decode import decode, reading
from benchmarks.errors import DataError
from benchmarks.files import digest_of, remove_unfinished, replacing
from benchmarks.sources.base import Source

MEMORY_BUDGET = 2 * 10**9
"""For decoded images, when the disk has no room for them."""
_CHUNK_BYTES = 32 * 10**6
_CHUNK_IMAGES = 256
_STORES_KEPT = 4


class PixelStore:
    """Opening it decodes every image once, so a damaged file stops a run before it trains.

    The cache file holds the images in the source's order, each followed by its CRC-32.
    """

    def __init__(self, dataset: Dataset, cache_dir: Path, say: Callable[[str], None] = lambda message: None) -> None:
        self._source = dataset.source
        self._memory: dict[str, np.ndarray] = {}
        by_name = {sample.name: sample for sample in (*dataset.train, *dataset.test)}
        samples = list({by_name[n].digest: by_name[n] for n in self._source.files if n in by_name}.values())
        *starts, size = accumulate((sample.pixel_bytes + 4 for sample in samples), initial=0)
        self._offsets = {sample.digest: start for sample, start in zip(samples, starts, strict=True)}
        path = cache_folder(cache_dir, self._source) / f"{digest_of(list(self._offsets))[:24]}.pixels-1"
        try:
            if not _is_whole(path, size):
                self._write(path, samples, size, say)
            self._file = path.open("rb", buffering=0)
            self.on_disk = True
        except OSError as error:
            say(f"Decoded images are not cached on disk ({error.strerror or error}); some may be decoded every epoch")
            self.on_disk = False
            self._fill_memory(samples)

    def __del__(self) -> None:
        if getattr(self, "on_disk", False):
            self._file.close()

    def read(self, sample: Sample) -> np.ndarray:
        """[height, width, 3] uint8, not to be changed."""
        if self.on_disk:
            stored = np.empty(sample.pixel_bytes + 4, np.uint8)
            whole = os.preadv(self._file.fileno(), [stored.data], self._offsets[sample.digest]) == len(stored)
            if whole and stored[-4:].tobytes() == _checksum(stored[:-4]):
                return stored[:-4].reshape(sample.height, sample.width, 3)
        elif sample.digest in self._memory:
            return self._memory[sample.digest]
        return _decode(self._source, sample, _read(self._source, sample))

    def _write(self, path: Path, samples: list[Sample], size: int, say: Callable[[str], None]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parent / "lock"):
            if _is_whole(path, size):
                return
            remove_unfinished(path.parent)
            for old in sorted(path.parent.glob("*.pixels-*"), key=os.path.getmtime)[: 1 - _STORES_KEPT]:
                old.unlink()
            if size > shutil.disk_usage(path.parent).free / 2:
                raise OSError(f"they need {size / 1e9:.1f} GB, over half of the free space")
            say(f"Decoding {len(samples):,} images, once ({size / 1e6:,.0f} MB in {path.parent})")
            with replacing(path) as temporary, temporary.open("wb") as file:
                for pixels in _decode_all(self._source, samples):
                    file.write(pixels.data)
                    file.write(_checksum(pixels))

    def _fill_memory(self, samples: list[Sample]) -> None:
        room = MEMORY_BUDGET
        for sample, pixels in zip(samples, _decode_all(self._source, samples), strict=True):
            if pixels.nbytes <= room:
                self._memory[sample.digest] = pixels
                room -= pixels.nbytes


def _is_whole(path: Path, size: int) -> bool:
    with suppress(FileNotFoundError):
        return path.stat().st_size == size
    return False


def _checksum(pixels: np.ndarray) -> bytes:
    return zlib.crc32(pixels.data).to_bytes(4, "little")


def _read(source: Source, sample: Sample) -> bytes:
    with reading(source.describe(sample.name)):
        return source.read(sample.name)


def _decode(source: Source, sample: Sample, content: bytes) -> np.ndarray:
    if content_digest(content) != sample.digest:
        raise DataError(f"{source.describe(sample.name)} changed while it was in use; run the command again")
    with reading(source.describe(sample.name)):
        return decode(content)


def _decode_all(source: Source, samples: list[Sample]) -> Iterator[np.ndarray]:
    """Reads in order, which compressed tars need, and decodes a bounded number of bytes at a time in threads."""
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        pending, pending_bytes = [], 0
        for sample in samples:
            pending.append(pool.submit(_decode, source, sample, _read(source, sample)))
            pending_bytes += sample.pixel_bytes
            if pending_bytes > _CHUNK_BYTES or len(pending) == _CHUNK_IMAGES or sample is samples[-1]:
                yield from (job.result() for job in pending)
                pending, pending_bytes = [], 0
