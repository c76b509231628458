"""Which run fills each cell of a grid. Running and reporting meet only in this file and in the records."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from benchmarks.files import write_atomically
from benchmarks.findings import Finding
from benchmarks.locks import holding
from harness import migrate
from harness.errors import DamagedFile, UsageError
from harness.records import read_stored
from harness.spec.description import Origin
from harness.sweep.definition import Cell, Grid, ShownCell
from harness.sweep.file import SHIPPED_DIR, Overrides
from harness.sweep.presentation import GridLook, ShownRow
from harness.sweep.quoted_rows import Quoted
from harness.terminal import say

FORMAT = 2
POOLED = "-pooled"
"""The end of the name of a manifest that `harness pool` wrote."""
T = TypeVar("T", bound=msgspec.Struct)


class Restated(msgspec.Struct, frozen=True, omit_defaults=True):
    """Today's values of the fields that the record of an earlier release states in another way."""

    method_digest: str | None = None
    edits: dict[str, str] | None = None
    weights_digest: str | None = None


class Launched(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The run that a cell's options gave when they were last launched, and what they rested on then."""

    hash: str
    origin: Origin | None = None
    """Where this cell took its settings from. Another cell may share the run, and have them from elsewhere."""
    findings: list[Finding] = []
    """What bears on this cell and may not be in the record, since the run may have read its images from other files."""
    restated: Restated = Restated()
    method_files: list[str] = []
    """The files that a user's method consists of, from its folder."""
    users_files: str | None = None
    users_data: str | None = None
    harness: str | None = None
    """Like the two before it, this is a digest by which a report sees an edit."""


class Manifest(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    file: str | None = None
    """The grid's file, from the manifest's folder. It is None for a shipped grid."""
    name: str = ""
    overrides: Overrides = Overrides()
    """The flags of the last launch. The look, the rows and the cells are of that launch too."""
    look: GridLook = GridLook()
    quoted: list[Quoted] = []
    rows: dict[str, ShownRow] = {}
    cells: list[ShownCell] = []
    runs: dict[str, Launched] = {}
    """The run of each request in any launch, with the newest last."""

    def key_of(self, cell: Cell) -> str | None:
        """Return the key under which `runs` has this cell, if it was ever launched."""
        return next((key for key in (cell.request, migrate.former_request(cell.typed)) if key in self.runs), None)

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


def manifest_of(grid: Grid, runs: dict[str, Launched], quoted: list[Quoted] | None = None) -> Manifest:
    """Return the manifest of a grid. Unless `quoted` is given, the figures are read from the file that it names."""
    return Manifest(
        name=grid.name,
        overrides=grid.overrides,
        look=_part_of(grid.file, GridLook),
        quoted=grid.file.quoted_figures(grid.path.parent) if quoted is None else quoted,
        rows={title: _part_of(row, ShownRow) for title, row in grid.rows.items()},
        cells=[_part_of(cell, ShownCell) for cell in grid.cells],
        runs=runs,
    )


def _part_of(whole: msgspec.Struct, kind: type[T]) -> T:
    return kind(**{name: getattr(whole, name) for name in kind.__struct_fields__})


def manifest_path(out: str | Path, grid_name: str) -> Path:
    return Path(out).expanduser() / "grids" / f"{grid_name}.json"


def read_manifest(path: Path, grid_file: Path | None = None) -> Manifest:
    """Return a stored manifest. With `grid_file`, refuse the manifest of another file that has the same name."""

    def convert(fields: dict[str, Any]) -> Manifest:
        return msgspec.convert(migrate.upgraded_manifest(fields), Manifest)

    manifest = read_stored(path, FORMAT, convert)
    owner = path.resolve().parent / manifest.file if manifest.file else SHIPPED_DIR / f"{path.stem}.yaml"
    if grid_file and owner.exists() and grid_file.exists() and not owner.samefile(grid_file):
        raise UsageError(
            f"{path.parent.parent} already holds a grid called {path.stem}, from {owner.resolve()}; "
            "rename one of the two files, or use another --out"
        )
    return manifest


def earlier_runs(out: str, grid: Grid) -> dict[str, Launched]:
    """Return what earlier launches noted. A damaged manifest counts as absent, and is made anew."""
    with suppress(FileNotFoundError, NotADirectoryError, DamagedFile):
        return read_manifest(manifest_path(out, grid.name), grid.path).runs
    return {}


def update_manifest(out: str, grid: Grid, launched: dict[str, Launched]) -> None:
    path = manifest_path(out, grid.name)
    with holding(path.with_name(f".{path.stem}.lock"), say):
        earlier = {request: run for request, run in earlier_runs(out, grid).items() if request not in launched}
        manifest = manifest_of(grid, earlier | launched)
        if grid.path.parent != SHIPPED_DIR:
            manifest.file = os.path.relpath(grid.path.resolve(), path.resolve().parent)
        write_atomically(path, manifest.to_json())
