"""Which run fills which cell. Running and reporting meet only in this file and the records."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock

from benchmarks.files import digest_of, write_atomically
from harness.errors import UsageError
from harness.grids.definition import Cell, Grid
from harness.grids.file import SHIPPED_DIR, Overrides
from harness.records import DamagedFile, Description, read_json

FORMAT = 1


class Entry(msgspec.Struct, frozen=True):
    slot: str
    definition: str
    run: str
    hash: str
    description: Description = msgspec.field(name="labels")
    resources: str | None = None
    files: list[str] = []
    """The user's files that the cell's plan read, from the folder of its method."""
    inputs: str | None = None
    """A digest of those, and of our own."""
    method_code: str | None = None


class Manifest(msgspec.Struct):
    format: int = FORMAT
    file: str | None = None
    """The grid's file, from the manifest's folder. None for a shipped grid."""
    overrides: Overrides = Overrides()
    """Of the last launch."""
    entries: list[Entry] = []
    """The newest last."""


def manifest_path(out: str, grid_name: str) -> Path:
    return Path(out).expanduser() / "grids" / f"{grid_name}.json"


def slot_of(cell: Cell, overrides: Overrides) -> str:
    """A cell's place in its table, which stays when the file is edited."""
    changes = overrides.options | ({"recipe_folder": overrides.recipe_folder} if overrides.recipe_folder else {})
    return f"{cell.name} {digest_of(changes)[:8]}" if changes else cell.name


def read_manifest(path: Path, grid_file: Path) -> Manifest:
    manifest = read_json(path, Manifest, FORMAT)
    owner = path.resolve().parent / manifest.file if manifest.file else SHIPPED_DIR / f"{path.stem}.yaml"
    if owner.exists() and grid_file.exists() and not owner.samefile(grid_file):
        raise UsageError(
            f"{path.parent.parent} already holds a grid called {path.stem}, from {owner.resolve()}; "
            "rename one of the two files, or use another --out"
        )
    return manifest


def earlier_entries(out: str, grid: Grid) -> list[Entry]:
    """A damaged manifest is made anew."""
    with suppress(FileNotFoundError, NotADirectoryError, DamagedFile):
        return read_manifest(manifest_path(out, grid.name), grid.path).entries
    return []


def update_manifest(out: str, grid: Grid, entries: list[Entry]) -> None:
    path = manifest_path(out, grid.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    file = None if grid.path.parent == SHIPPED_DIR else os.path.relpath(grid.path.resolve(), path.resolve().parent)
    slots = {entry.slot for entry in entries}
    with FileLock(path.with_name(f".{path.stem}.lock")):
        kept = [entry for entry in earlier_entries(out, grid) if entry.slot not in slots]
        manifest = Manifest(FORMAT, file, grid.overrides, kept + entries)
        write_atomically(path, msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n")
