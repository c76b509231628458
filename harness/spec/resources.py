"""Data and weights, fetched if need be and read once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from benchmarks.cache import capped_files, room_for, size_of
from benchmarks.dataset import Dataset, read_dataset
from benchmarks.files import digest_of
from benchmarks.library import Library, Match
from benchmarks.store import MEMORY_BUDGET, PixelStore, stored_bytes
from harness.spec.benches import Bench
from harness.spec.weights_digest import weights_digests
from methods import TextTower
from methods.weights.sources import WeightFiles, WeightsAbsent, locate
from methods.weights.text_loading import load_text_tower

_ARCHIVE_BYTES_PER_IMAGE = 100_000
"""About what the original releases of CUB and ImageNet-A take."""


@dataclass(frozen=True)
class Weights:
    files: WeightFiles
    digest: str
    former_digests: tuple[str, ...] = ()

    def tokens_digest(self, names: Mapping[str, str], templates: Sequence[str]) -> str:
        """Return a digest of the prompts' tokens, and refuse a prompt that is too long."""
        prompts = [template.replace("{}", name) for name in sorted(names.values()) for template in templates]
        return digest_of(self._empty_tower.token_ids(prompts))[:16]

    @cached_property
    def _empty_tower(self) -> TextTower:
        return load_text_tower(self.files, with_weights=False)


class Data(NamedTuple):
    dataset: Dataset
    match: Match | None
    whole: Dataset
    """The data before `--max-per-class`."""


class Disk(NamedTuple):
    """Bytes that using some benchmarks will add."""

    downloads: int
    cache: int
    memory: int
    """The most that one run holds of decoded images, for which the cache has no room."""
    guessed: bool
    """Some data is absent, so its size comes from its counts."""


class Resources:
    def __init__(self, data_dir: str | None, say: Callable[[str], None]) -> None:
        self.library, self._say = Library(data_dir), say
        self.weights, self.data, self._whole = cache(self._weights), cache(self._data), cache(self._read)

    def has_data(self, bench: Bench) -> bool:
        return bench.kind == "images" or self.library.is_ready(bench.spec)

    def can_fetch(self, bench: Bench) -> bool:
        """Return whether the data is absent and would be downloaded."""
        return bench.kind != "images" and bool(bench.spec.download) and self.library.find(bench.spec) is None

    def has_weights(self, backbone: str) -> bool:
        try:
            locate(backbone, download=False)
        except WeightsAbsent:
            return False
        return True

    def pixels(self, dataset: Dataset) -> PixelStore:
        return PixelStore(dataset, self.library.cache_dir, self._say)

    def disk_needed(self, benches: Iterable[Bench]) -> Disk:
        """Return the disk that these benchmarks still need, without fetching or decoding anything."""
        cache_dir = self.library.cache_dir
        room, downloads, cached, memory, guessed = room_for(cache_dir, cache_dir), 0, 0, 0, False
        for bench in dict.fromkeys(benches):
            spec = bench.spec
            if self.has_data(bench):
                dataset = self._whole(bench, False).dataset
                held = (path for path in capped_files(cache_dir) if path.parent == dataset.cache_folder(cache_dir))
                missing = max(0, stored_bytes(dataset) - sum(map(size_of, held)))
            else:
                images, guessed = spec.counts.train + spec.counts.test if spec.counts else 0, True
                missing = 3 * spec.mean_pixels * images
                if spec.download:
                    guess = min(_ARCHIVE_BYTES_PER_IMAGE * images, missing)
                    downloads += sum(item.size or 0 for item in spec.downloads) or guess
            fitting = min(missing, room - cached)
            cached, memory = cached + fitting, max(memory, min(missing - fitting, MEMORY_BUDGET))
        return Disk(downloads, cached, memory, guessed)

    def _weights(self, backbone: str) -> Weights:
        if not self.has_weights(backbone):
            self._say(f"Fetching {backbone}")
        files = locate(backbone)
        digest, *former = weights_digests(files, self.library.cache_dir)
        return Weights(files, digest, tuple(former))

    def _data(self, bench: Bench, max_per_class: int | None, untrained_ok: bool = False) -> Data:
        whole = self._whole(bench, untrained_ok)
        return whole if max_per_class is None else Data(whole.dataset.capped(max_per_class), None, whole.dataset)

    def _read(self, bench: Bench, untrained_ok: bool) -> Data:
        own = bench.kind == "images"
        location = str(bench.spec.path) if own else self.library.obtain(bench.spec, bench.reference, self._say)
        dataset = read_dataset(location, self.library.cache_dir, bench.spec, untrained_ok)
        return Data(dataset, self.library.match(bench.spec, dataset), dataset)
