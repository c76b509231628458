"""Finds the run that stands for each cell of a grid, as the grid and the files behind it are now."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import msgspec

from harness import records
from harness.errors import UsageError
from harness.reports.collect import Results, collect, differences
from harness.spec.receipts import Receipt, receipts_in, source_digest, their_files
from harness.sweep.definition import Cell, load_grid
from harness.sweep.file import Overrides, grid_path
from harness.sweep.manifest import Manifest, manifest_of, manifest_path, read_manifest

_MACHINE = {"device", "precision"}
_MOST_DIFFERENCES = 2
_UNCHECKED = (
    "The harness is not the one that launched these runs, or a file that they came from is not here. "
    "Given again as it was, `harness tune` or `harness grid` checks that they still stand, and trains none that do."
)


def gather(reference: str, overrides: Overrides, out: str) -> Results:
    """The grid as it was launched with these overrides, or else as it was last launched, with these on top."""
    grid_file, folder = grid_path(reference), Path(out).expanduser()
    path = manifest_path(out, grid_file.stem)
    stored = read_manifest(path, grid_file) if path.is_file() else Manifest()
    if stored.cells and not (grid_file.exists() or overrides):
        results = collect(stored, folder)
        return replace(results, warnings=[*results.warnings, _UNCHECKED])
    grid, launched = load_grid(reference, overrides or stored.overrides), {r.definition for r in stored.receipts}
    if overrides and not any(cell.definition in launched for cell in grid.cells):
        grid = load_grid(reference, stored.overrides.under(overrides))
    choice = _Choice(grid.cells, stored.receipts, folder)
    if not (choice.receipts or path.is_file()):
        raise UsageError(f"{reference} has not been run into {out}; run `harness grid` first, or give its --out")
    results = collect(manifest_of(grid, choice.receipts), folder)
    return replace(results, warnings=[*results.warnings, *choice.warnings])


def finished_runs(out: Path) -> Iterator[records.Record]:
    """Each record that can be read, with its folder's present name."""
    for path in sorted(out.glob(f"*/{records.RECORD}")):
        with suppress(UsageError):
            run = records.read_record(path.parent)
            run.context.run = path.parent.name
            yield run


class _Choice:
    """A receipt for each cell: the manifest's, or else one that came with a run's folder, such as a colleague's."""

    def __init__(self, cells: list[Cell], launched: list[Receipt], out: Path) -> None:
        self._out, self._theirs = out, dict[tuple, str | None]()
        self._left: dict[str, list[Receipt]] = {}
        for receipt in receipts_in(out, {cell.definition for cell in cells}):
            self._left.setdefault(receipt.definition, []).append(receipt)
        self.warnings: dict[str, None] = {}
        ages = {key: age for age, receipt in enumerate(launched) for key in (receipt.slot, receipt.definition)}
        chosen = []
        for cell in cells:
            age = ages.get(cell.definition, ages.get(cell.slot, -1))
            own = launched[age] if age >= 0 else None
            if found := self._choose(cell, own):
                age = age if own and own.hash == found.hash else -1
                chosen.append((age, msgspec.structs.replace(found, slot=cell.slot)))
        self.receipts = [receipt for _, receipt in sorted(chosen, key=lambda pair: pair[0])]

    def _choose(self, cell: Cell, own: Receipt | None) -> Receipt | None:
        expected = own if own and self._holds(own, cell) else None
        if expected and self._has(expected, records.RECORD):
            return self._checked(expected, cell)
        others = [r for r in self._left.get(cell.definition, []) if self._has(r, records.RECORD)]
        others = [r for r in others if self._holds(r, cell)]
        if expected:
            others = [r for r in others if r.hash == expected.hash] or [r for r in others if self._may_do(r, expected)]
        if len({other.hash for other in others}) == 1:
            return self._checked(others[0], cell)
        if others:
            names = " and ".join(other.run for other in others)
            self.warnings[f"{cell.name} could be any of {names}; `harness grid` chooses."] = None
        if expected:
            return self._among_records(expected, cell)
        return own and msgspec.structs.replace(own, definition="")

    @cached_property
    def _finished(self) -> list[records.Record]:
        return list(finished_runs(self._out))

    def _has(self, receipt: Receipt, file: str) -> bool:
        return (self._out / receipt.run / file).exists()

    def _files_now(self, receipt: Receipt, cell: Cell) -> str | None:
        key = (cell.row, cell.column, *receipt.files)
        if key not in self._theirs:
            self._theirs[key] = their_files(cell.options, receipt.files)
        return self._theirs[key]

    def _holds(self, receipt: Receipt, cell: Cell) -> bool:
        """As far as can be told. What cannot be told is warned of."""
        then, now = receipt.their_files, self._files_now(receipt, cell)
        return receipt.definition == cell.definition and (then == now or None in (then, now))

    def _checked(self, receipt: Receipt, cell: Cell) -> Receipt:
        if (receipt.our_files, receipt.their_files) != (source_digest()[:16], self._files_now(receipt, cell)):
            self.warnings[_UNCHECKED] = None
        return receipt

    def _may_do(self, other: Receipt, expected: Receipt) -> bool:
        """The same run, but for the machine. It does not hide a failure here."""
        if self._has(expected, records.FAILURE) or not (other.identity and expected.identity):
            return False
        return differences(other.identity.deciding, expected.identity.deciding).keys() <= _MACHINE

    def _among_records(self, expected: Receipt, cell: Cell) -> Receipt:
        """The run under another folder's name, or else a warning that names the nearest one."""
        if same := next((run.context for run in self._finished if run.context.hash == expected.hash), None):
            return self._checked(msgspec.structs.replace(expected, run=same.run), cell)
        if not (wanted := expected.identity):
            return expected
        runs = [r for r in self._finished if (r.identity.method, r.identity.seed) == (wanted.method, wanted.seed)]
        near = [(differences(run.identity.deciding, wanted.deciding), run.context) for run in runs]
        fields, nearest = min(near, key=lambda pair: len(pair[0]), default=({}, None))
        if nearest and 0 < len(fields) <= _MOST_DIFFERENCES and "class_order" not in fields:
            self.warnings[f"{cell.name} has no run; {nearest.run} differs in {' and '.join(fields.values())}."] = None
        return expected
