"""Data and weights, fetched if need be and read once."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from benchmarks.dataset import Dataset, read_dataset
from benchmarks.files import digest_of, file_digest
from benchmarks.library import Library, Match
from benchmarks.store import PixelStore
from harness.inputs.benches import Bench
from methods.vit.sources import WeightFiles, WeightsAbsent, locate


class Weights(NamedTuple):
    files: WeightFiles
    digest: str


class Data(NamedTuple):
    dataset: Dataset
    match: Match | None


class Resources:
    def __init__(self, data_dir: str | None, say: Callable[[str], None]) -> None:
        self.library, self._say = Library(data_dir), say
        self.weights, self.data, self._whole = cache(self._weights), cache(self._data), cache(self._read)

    def has_data(self, bench: Bench) -> bool:
        return bench.kind == "images" or self.library.is_ready(bench.spec)

    def can_fetch(self, bench: Bench) -> bool:
        """It is absent, and would be downloaded."""
        return bench.kind != "images" and bool(bench.spec.download) and self.library.find(bench.spec) is None

    def has_weights(self, backbone: str) -> bool:
        try:
            locate(backbone, download=False)
        except WeightsAbsent:
            return False
        return True

    def pixels(self, dataset: Dataset) -> PixelStore:
        return PixelStore(dataset, self.library.cache_dir, self._say)

    def _weights(self, backbone: str) -> Weights:
        if not self.has_weights(backbone):
            self._say(f"Fetching {backbone}")
        files = locate(backbone)
        checksum = file_digest(files.checkpoint, "sha256", self.library.cache_dir)
        return Weights(files, digest_of([checksum, files.config]))

    def _data(self, bench: Bench, max_per_class: int | None) -> Data:
        whole = self._whole(bench)
        return whole if max_per_class is None else Data(whole.dataset.capped(max_per_class), None)

    def _read(self, bench: Bench) -> Data:
        own = bench.kind == "images"
        location = str(bench.spec.path) if own else self.library.obtain(bench.spec, bench.reference, self._say)
        dataset = read_dataset(location, self.library.cache_dir)
        return Data(dataset, self.library.match(bench.spec, dataset))
