"""Finds the run that stands for each cell of a grid, as the grid and the files behind it are now."""

from functools import cache
from pathlib import Path

from harness.errors import UsageError
from harness.reports.collect import collect
from harness.reports.results import Results
from harness.spec.seal import source_digest
from harness.sweep.definition import Cell, Grid, load_grid
from harness.sweep.file import Overrides, grid_path
from harness.sweep.manifest import POOLED, Launched, Manifest, manifest_of, manifest_path, read_manifest
from harness.sweep.users_files import users_data_digest, users_files_digest

_UNCHECKED = (
    "The harness is not the one that launched these runs, or a file that they came from is not here. "
    "Given again as it was, `harness tune` or `harness grid` checks that they still stand, and trains none that do."
)


def gather(reference: str, overrides: Overrides, out: str) -> Results:
    """Return the results of the launch with these overrides, or else of the last launch with these on top."""
    folder = Path(out).expanduser()
    if reference.endswith(POOLED) and not overrides and manifest_path(out, reference).is_file():
        return collect(read_manifest(manifest_path(out, reference)), folder)
    grid_file = grid_path(reference)
    path = manifest_path(out, grid_file.stem)
    if not path.is_file():
        load_grid(reference, overrides)  # a mistake in the file is the more useful message
        raise UsageError(
            f"{reference} has not been run into {out}; run `harness grid` or `harness tune` first, or give its --out. "
            "That trains no run which is already there"
        )
    stored = read_manifest(path, grid_file)
    # A folder of recipes may have been named from another working folder.
    is_here = grid_file.exists() and Path(stored.overrides.recipe_folder or "").expanduser().exists()
    if stored.cells and not (is_here or overrides):
        results = collect(stored, folder)
        results.warnings.append(_UNCHECKED)
        return results
    grid = _launch_with(overrides, reference, stored) if overrides else load_grid(reference, stored.overrides)
    return _as_it_is_now(grid, stored, folder)


def _launch_with(overrides: Overrides, reference: str, stored: Manifest) -> Grid:
    """Return the grid with these flags alone, or with them on top of the last launch's if more of that was launched."""
    grid = load_grid(reference, overrides)
    if all(map(stored.key_of, grid.cells)):
        return grid
    on_top = load_grid(reference, stored.overrides.under(overrides))
    if all(map(stored.key_of, on_top.cells)) or not any(map(stored.key_of, grid.cells)):
        grid = on_top
    if stored.cells and not any(map(stored.key_of, grid.cells)):
        raise UsageError(
            f"{reference}, as it is now, was never launched with {overrides.describe()}; "
            "give `harness grid` those flags first. Without flags, the last launch is reported"
        )
    return grid


def _as_it_is_now(grid: Grid, stored: Manifest, out: Path) -> Results:
    former_requests = {cell.name: cell.request for cell in stored.cells}
    edits, keys, outdated = _Edits(), {}, set()
    for cell in grid.cells:
        key = stored.key_of(cell)
        if key is None or edits.affect(cell, stored.runs[key]):
            outdated.add(cell.request)
        # A cell whose options have changed had a run under its former ones, and is called stale for it.
        keys[cell.request] = key or former_requests.get(cell.name)
    age = {key: position for position, key in enumerate(stored.runs)}
    launched = sorted((age[key], request, stored.runs[key]) for request, key in keys.items() if key in age)
    results = collect(manifest_of(grid, {request: run for _, request, run in launched}), out, outdated)
    if edits.unchecked.intersection(results.filled):
        results.warnings.append(_UNCHECKED)
    return results


class _Edits:
    """Compares the files behind each cell with those that were there at its launch."""

    def __init__(self) -> None:
        self._data_digest = cache(users_data_digest)
        self._files_digests: dict[tuple[str, ...], str | None] = {}
        self.unchecked: set[str] = set()
        """The names of the cells for which that cannot be told."""

    def affect(self, cell: Cell, launched: Launched) -> bool:
        key = (cell.row, cell.column, *launched.method_files)
        if key not in self._files_digests:
            self._files_digests[key] = users_files_digest(cell.options, launched.method_files)
        files = (launched.users_files, self._files_digests[key])
        data = (launched.users_data, self._data_digest(cell.options.bench))
        if any(then and now and then != now for then, now in (files, data)):
            return True
        if launched.harness != source_digest()[:16] or files[0] != files[1] or data[0] != data[1]:
            self.unchecked.add(cell.name)
        return False
