"""Files on disk."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from benchmarks.files import stamp_of
from benchmarks.sources.base import Source, is_clutter


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield all in a folder but clutter. Symbolic links are followed, except those back to a folder above them."""
    above = (*above, folder.resolve())
    for path in sorted(path for path in folder.iterdir() if not is_clutter(path.name)):
        if not path.is_dir():
            yield path
        elif path.resolve() not in above:
            yield path
            yield from walk(path, above)


def open_file(path: str | Path) -> IO[bytes]:
    """Open a plain file. Anything else is refused, since opening a pipe would wait for ever."""
    if not Path(path).is_file():
        raise OSError("it is no file, or a link to none")
    return Path(path).open("rb")


def add_path(source: Source, root: Path, path: Path) -> None:
    opener = None if path.is_dir() else partial(open_file, str(path))
    source.add(str(path).removeprefix(str(root)), stamp_of(path) if path.is_file() else "", opener)
