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
from benchmarks.spec import Counts, Download, Spec, spelling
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
        is_fetched = spec.download and all(path.exists() for path in _files(spec, self._home(spec)))
        return str(self._home(spec).resolve()) if is_fetched else None

    def is_ready(self, spec: Spec) -> bool:
        location = self.find(spec)
        return location is not None and (location == DIGITS or Path(location).exists())

    def obtain(self, spec: Spec, reference: str, say: Callable[[str], None]) -> str:
        """Fetches if need be. `reference` is how a command names the benchmark."""

        def add(path: str) -> str:
            return f"harness data add {shlex.quote(reference)} {path}{self._flag}"

        location = self.find(spec)
        if location is None:
            if not spec.download:
                raise DataError(f"{spec.name} has no download. Say where it is with: {add('PATH')}")
            say(f"Fetching {spec.title or spec.name}\nSource: {spec.source}\nTerms: {spec.terms}")
            with self._writing():
                for path, download in _files(spec, self._home(spec)).items():
                    fetch(download, path, add(f"~/Downloads/{self._home(spec).name}"), say)
            return self.obtain(spec, reference, say)
        if not self.is_ready(spec):
            raise DataError(f"{spec.name} was at {location}, which is gone. Say where it is now with: {add('PATH')}")
        if not spec.path and not self._added(spec) and (problem := self._checksum_problem(spec, Path(location))):
            raise DataError(
                f"{problem}. Delete it to fetch it again, or use it all the same with: {add(shlex.quote(location))}"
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
        if dataset.split_here:
            return None
        if spec.download and not self._checksum_problem(spec, Path(dataset.source.location)):
            return "checksum"
        return "counts" if spec.counts == counts_of(dataset) else None

    def _checksum_problem(self, spec: Spec, location: Path) -> str | None:
        for path, download in _files(spec, location).items():
            if problem := checksum_problem(path, download, self.cache_dir) if path.is_file() else "it is no file":
                return f"{path} is not the published file: {problem}"
        return None

    def _home(self, spec: Spec) -> Path:
        """Where it is fetched to. Several downloads share a folder."""
        return self.folder / (spec.name if spec.downloads[1:] else spec.downloads[0].filename)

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


def _files(spec: Spec, location: Path) -> dict[Path, Download]:
    return {location / item.filename if spec.downloads[1:] else location: item for item in spec.downloads}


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
