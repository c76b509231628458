"""Folders, archives and packed data sets, each seen as a list of files that is read where it lies."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.errors import DataError
from benchmarks.sources.archives import READ_ERRORS, open_archive
from benchmarks.sources.base import Joined, Source
from benchmarks.sources.folder import FolderSource
from benchmarks.sources.packed import DIGITS, cifar_within, digits, npz_within
from benchmarks.sources.parquet import ParquetSource

_PACKED = {".parquet": ParquetSource, ".npz": npz_within}
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")


def open_source(location: str, downloads: Sequence[str] = ()) -> Source:
    """In a folder of several `downloads`, an archive that was not unpacked is read as if it had been."""
    if location == DIGITS:
        return digits()
    path = Path(location)
    if not path.exists():
        raise DataError(f"{path} does not exist")
    try:
        source = FolderSource(path) if path.is_dir() or path.suffix in _PACKED else open_archive(path)
        held = [name for name in downloads if name.endswith(_ARCHIVES) and name in source.files and downloads[1:]]
        parts = [open_archive(path / name) for name in held if name.partition(".")[0] not in source.folders]
        parts += _packed(source)
        return cifar_within(source) or (Joined(source, parts) if parts else source)
    except OSError as error:
        raise DataError(f"cannot read {error.filename or path}: {error.strerror or error}") from error


def _packed(source: Source) -> list[Source]:
    """Among mostly other files, one that cannot be read is as any unknown file."""
    names, parts = [name for name in source.files if name.endswith(tuple(_PACKED))], []
    for name in names:
        try:
            parts.append(_PACKED[Path(name).suffix](source, name))
        except (*READ_ERRORS, ValueError) as error:
            if len(source.files) < 10 * len(names):
                raise DataError(f"cannot read {source.describe(name)}: {error}") from error
    return parts
