"""Makes a pack's manifest anew from its grid, so that no label in it has to be taken on trust."""

from collections.abc import Iterator
from dataclasses import replace as replace_fields
from pathlib import Path

from msgspec.structs import asdict, replace

from harness.reports.packs.archive import GRID, Pack
from harness.sweep.definition import Grid, expand, read_columns
from harness.sweep.file import GridFile, Overrides, read_grid_file
from harness.sweep.manifest import Launched, Manifest, manifest_of
from harness.sweep.quoted_rows import Quoted


def expand_without_files(name: str, file: GridFile, overrides: Overrides, titles: list[str]) -> Grid:
    """Return a grid whose files are elsewhere. `titles` stand in for those that only a benchmark file could give."""
    path = Path(GRID)
    columns = read_columns(path, file, overrides, open_files=False)
    for position, column in enumerate(columns[: len(titles)]):
        if column.titled_by_file:
            columns[position] = replace_fields(column, title=titles[position])
    grid = expand(path, file, overrides, columns)
    # A tuned row's recipes were part of its request, so here the cell's name has to tell requests apart.
    return replace_fields(grid, name=name, cells=[replace(cell, request=cell.name) for cell in grid.cells])


def manifest_by_names(grid: Grid, runs: dict[str, Launched], quoted: list[Quoted]) -> Manifest:
    names = {cell.name for cell in grid.cells}
    return manifest_of(grid, {name: run for name, run in runs.items() if name in names}, quoted)


def rebuilt(pack: Pack) -> tuple[Grid, Manifest]:
    """Return the pack's grid, and a manifest that takes from the packed one only its flags and each cell's run."""
    stored = pack.manifest
    titles = list(dict.fromkeys(cell.column for cell in stored.cells))
    grid = expand_without_files(stored.name, read_grid_file(pack.folder / GRID), stored.overrides, titles)
    runs = {cell.name: stored.runs[cell.request] for cell in stored.cells if cell.request in stored.runs}
    return grid, manifest_by_names(grid, runs, stored.quoted)


def manifest_problems(stored: Manifest, expected: Manifest) -> Iterator[str]:
    """Yield each way in which the packed manifest says something else than the packed grid."""
    for key, value in asdict(stored.look).items():
        if value != getattr(expected.look, key):
            yield f"the manifest's `{key}` is not that of the grid"
    for row in stored.rows | expected.rows:
        if stored.rows.get(row) != expected.rows.get(row):
            yield f"{row}: the manifest and the grid do not have this row alike"
    names = {cell.name for cell in expected.cells}
    for cell in stored.cells:
        if cell.name not in names:
            yield f"{cell.name}: the manifest has this cell, and the grid does not"
