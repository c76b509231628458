"""Folders, archives and packed data sets, each seen as a list of files that is read where it lies."""

from pathlib import Path

from benchmarks.errors import DataError
from benchmarks.sources.archives import open_archive
from benchmarks.sources.base import Source
from benchmarks.sources.folder import FolderSource
from benchmarks.sources.packed import DIGITS, cifar_within, digits


def open_source(location: str) -> Source:
    if location == DIGITS:
        return digits()
    path = Path(location)
    if not path.exists():
        raise DataError(f"{path} does not exist")
    try:
        source = FolderSource(path) if path.is_dir() else open_archive(path)
        return cifar_within(source) or source
    except OSError as error:
        raise DataError(f"cannot read {error.filename or path}: {error.strerror or error}") from error
