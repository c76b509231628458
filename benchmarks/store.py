"""Decoded pixels, at full size, so that the cache cannot change a result."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import FileIO
from itertools import accumulate
from pathlib import Path
from typing import Protocol

import numpy as np

from benchmarks import cache
from benchmarks.dataset import Dataset, Sample
from benchmarks.decode import decode, reading
from benchmarks.errors import DataError
from benchmarks.files import digest_of, recall, remember, remove_unfinished, replacing
from benchmarks.locks import holding
from benchmarks.scanning import content_digest, in_threads, refuse_unreadable

MEMORY_BUDGET = 2 * 10**9
"""The bytes of memory for decoded images that the cache has no room for."""
_CRC_BYTES = 4


class Pixels(Protocol):
    def read(self, sample: Sample) -> np.ndarray: ...


def stored_bytes(dataset: Dataset) -> int:
    """Return the bytes that a cache of all of a data set's images takes."""
    return sum(sample.pixel_bytes + _CRC_BYTES for sample in _distinct(dataset))


class PixelStore:
    """Every image is decoded once before the first use, so a damaged file stops a run before it trains.

    A data set has one cache file, which is never changed. It holds as many images as fit, in the source's order,
    each followed by its CRC-32. The others are kept in memory, or else decoded whenever they are read.
    """

    def __init__(self, dataset: Dataset, cache_dir: Path, say: Callable[[str], None] = lambda message: None) -> None:
        self._source, self._decoding, self._say = dataset.source, dataset.decoding, say
        self._bits = f"{dataset.pixel_bits}, as shown" if dataset.decoding.as_shown else dataset.pixel_bits
        self._cache_dir, self._folder = cache_dir, dataset.cache_folder(cache_dir)
        self._file: FileIO | None = None
        self._offsets: dict[str, int] = {}
        self._verified: set[str] = set()
        self._memory: dict[str, np.ndarray] = {}
        samples = _distinct(dataset)
        try:
            if not self._open(samples):
                self._folder.mkdir(parents=True, exist_ok=True)
                # One lock for all data sets, since they share the limit.
                with holding(self._folder.parent / "lock", say):
                    if not self._open(samples):
                        self._write(samples)
        except OSError as error:
            say(f"Decoded images are not cached on disk ({error.strerror or error}); some may be decoded every epoch")
            self._offsets = {}
            self._keep_in_memory(samples, check_all=True)
        else:
            self._keep_in_memory([sample for sample in samples if sample.digest not in self._offsets])

    def __del__(self) -> None:
        if file := getattr(self, "_file", None):
            file.close()

    def read(self, sample: Sample) -> np.ndarray:
        """Return the pixels as uint8 of shape [height, width, 3]. The caller must not change them."""
        if self._file and sample.digest in self._offsets:
            stored = np.empty(sample.pixel_bytes + _CRC_BYTES, np.uint8)
            pixels, descriptor = stored[:-_CRC_BYTES], self._file.fileno()
            if os.preadv(descriptor, [stored.data], self._offsets[sample.digest]) == len(stored):
                # One check of an image holds for as long as nothing writes to the file.
                trusted = sample.digest in self._verified and _stamp(descriptor) == self._stamp
                if trusted or stored[-_CRC_BYTES:].tobytes() == _checksum(pixels):
                    self._verified.add(sample.digest)
                    return pixels.reshape(sample.height, sample.width, 3)
        elif sample.digest in self._memory:
            return self._memory[sample.digest]
        with reading(self._source.describe(sample.name)):
            return self._decode(sample, self._source.read(sample.name))

    def _open(self, samples: list[Sample]) -> bool:
        """Use the cache file if it was made from these images or from more, and return whether it was."""
        contents, listing = recall(self._folder / cache.CONTENTS), self._folder / cache.CONTENTS
        if contents.get("bits") != self._bits or any(sample.digest not in contents["offsets"] for sample in samples):
            # Release 0.1 listed nothing, and kept several files: one is known by its name.
            contents = self._contents(samples, len(samples))
            if cache.size_of(self._folder / contents["file"]) != contents["size"]:
                return False
            remember(listing, contents)
        path, size = self._folder / contents["file"], contents["size"]
        if cache.size_of(path) != size:
            return False
        if any(contents["offsets"][sample.digest] is None for sample in samples):
            whole = self._contents(samples, len(samples))["size"]
            if cache.room_for(self._folder, self._cache_dir) >= min(whole, 2 * size + 10**8):
                return False
        self._use(contents)
        with suppress(OSError):
            os.utime(listing)
            for other in cache.capped_files(self._cache_dir):
                if other.parent == self._folder and other != path:
                    other.unlink()
        return True

    def _contents(self, samples: list[Sample], count: int) -> dict:
        """Describe a file that holds the first `count` images. The others have no offset, but are readable."""
        digests = [sample.digest for sample in samples[:count]]
        *starts, size = accumulate((sample.pixel_bytes + _CRC_BYTES for sample in samples[:count]), initial=0)
        offsets = {sample.digest: None for sample in samples} | dict(zip(digests, starts, strict=True))
        name = digest_of(digests if self._bits == 16 else [self._bits, digests])[:24]
        return {"file": f"{name}.pixels-1", "size": size, "bits": self._bits, "offsets": offsets}

    def _use(self, contents: dict) -> None:
        if contents["size"]:
            self._file = FileIO(self._folder / contents["file"])
            self._stamp = _stamp(self._file.fileno())
            self._offsets = {digest: start for digest, start in contents["offsets"].items() if start is not None}

    def _write(self, samples: list[Sample]) -> None:
        for folder in {path.parent for path in cache.removable(self._cache_dir) if path.suffix == ".partial"}:
            remove_unfinished(folder)
        room = cache.room_for(self._folder, self._cache_dir)
        count = sum(end <= room for end in accumulate(sample.pixel_bytes + _CRC_BYTES for sample in samples))
        contents = self._contents(samples, count)
        cache.make_room(self._folder, self._cache_dir, contents["size"])
        self._say(f"Decoding {len(samples):,} images, once ({contents['size'] / 1e6:,.0f} MB in {self._folder})")
        if count < len(samples):
            self._say(
                f"The cache has room for {count:,} of them, so others may be decoded every epoch. The results are the "
                f"same. It takes at most half of the free disk, and {cache.limit() / 1e9:g} GB (HARNESS_CACHE_GB)"
            )
        with replacing(self._folder / contents["file"]) as temporary, temporary.open("wb") as file:
            for sample, pixels in self._decode_all(samples):
                if contents["offsets"][sample.digest] is not None:
                    file.write(pixels.data)
                    file.write(_checksum(pixels))
        remember(self._folder / cache.CONTENTS, contents)
        self._use(contents)

    def _keep_in_memory(self, samples: list[Sample], check_all: bool = False) -> None:
        ends = accumulate(sample.pixel_bytes for sample in samples)
        kept = samples[: sum(end <= MEMORY_BUDGET for end in ends)]
        for sample, pixels in self._decode_all(samples if check_all else kept):
            if len(self._memory) < len(kept):
                self._memory[sample.digest] = pixels
        if len(kept) < len(samples) and self._source.is_sequential:
            self._say(f"{self._source.location} is very slow to read out of order. Unpack it, and give the folder")

    def _decode_all(self, samples: list[Sample]) -> Iterator[tuple[Sample, np.ndarray]]:
        by_name, problems = {sample.name: sample for sample in samples}, dict[str, str]()
        for name, pixels in in_threads(self._source, by_name, lambda n, data: self._decode(by_name[n], data), problems):
            yield by_name[name], pixels
        refuse_unreadable(problems, self._folder)

    def _decode(self, sample: Sample, content: bytes) -> np.ndarray:
        if content_digest(content) != sample.digest:
            raise DataError(f"{self._source.describe(sample.name)} changed while it was in use; run the command again")
        return decode(content, self._decoding)


def _distinct(dataset: Dataset) -> list[Sample]:
    by_name = {sample.name: sample for sample in (*dataset.train, *dataset.test)}
    return list({by_name[name].digest: by_name[name] for name in dataset.source.files if name in by_name}.values())


def _stamp(descriptor: int) -> tuple[int, int]:
    status = os.fstat(descriptor)
    return status.st_size, status.st_mtime_ns


def _checksum(pixels: np.ndarray) -> bytes:
    return zlib.crc32(pixels.data).to_bytes(_CRC_BYTES, "little")
