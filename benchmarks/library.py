"""The data folder: where each named benchmark is on this machine."""

import json
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.dataset import Dataset, read_dataset
from benchmarks.errors import DataError
from benchmarks.fetch import fetch
from benchmarks.files import digest_of, resolved, write_atomically
from benchmarks.published import Match as Match
from benchmarks.published import download_problem, published_files
from benchmarks.sources.packed import DIGITS
from benchmarks.spec import Counts, Spec, spelling
from benchmarks.store import PixelStore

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
        """Return the location of data that was added, or else the spec's own path, or else a fetched archive."""
        added = self._added(spec)
        if added or spec.path:
            return added or spec.path
        is_fetched = spec.download and all(path.exists() for path in published_files(spec, self._home(spec)))
        return str(self._home(spec).resolve()) if is_fetched else None

    def is_ready(self, spec: Spec) -> bool:
        location = self.find(spec)
        return location is not None and (location == DIGITS or Path(location).exists())

    def obtain(self, spec: Spec, reference: str, say: Callable[[str], None]) -> str:
        """Return the data's location, and fetch it if need be. `reference` is how a command names the benchmark."""

        def add(path: str) -> str:
            return f"harness data add {shlex.quote(reference)} {path}{self._flag}"

        location = self.find(spec)
        if location is None:
            if not spec.download:
                raise DataError(f"{spec.name} has no download. Say where it is with: {add('PATH')}")
            say(f"Fetching {spec.title or spec.name}\nSource: {spec.source}\nTerms: {spec.terms}")
            with self._writing():
                for path, download in published_files(spec, self._home(spec)).items():
                    fetch(download, path, add(f"~/Downloads/{self._home(spec).name}"), say, spec.home_page)
            return self.obtain(spec, reference, say)
        if not self.is_ready(spec):
            raise DataError(f"{spec.name} was at {location}, which is gone. Say where it is now with: {add('PATH')}")
        is_fetched = not spec.path and not self._added(spec)
        if is_fetched and (problem := download_problem(spec, Path(location), self.cache_dir)):
            raise DataError(
                f"{problem}. Delete it to fetch it again, or use it all the same with: {add(shlex.quote(location))}"
            )
        return location

    def add(self, spec: Spec, path: Path, say: Callable[[str], None]) -> Dataset:
        """Check the data, and then note where it is. Nothing is copied or changed."""
        path = resolved(path.expanduser())
        path = path if spec.train else _narrow(path, spec)
        dataset = read_dataset(str(path), self.cache_dir, spec)
        PixelStore(dataset, self.cache_dir, say)
        with self._writing():
            write_atomically(self._pointer(spec), json.dumps({"format": 1, "path": str(path)}).encode())
        return dataset

    def match(self, spec: Spec, dataset: Dataset) -> Match | None:
        """Return how data that was read for this benchmark is known to be its split. A drawn split never is."""
        return None if dataset.split_here else dataset.match

    def _home(self, spec: Spec) -> Path:
        """Return where a benchmark is fetched to. Several downloads share a folder."""
        return self.folder / (spec.name if spec.downloads[1:] else spec.downloads[0].filename)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DataError(f"cannot write to {self.folder}: {error.strerror}. Choose another --data-dir") from None

    def _pointer(self, spec: Spec) -> Path:
        """Return the file that notes where added data is. Two users' files may give one name to different data."""
        own = f"-{digest_of(spec.file)[:12]}" if spec.file else ""
        return self.folder / "added" / f"{spec.name}{own}.json"

    def _added(self, spec: Spec) -> str | None:
        """Return the location of added data. A note of release 0.1, by name alone, serves a file that has no data."""
        by_name = [] if spec.path and Path(spec.path).exists() else [self.folder / "added" / f"{spec.name}.json"]
        for pointer in (self._pointer(spec), *by_name):
            with suppress(OSError, ValueError, LookupError, TypeError):
                return str(json.loads(pointer.read_bytes())["path"])
        return None


def _narrow(path: Path, spec: Spec) -> Path:
    """Return the subfolder that is named after this benchmark, if `path` is a toolbox's data folder."""
    if not path.is_dir() or any(child.name.lower() == "train" for child in path.iterdir()):
        return path
    level = [path]
    for _ in range(_SEARCH_DEPTH):
        level = _subfolders(level)
        named = [folder for folder in level if spelling(folder.name) in spec.spellings]
        if len(named) > 1:
            raise DataError(f"both {named[0]} and {named[1]} could be {spec.name}; give the one you mean")
        if named:
            return named[0]
        level = [folder for folder in level if folder.name.lower() not in ("train", "test", "images")]
    return path


def _subfolders(folders: list[Path]) -> list[Path]:
    return [child for folder in folders for child in sorted(folder.iterdir()) if child.is_dir()]
