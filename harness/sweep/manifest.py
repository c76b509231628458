"""A grid's rows and cells, and which run fills each. Running and reporting meet only in this file and the records."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from benchmarks.files import write_atomically
from benchmarks.locks import holding
from harness.errors import UsageError
from harness.records import DamagedFile, read_json
from harness.spec.receipts import Receipt
from harness.sweep.definition import Grid, Place
from harness.sweep.file import SHIPPED_DIR, Overrides
from harness.sweep.presentation import GridLook, ShownRow
from harness.sweep.quoted_rows import Quoted
from harness.terminal import say

FORMAT = 1


class Manifest(msgspec.Struct, kw_only=True):
    """Up to release 0.2 it had only the first four fields, and its report needs the grid's file."""

    format: int = FORMAT
    file: str | None = None
    """The grid's file, from the manifest's folder. None for a shipped grid."""
    overrides: Overrides = Overrides()
    """Of the last launch, as are the rows and cells."""
    receipts: list[Receipt] = msgspec.field(default_factory=list, name="entries")
    """The newest last."""
    name: str = ""
    look: GridLook = GridLook()
    quoted: list[Quoted] = []
    rows: dict[str, ShownRow] = {}
    cells: list[Place] = []

    def to_json(self) -> bytes:
        """A receipt or a cell a line."""
        return msgspec.json.encode(self).replace(b'{"slot":', b'\n{"slot":') + b"\n"


def manifest_of(grid: Grid, receipts: list[Receipt]) -> Manifest:
    def part(whole: msgspec.Struct, kind: type[msgspec.Struct]) -> dict:
        return {name: getattr(whole, name) for name in kind.__struct_fields__}

    return Manifest(
        overrides=grid.overrides,
        receipts=receipts,
        name=grid.name,
        look=GridLook(**part(grid.file, GridLook)),
        quoted=grid.file.quoted_figures(grid.path.parent),
        rows={title: ShownRow(**part(row, ShownRow)) for title, row in grid.rows.items()},
        cells=[Place(**part(cell, Place)) for cell in grid.cells],
    )


def manifest_path(out: str, grid_name: str) -> Path:
    return Path(out).expanduser() / "grids" / f"{grid_name}.json"


def read_manifest(path: Path, grid_file: Path | None = None) -> Manifest:
    """With `grid_file`, it refuses the manifest of another file of that name."""
    manifest = read_json(path, Manifest, FORMAT)
    owner = path.resolve().parent / manifest.file if manifest.file else SHIPPED_DIR / f"{path.stem}.yaml"
    if grid_file and owner.exists() and grid_file.exists() and not owner.samefile(grid_file):
        raise UsageError(
            f"{path.parent.parent} already holds a grid called {path.stem}, from {owner.resolve()}; "
            "rename one of the two files, or use another --out"
        )
    return manifest


def earlier_receipts(out: str, grid: Grid) -> list[Receipt]:
    """A damaged manifest is made anew."""
    with suppress(FileNotFoundError, NotADirectoryError, DamagedFile):
        return read_manifest(manifest_path(out, grid.name), grid.path).receipts
    return []


def update_manifest(out: str, grid: Grid, receipts: list[Receipt]) -> None:
    path = manifest_path(out, grid.name)
    slots = {receipt.slot for receipt in receipts}
    with holding(path.with_name(f".{path.stem}.lock"), say):
        manifest = manifest_of(grid, [old for old in earlier_receipts(out, grid) if old.slot not in slots] + receipts)
        if grid.path.parent != SHIPPED_DIR:
            manifest.file = os.path.relpath(grid.path.resolve(), path.resolve().parent)
        write_atomically(path, manifest.to_json())
