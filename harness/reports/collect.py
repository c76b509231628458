"""Gathers the records behind each cell of a table, and decides which of them may share a mean."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from harness import records
from harness.grids.definition import Cell, Grid
from harness.grids.fingerprint import Fingerprints
from harness.grids.manifest import Manifest, slot_of
from harness.records import Labels, Record


@dataclass
class Pool:
    """One row on one benchmark. Its runs differ in nothing but the seed and the class order."""

    runs: list[Record] = field(default_factory=list)
    absent: Counter[str] = field(default_factory=Counter)
    """How many runs are missing, failed or stale."""
    labels: Labels | None = None

    def values(self, measure: str) -> list[float]:
        return [getattr(run.measured, measure) for run in self.runs]

    @property
    def problem(self) -> tuple[str, tuple[int, ...]] | None:
        """Pools can be compared only if this is equal."""
        return (self.runs[0].identity.data_digest, tuple(self.runs[0].identity.task_sizes)) if self.runs else None


@dataclass(frozen=True)
class Results:
    grid: Grid
    rows: list[str]
    columns: list[str]
    pools: dict[tuple[str, str], Pool]

    @property
    def runs(self) -> list[Record]:
        return [run for pool in self.pools.values() for run in pool.runs]

    def row_title(self, row: str, column: str | None = None) -> str:
        """With the method's caveat, if it holds for the whole row or for this column."""
        labels = [self.pools[row, each].labels for each in ([column] if column else self.columns)]
        caveats = {label.caveat for label in labels if label}
        return f"{row} ({caveat})" if len(caveats) == 1 and (caveat := caveats.pop()) else row


def conditions(record: Record) -> dict[str, Any]:
    return msgspec.structs.asdict(replace(record.identity, seed=0, class_order=[]))


def collect(grid: Grid, manifest: Manifest, out: Path) -> Results:
    by_definition = {entry.definition: (age, entry) for age, entry in enumerate(manifest.entries)}
    by_slot = {entry.slot: entry for entry in manifest.entries}
    fingerprints = Fingerprints()
    pools = {(cell.row, cell.column): Pool() for cell in grid.cells}
    found: dict[tuple[str, str], list[tuple[int, Record]]] = {key: [] for key in pools}

    def look_up(cell: Cell) -> str | None:
        """Returns why the cell has no usable record."""
        if cell.definition not in by_definition:
            earlier = by_slot.get(slot_of(cell, grid.overrides))
            return "stale" if earlier and (out / earlier.run / records.RECORD).exists() else "missing"
        age, entry = by_definition[cell.definition]
        folder = out / entry.run
        pools[cell.row, cell.column].labels = entry.labels
        if not (folder / records.RECORD).exists():
            return "failed" if (folder / records.FAILURE).exists() else "missing"
        try:
            record = replace(records.read_record(folder), labels=entry.labels)
        except records.DamagedFile:
            return "damaged"
        if record.context.hash != entry.hash or fingerprints.of(cell.options, entry.sources) not in (None, entry.code):
            return "stale"
        found[cell.row, cell.column].append((age, record))
        return None

    for cell in grid.cells:
        if reason := look_up(cell):
            pools[cell.row, cell.column].absent[reason] += 1
    for key, candidates in found.items():
        if candidates:
            _fill(pools[key], candidates)
    rows, columns = (list(dict.fromkeys(key[axis] for key in pools)) for axis in (0, 1))
    return Results(grid, rows, columns, pools)


def _fill(pool: Pool, candidates: list[tuple[int, Record]]) -> None:
    """The latest launch sets the conditions. A run that several cells share counts once."""
    newest = max(candidates, key=lambda candidate: candidate[0])[1]
    wanted, pool.labels = conditions(newest), newest.labels
    matching = [record for _, record in candidates if conditions(record) == wanted]
    pool.runs = list({record.context.hash: record for record in matching}.values())
    if len(matching) < len(candidates):
        pool.absent["stale"] += len(candidates) - len(matching)
