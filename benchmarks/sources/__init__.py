"""Folders, archives and packed data sets, each seen as a list of files that is read where it lies."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.errors import DataError
from benchmarks.sources.archives import READ_ERRORS, add_archive
from benchmarks.sources.base import Source
from benchmarks.sources.folder import add_path, walk
from benchmarks.sources.packed import DIGITS, cifar_within, digits, unpack_npz
from benchmarks.sources.parquet import unpack_parquet

_PACKED = {".parquet": unpack_parquet, ".npz": unpack_npz}
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")


def open_source(location: str, downloads: Sequence[str] = ()) -> Source:
    """In a folder of several `downloads`, an archive that was not unpacked is read as if it had been."""
    if location == DIGITS:
        return digits()
    path, source = Path(location), Source(location)
    if not path.exists():
        raise DataError(f"{path} does not exist")
    try:
        if path.is_dir():
            for inner in walk(path):
                add_path(source, path, inner)
        elif path.suffix in _PACKED:
            add_path(source, path.parent, path)
        else:
            add_archive(source, path)
        for name in downloads if len(downloads) > 1 else ():
            if name.endswith(_ARCHIVES) and name in source.files and name.partition(".")[0] not in source.folders:
                add_archive(source, path / name)
        return cifar_within(source) or unpacked(source)
    except OSError as error:
        raise DataError(f"cannot read {error.filename or path}: {error.strerror or error}") from error


def unpacked(source: Source) -> Source:
    """With what its packed files hold. Among mostly other files, one that cannot be read is as any unknown file."""
    names = [name for name in source.files if name.endswith(tuple(_PACKED))]
    are_the_data = len(source.files) < 10 * len(names)
    for name in names:
        try:
            _PACKED[Path(name).suffix](source, name)
        except (*READ_ERRORS, ValueError) as error:
            if are_the_data:
                raise DataError(f"cannot read {name} in {source.location}: {error}") from error
    return source
