"""Gathers the records behind each cell of a table, and decides which of them may share a mean."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from harness import records
from harness.grids.definition import Cell, Grid
from harness.grids.freshness import Freshness
from harness.grids.manifest import Entry, Manifest, slot_of
from harness.records import Description, Record
from harness.terminal import listed


class Absence(StrEnum):
    MISSING = "missing"
    FAILED = "failed"
    DAMAGED = "damaged"
    STALE = "stale"


@dataclass
class Pool:
    """One row on one benchmark. Its runs differ in nothing but the seed and the class order."""

    runs: list[Record] = field(default_factory=list)
    absent: Counter[Absence] = field(default_factory=Counter)
    description: Description | None = None
    overruled: dict[str, Any] = field(default_factory=dict)
    profile: str = ""

    @property
    def caveat(self) -> str | None:
        """What the row's name alone would not tell."""
        parts = [self.description and self.description.caveat, self.overruled and f"run with {listed(self.overruled)}"]
        parts += ["edited code"] if any(run.identity.edits for run in self.runs) else []
        return ", ".join(str(part) for part in parts if part) or None

    def absences(self) -> str:
        several = len(self.runs) + self.absent.total() > 1
        return ", ".join(f"{count} {state}" if several else state for state, count in self.absent.items())

    def values(self, measure: str) -> list[Any]:
        """A run that learns all classes at once has no stages to average over."""
        if measure == "average_accuracy" and self.all_at_once:
            return [None] * len(self.runs)
        return [getattr(run.measured, measure) for run in self.runs]

    @property
    def all_at_once(self) -> bool:
        return any(run.description.all_at_once for run in self.runs)

    @property
    def is_bound(self) -> bool:
        return any(run.description.bound for run in self.runs)

    @property
    def problem(self) -> tuple[object, ...] | None:
        """Pools are ranked together only if this is equal."""
        return next(((run.identity.stream, tuple(run.identity.task_sizes)) for run in self.runs), None)

    def comparable_with(self, other: "Pool") -> bool:
        if self.runs and other.runs and (self.all_at_once or other.all_at_once):
            return self.runs[0].identity.stream == other.runs[0].identity.stream
        return self.problem == other.problem


@dataclass(frozen=True)
class Results:
    grid: Grid
    rows: list[str]
    columns: list[str]
    pools: dict[tuple[str, str], Pool]

    @property
    def runs(self) -> list[Record]:
        return [run for pool in self.pools.values() for run in pool.runs]

    @property
    def title(self) -> str:
        return self.grid.file.title or self.grid.name

    @property
    def finished(self) -> dict[tuple[str, str], Pool]:
        return {key: pool for key, pool in self.pools.items() if pool.runs}

    def group(self, row: str) -> str:
        return self.grid.rows[row].extras.group

    def row_title(self, row: str, column: str | None = None) -> str:
        """With its caveat, if that holds for the whole row or for this column."""
        pools = [self.pools[row, each] for each in ([column] if column else self.columns)]
        caveats = {pool.caveat for pool in pools if pool.description}
        return f"{row} ({caveat})" if len(caveats) == 1 and (caveat := caveats.pop()) else row


class _Found(NamedTuple):
    age: int
    cell: Cell
    record: Record
    method_code: str | None

    def conditions(self) -> dict[str, Any]:
        identity = self.record.identity
        code = self.method_code or identity.method_digest
        return msgspec.structs.asdict(replace(identity, seed=0, class_order=[], method_digest=code))

    def versions(self) -> dict[tuple, str]:
        """What its names for the weights and the data stood for when it was launched."""
        options, identity = self.cell.options, self.record.identity
        data = (options.bench, options.max_per_class, options.validation)
        return {(self.record.description.backbone,): identity.weights_digest, data: identity.data_digest}


def collect(grid: Grid, manifest: Manifest, out: Path) -> Results:
    by_definition = {entry.definition: age for age, entry in enumerate(manifest.entries)}
    by_slot = {entry.slot: age for age, entry in enumerate(manifest.entries)}
    freshness, found = Freshness(out), []
    pools = {
        (cell.row, cell.column): Pool(overruled=cell.overruled, profile=cell.options.profile) for cell in grid.cells
    }
    for cell in grid.cells:
        pool, age = (
            pools[cell.row, cell.column],
            by_definition.get(cell.definition, by_slot.get(slot_of(cell, grid.overrides))),
        )
        if age is None:
            pool.absent[Absence.MISSING] += 1
            continue
        entry = manifest.entries[age]
        record, pool.description = _record_of(entry, out), pool.description or entry.description
        if isinstance(record, Absence):
            pool.absent[record if entry.definition == cell.definition else Absence.MISSING] += 1
        elif current := freshness.current(entry, cell, record):
            pool.description = current.description
            found.append(_Found(age, cell, replace(record, description=current.description), current.method_code))
        else:
            pool.absent[Absence.STALE] += 1
    _fill(pools, found)
    rows, columns = (list(dict.fromkeys(key[axis] for key in pools)) for axis in (0, 1))
    return Results(grid, _by_group(rows, grid), columns, pools)


def _by_group(rows: list[str], grid: Grid) -> list[str]:
    """The rows of a named group stand together, where its first row is."""
    first: dict[str, int] = {}
    groups = [grid.rows[row].extras.group for row in rows]
    places = {
        row: first.setdefault(group, at) if group else at
        for at, (row, group) in enumerate(zip(rows, groups, strict=True))
    }
    return sorted(rows, key=places.__getitem__)


def _record_of(entry: Entry, out: Path) -> Record | Absence:
    """Or why there is none."""
    folder = out / entry.run
    if not (folder / records.RECORD).exists():
        return Absence.FAILED if (folder / records.FAILURE).exists() else Absence.MISSING
    try:
        record = records.read_record(folder)
    except records.DamagedFile:
        return Absence.DAMAGED
    return record if record.context.hash == entry.hash else Absence.STALE


def _fill(pools: dict[tuple[str, str], Pool], found: list[_Found]) -> None:
    """The latest launch sets the weights, the data and each pool's conditions. A shared run counts once."""
    by_age = sorted(found, key=lambda item: item.age)
    latest = {name: digest for item in by_age for name, digest in item.versions().items()}
    wanted = {(item.cell.row, item.cell.column): item.conditions() for item in by_age}
    counted = set()
    for item in found:
        key, record = (item.cell.row, item.cell.column), item.record
        if item.conditions() != wanted[key] or not item.versions().items() <= latest.items():
            pools[key].absent[Absence.STALE] += 1
        elif (key, record.context.hash) not in counted:
            counted.add((key, record.context.hash))
            pools[key].runs.append(record)
