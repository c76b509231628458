"""Folders, archives and packed data sets, each seen as a list of files that is read where it lies."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.decode import is_image
from benchmarks.errors import READ_ERRORS, DataError
from benchmarks.sources.archives import add_archive
from benchmarks.sources.base import Source
from benchmarks.sources.folder import add_path, walk
from benchmarks.sources.npz import unpack_npz
from benchmarks.sources.packed import DIGITS, cifar_within, digits
from benchmarks.sources.parquet import unpack_parquet

_PACKED = {".parquet": unpack_parquet, ".npz": unpack_npz}
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")


def open_source(location: str, downloads: Sequence[str] = ()) -> Source:
    """List the data at a location. `downloads` are the files that the benchmark is published as."""
    if location == DIGITS:
        return digits()
    path = Path(location)
    if not path.exists():
        raise DataError(f"{path} does not exist")
    try:
        source = _list_files(path)
        if len(downloads) > 1:
            _add_downloaded_archives(source, downloads)
        return cifar_within(source) or unpacked(source)
    except OSError as error:
        raise DataError(f"cannot read {error.filename or path}: {error.strerror or error}") from error


def _list_files(path: Path) -> Source:
    source = Source(str(path))
    if path.is_dir():
        for inner in walk(path):
            add_path(source, path, inner)
    elif path.suffix.lower() in _PACKED:
        add_path(source, path.parent, path)
    else:
        add_archive(source, path)
    return source


def _add_downloaded_archives(source: Source, downloads: Sequence[str]) -> None:
    """List the members of each archive that was not unpacked, as if it had been."""
    for name in downloads:
        is_unpacked = name.partition(".")[0] in source.folders
        if name.endswith(_ARCHIVES) and name in source.files and not is_unpacked:
            add_archive(source, Path(source.location, name))


def unpacked(source: Source) -> Source:
    """Add the tables and images of a source's parquet and .npz files to it."""
    packed_files = [name for name in source.files if name.lower().endswith(tuple(_PACKED))]
    has_image_files = any(map(is_image, source.files))
    for name in packed_files:
        try:
            _PACKED[Path(name).suffix.lower()](source, name)
        except (*READ_ERRORS, ValueError) as error:
            if not has_image_files:
                raise DataError(f"cannot read {name} in {source.location}: {error}") from error
            source.unopened[name] = str(error)
    return source
