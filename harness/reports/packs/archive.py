"""The zip file of a pack. One that is opened came from a stranger."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from benchmarks.files import replacing
from harness import migrate
from harness.errors import DamagedFile, UsageError, writing
from harness.records import read_stored
from harness.spec.options import Options
from harness.sweep.manifest import Manifest, read_manifest

FORMAT = 2
INDEX, MANIFEST, GRID, RUNS, FILES = "pack.json", "manifest.json", "grid.yaml", "runs", "files"
MOST_BYTES, MOST_FILES = 500_000_000, 100_000


class Trial(msgspec.Struct, frozen=True):
    """A line of the `trials.csv` that `harness tune` wrote."""

    row: str
    benchmark: str
    trial: str
    settings: str
    validation_accuracy: str
    run: str


class Index(msgspec.Struct):
    format: int
    options: dict[str, Options]
    """Each cell's options, by its name. A path that starts with `FILES` is in the pack."""
    trials: list[Trial]
    checksums: dict[str, str] = {}


@dataclass(frozen=True)
class Pack:
    folder: Path
    index: Index
    manifest: Manifest


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_pack(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {INDEX, MANIFEST, GRID} <= set(archive.namelist())
    return False


def write_pack(path: Path, files: dict[str, bytes], index: Index) -> None:
    index.checksums = {name: checksum(content) for name, content in files.items()}
    with writing(path, "Choose another file"), replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in sorted((files | {INDEX: msgspec.json.encode(index)}).items()):
            # A bare ZipInfo has no date, which could tell of the author.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


@contextmanager
def opened(path: Path) -> Iterator[Pack]:
    with TemporaryDirectory() as temporary:
        try:
            pack = _unpack(path, Path(temporary))
        except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            cause = getattr(error, "strerror", None) or str(error).replace(f"{temporary}/", "")
            raise DamagedFile(f"{path} is refused: {cause}") from None
        yield pack


def _unpack(path: Path, folder: Path) -> Pack:
    with zipfile.ZipFile(path) as archive:
        members, names = archive.infolist(), archive.namelist()
        if len(members) > MOST_FILES or sum(member.file_size for member in members) > MOST_BYTES:
            raise ValueError(f"it holds more than the limit of {MOST_FILES:,} files or {MOST_BYTES // 10**6} MB")
        if escaping := [name for name in names if re.search(r"^/|\\|(^|/)\.\.(/|$)", name)]:
            raise ValueError(f"the path {escaping[0]!r} leads out of it")
        # Other methods of compression are expanded without regard to the stated size.
        if len(set(names)) < len(names) or any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
            raise ValueError("it holds a file twice, or is not compressed as a pack is")
        if not {INDEX, MANIFEST, GRID} <= set(names):
            raise ValueError(f"a pack has {INDEX}, {MANIFEST} and {GRID} at its top; `harness pack` writes one")
        archive.extractall(folder)
    index = read_stored(
        folder / INDEX, FORMAT, lambda fields: msgspec.convert(migrate.upgraded_pack_index(fields), Index)
    )
    return Pack(folder, index, checked_manifest(read_manifest(folder / MANIFEST)))


def checked_manifest(manifest: Manifest) -> Manifest:
    """Return a stranger's manifest if a report can be made of it. Its name becomes a folder."""
    if not manifest.cells or {cell.row for cell in manifest.cells} - manifest.rows.keys():
        raise UsageError("the manifest's rows and cells do not fit together")
    if not re.fullmatch(r"(?!\.\.?$)[^/\\\0]+", manifest.name):
        raise UsageError(f"the manifest names the folder {manifest.name!r}, which is no plain name")
    return manifest
