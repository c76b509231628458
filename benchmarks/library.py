"""The data folder: where each named benchmark is on this machine."""

import json
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from benchmarks.dataset import Dataset, read_dataset
from benchmarks.errors import DataError
from benchmarks.fetch import checksum_problem, fetch
from benchmarks.files import digest_of, write_atomically
from benchmarks.sources.packed import DIGITS
from benchmarks.spec import Counts, Spec, spelling
from benchmarks.store import PixelStore

Match = Literal["checksum", "counts"]
_SEARCH_DEPTH = 3


def counts_of(dataset: Dataset) -> Counts:
    return Counts(len(dataset.class_names), len(dataset.train), len(dataset.test))


class Library:
    def __init__(self, folder: str | None = None) -> None:
        self._flag = f" --data-dir {shlex.quote(folder)}" if folder else ""
        self.folder = Path(folder or os.environ.get("HARNESS_DATA_DIR") or "~/.cache/cil-harness").expanduser()
        if self.folder.is_file():
            raise DataError(f"the data folder {self.folder} is a file; give a folder as --data-dir")
        self.cache_dir = self.folder / "cache"

    def find(self, spec: Spec) -> str | None:
        """Data that was added, else the spec's own path, else a fetched archive."""
        added = self._added(spec)
        if added or spec.path:
            return added or spec.path
        archive = spec.download and self.folder / spec.download.filename
        return str(archive.resolve()) if archive and archive.exists() else None

    def is_ready(self, spec: Spec) -> bool:
        location = self.find(spec)
        return location is not None and (location == DIGITS or Path(location).exists())

    def obtain(self, spec: Spec, reference: str, say: Callable[[str], None]) -> str:
        """Fetches if need be. `reference` is how a command names the benchmark."""

        def add(path: str) -> str:
            return f"harness data add {shlex.quote(reference)} {path}{self._flag}"

        location = self.find(spec)
        if location is None:
            if spec.download is None:
                raise DataError(f"{spec.name} has no download. Say where it is with: {add('PATH')}")
            with self._writing():
                fetch(spec, self.folder / spec.download.filename, add(f"~/Downloads/{spec.download.filename}"), say)
            return self.obtain(spec, reference, say)
        if not self.is_ready(spec):
            raise DataError(f"{spec.name} was at {location}, which is gone. Say where it is now with: {add('PATH')}")
        fetched = spec.download and not spec.path and not self._added(spec)
        if fetched and spec.download and (problem := checksum_problem(Path(location), spec.download, self.cache_dir)):
            raise DataError(
                f"{location} is not the published archive: {problem}. Delete it to fetch it again, "
                f"or use it all the same with: {add(shlex.quote(location))}"
            )
        return location

    def add(self, spec: Spec, path: Path, say: Callable[[str], None]) -> Dataset:
        """Checks the data, then notes where it is. Nothing is copied or changed."""
        path = path.expanduser().resolve()
        path = path if spec.train else _narrow(path, spec)
        dataset = read_dataset(str(path), self.cache_dir, spec)
        PixelStore(dataset, self.cache_dir, say)
        with self._writing():
            write_atomically(self._pointer(spec), json.dumps({"format": 1, "path": str(path)}).encode())
        return dataset

    def match(self, spec: Spec, dataset: Dataset) -> Match | None:
        """How the data is known to be the split that the spec describes. A checksum outweighs our counts."""
        path = Path(dataset.source.location)
        if spec.download and path.is_file() and not checksum_problem(path, spec.download, self.cache_dir):
            return "checksum"
        return "counts" if spec.counts == counts_of(dataset) and not dataset.split_here else None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DataError(f"cannot write to {self.folder}: {error.strerror}. Choose another --data-dir") from None

    def _pointer(self, spec: Spec) -> Path:
        """Two users' files may give the same name to different data."""
        own = f"-{digest_of(spec.file)[:12]}" if spec.file else ""
        return self.folder / "added" / f"{spec.name}{own}.json"

    def _added(self, spec: Spec) -> str | None:
        """Release 0.1 went by the name alone. Such a note serves a file that has no data of its own."""
        by_name = [] if spec.path and Path(spec.path).exists() else [self.folder / "added" / f"{spec.name}.json"]
        for pointer in (self._pointer(spec), *by_name):
            with suppress(OSError, ValueError, LookupError, TypeError):
                return str(json.loads(pointer.read_bytes())["path"])
        return None


def _narrow(path: Path, spec: Spec) -> Path:
    """In a toolbox's data folder, the subfolder named after this benchmark."""
    if not path.is_dir() or any(child.name.lower() == "train" for child in path.iterdir()):
        return path
    level = [path]
    for _ in range(_SEARCH_DEPTH):
        level = [child for folder in level for child in sorted(folder.iterdir()) if child.is_dir()]
        named = [folder for folder in level if spelling(folder.name) in spec.spellings]
        if len(named) > 1:
            raise DataError(f"both {named[0]} and {named[1]} could be {spec.name}; give the one you mean")
        if named:
            return named[0]
        level = [folder for folder in level if folder.name.lower() not in ("train", "test", "images")]
    return path
