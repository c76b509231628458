"""Gathers the records behind each cell of a table, and decides which of them may share a mean."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from harness import records
from harness.grids.definition import Cell, Grid
from harness.grids.fingerprint import Fingerprints
from harness.grids.manifest import Entry, Manifest, slot_of
from harness.records import Description, Record


@dataclass
class Pool:
    """One row on one benchmark. Its runs differ in nothing but the seed and the class order."""

    runs: list[Record] = field(default_factory=list)
    absent: Counter[str] = field(default_factory=Counter)
    """How many runs are missing, failed or stale."""
    description: Description | None = None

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
        description = [self.pools[row, each].description for each in ([column] if column else self.columns)]
        caveats = {label.caveat for label in description if label}
        return f"{row} ({caveat})" if len(caveats) == 1 and (caveat := caveats.pop()) else row


def conditions(record: Record) -> dict[str, Any]:
    return msgspec.structs.asdict(replace(record.identity, seed=0, class_order=[]))


class _Found(NamedTuple):
    age: int
    cell: Cell
    record: Record

    def versions(self) -> dict[tuple, str]:
        """What its names for the weights and the data stood for when it was launched."""
        options, identity = self.cell.options, self.record.identity
        data = (options.bench, options.max_per_class, options.validation)
        return {(self.record.description.backbone,): identity.weights_digest, data: identity.data_digest}


def collect(grid: Grid, manifest: Manifest, out: Path) -> Results:
    by_definition = {entry.definition: (age, entry) for age, entry in enumerate(manifest.entries)}
    by_slot = {entry.slot: entry for entry in manifest.entries}
    fingerprints, found = Fingerprints(), []
    pools = {(cell.row, cell.column): Pool() for cell in grid.cells}
    for cell in grid.cells:
        pool = pools[cell.row, cell.column]
        if cell.definition not in by_definition:
            earlier = by_slot.get(slot_of(cell, grid.overrides))
            pool.absent["stale" if earlier and (out / earlier.run / records.RECORD).exists() else "missing"] += 1
            continue
        age, entry = by_definition[cell.definition]
        pool.description, record = entry.description, _record_of(entry, out)
        if isinstance(record, str):
            pool.absent[record] += 1
        elif fingerprints.of(cell.options, entry.sources) in (None, entry.code):
            found.append(_Found(age, cell, record))
        else:
            pool.absent["stale"] += 1
    _fill(pools, found)
    rows, columns = (list(dict.fromkeys(key[axis] for key in pools)) for axis in (0, 1))
    return Results(grid, rows, columns, pools)


def _record_of(entry: Entry, out: Path) -> Record | str:
    """Or why there is none."""
    folder = out / entry.run
    if not (folder / records.RECORD).exists():
        return "failed" if (folder / records.FAILURE).exists() else "missing"
    try:
        record = records.read_record(folder)
    except records.DamagedFile:
        return "damaged"
    return replace(record, description=entry.description) if record.context.hash == entry.hash else "stale"


def _fill(pools: dict[tuple[str, str], Pool], found: list[_Found]) -> None:
    """The latest launch sets the weights, the data and each pool's conditions. A shared run counts once."""
    by_age = sorted(found, key=lambda item: item.age)
    latest = {name: digest for item in by_age for name, digest in item.versions().items()}
    wanted = {(item.cell.row, item.cell.column): conditions(item.record) for item in by_age}
    counted = set()
    for item in found:
        key, record = (item.cell.row, item.cell.column), item.record
        if conditions(record) != wanted[key] or not item.versions().items() <= latest.items():
            pools[key].absent["stale"] += 1
        elif (key, record.context.hash) not in counted:
            counted.add((key, record.context.hash))
            pools[key].runs.append(record)
