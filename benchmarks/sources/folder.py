from pathlib import Path
from typing import IO

from benchmarks.files import stamp_of
from benchmarks.sources.base import NOT_A_FILE, Source, is_clutter


class FolderSource(Source):
    """Follows symbolic links, except those back to a folder above them. A file is seen as a folder that holds it."""

    def __init__(self, root: Path) -> None:
        super().__init__(str(root))
        self._root = root if root.is_dir() else root.parent
        self._name_on_disk: dict[str, str] = {}
        self._walk(root, "", {root.resolve()})

    def _walk(self, folder: Path, prefix: str, above: set[Path]) -> None:
        for path in sorted(folder.iterdir()) if folder.is_dir() else [folder]:
            relative = prefix + path.name
            if is_clutter(path.name):
                continue
            if not path.is_dir():
                name = self._add(relative, stamp_of(path) if path.is_file() else NOT_A_FILE)
                if name and name != relative:
                    self._name_on_disk[name] = relative
            elif (real := path.resolve()) not in above:
                self._add(relative, None)
                self._walk(path, f"{relative}/", above | {real})

    def open(self, name: str) -> IO[bytes]:
        return self._path(name).open("rb")

    def describe(self, name: str) -> str:
        return str(self._path(name))

    def _path(self, name: str) -> Path:
        return self._root / self._name_on_disk.get(name, name)

    def _size(self, name: str) -> int:
        return self._path(name).stat().st_size

    def _read(self, name: str) -> bytes:
        return self._path(name).read_bytes()
