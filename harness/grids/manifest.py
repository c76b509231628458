"""Which run fills which cell. Running and reporting meet only in this file and the records."""

from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock

from benchmarks.files import digest_of, write_atomically
from harness.grids.definition import Cell, Grid, Overrides
from harness.records import DamagedFile, Labels, read_json

FORMAT = 1


class Entry(msgspec.Struct, frozen=True):
    slot: str
    definition: str
    code: str | None
    """The fingerprint of the method and its recipe at the launch."""
    sources: list[str]
    run: str
    hash: str
    labels: Labels


class Manifest(msgspec.Struct):
    format: int = FORMAT
    overrides: Overrides = Overrides()
    """Of the last launch."""
    entries: list[Entry] = []
    """The newest last."""


def manifest_path(out: str, grid_name: str) -> Path:
    return Path(out).expanduser() / "grids" / f"{grid_name}.json"


def slot_of(cell: Cell, overrides: Overrides) -> str:
    """A cell's place in its table, which stays when the file is edited."""
    return f"{cell.name} {digest_of(overrides.options)[:8]}" if overrides.options else cell.name


def read_manifest(path: Path) -> Manifest:
    return read_json(path, Manifest, FORMAT)


def update_manifest(out: str, grid: Grid, entries: list[Entry]) -> None:
    path = manifest_path(out, grid.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.stem}.lock")):
        earlier = []
        with suppress(FileNotFoundError, DamagedFile):
            earlier = read_manifest(path).entries
        slots = {entry.slot for entry in entries}
        manifest = Manifest(FORMAT, grid.overrides, [entry for entry in earlier if entry.slot not in slots] + entries)
        write_atomically(path, msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n")
