"""Gathers the records behind each cell of a table, and decides which of them may share a mean."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from harness import records
from harness.engine.predictions import Predictions
from harness.records import Description, Identity, Record, Standing
from harness.spec.receipts import Receipt
from harness.sweep.definition import Place
from harness.sweep.manifest import Manifest
from harness.sweep.presentation import GridLook
from harness.terminal import listed


class Absence(StrEnum):
    MISSING = "missing"
    FAILED = "failed"
    DAMAGED = "damaged"
    STALE = "stale"


@dataclass
class Pool:
    """One row on one benchmark. Its runs differ in nothing but the seed and the order."""

    runs: list[Record] = field(default_factory=list)
    absent: Counter[Absence] = field(default_factory=Counter)
    description: Description | None = None
    overruled: dict[str, Any] = field(default_factory=dict)
    profile: str = ""
    weights: str = ""
    """Their digest as it is stated now."""

    @property
    def caveat(self) -> str | None:
        """What the row's name alone would not tell."""
        parts = [self.description and self.description.caveat, self.overruled and f"run with {listed(self.overruled)}"]
        parts += [self.description and self.description.scenario.domain_labels]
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
    def was_cached(self) -> bool:
        return any(self.values("cached_features"))

    @property
    def is_bound(self) -> bool:
        return any(run.description.bound for run in self.runs)

    @property
    def domains(self) -> list[str]:
        return self.runs[0].identity.domains if self.runs else []

    @property
    def has_matrix(self) -> bool:
        """A fixed test set belongs to no task."""
        return any(value is not None for matrix in self.values("accuracy_matrix") for value in matrix[-1])

    @property
    def problem(self) -> tuple[object, ...] | None:
        """Pools are compared only if this is equal. How domains are labelled is the method's affair."""
        return next(((run.identity.stream, *_tasks(run.identity)) for run in self.runs), None)

    def comparable_with(self, other: "Pool") -> bool:
        if self.runs and other.runs and (self.all_at_once or other.all_at_once):
            return self.runs[0].identity.stream == other.runs[0].identity.stream
        return self.problem == other.problem


@dataclass(frozen=True)
class Results:
    manifest: Manifest
    rows: list[str]
    columns: list[str]
    pools: dict[tuple[str, str], Pool]
    warnings: list[str]
    """For whoever makes the report, and not for its readers."""
    out: Path

    @property
    def look(self) -> GridLook:
        return self.manifest.look

    @property
    def formulas(self) -> list[str]:
        return self.look.formulas(self.manifest.rows.values(), self.columns)

    @property
    def runs(self) -> list[Record]:
        return [run for pool in self.pools.values() for run in pool.runs]

    @property
    def title(self) -> str:
        return self.look.title or self.manifest.name

    @property
    def finished(self) -> dict[tuple[str, str], Pool]:
        return {key: pool for key, pool in self.pools.items() if pool.runs}

    def where(self, wanted: Callable[[Pool], object]) -> "Results":
        """The columns in which a finished pool is wanted."""
        columns = [c for c in self.columns if any(wanted(pool) for pool in self.staged(c))]
        pools = {key: pool for key, pool in self.pools.items() if key[1] in columns}
        return Results(self.manifest, self.rows, columns, pools, self.warnings, self.out)

    def staged(self, column: str) -> list[Pool]:
        """Its finished pools, without those that learn all at once if there are others."""
        pools = [pool for (_, its_column), pool in self.finished.items() if its_column == column]
        return [pool for pool in pools if not pool.all_at_once] or pools

    def predictions(self, run: Record) -> Predictions | None:
        folder = next(receipt.run for receipt in self.manifest.receipts if receipt.hash == run.context.hash)
        return _predictions(self.out / folder, run.context.predictions) if run.context.predictions else None

    def group(self, row: str) -> str:
        return self.manifest.rows[row].group

    def row_title(self, row: str, column: str | None = None) -> str:
        """With its caveat, if that holds for the whole row or for this column."""
        pools = [self.pools[row, each] for each in ([column] if column else self.columns)]
        caveats = {pool.caveat for pool in pools if pool.description}
        return f"{row} ({caveat})" if len(caveats) == 1 and (caveat := caveats.pop()) else row


@lru_cache(64)
def _predictions(folder: Path, digest: str) -> Predictions | None:
    with suppress(records.DamagedFile):
        if (found := Predictions.read(folder)).digest == digest:
            return found
    return None


class _Found(NamedTuple):
    age: int
    cell: Place
    record: Record
    receipt: Receipt
    weights: str

    @property
    def identity(self) -> Identity:
        """As it is stated now, since the record may be under a former name."""
        stored = self.record.identity
        stored = replace(
            stored, method_digest=self.receipt.method_code or stored.method_digest, weights_digest=self.weights
        )
        return (self.receipt.identity or stored).deciding

    def conditions(self) -> Identity:
        return replace(self.identity, seed=0, class_order=[], domains=[], task_sizes=_tasks(self.identity))

    def versions(self) -> dict[tuple[str, str], str]:
        """What its names for the weights and the data stood for when it was launched."""
        identity, backbone = self.identity, self.record.description.backbone
        return {("weights", backbone): identity.weights_digest, ("data", self.cell.data): identity.data_digest}


def collect(manifest: Manifest, out: Path) -> Results:
    """It reads nothing but the records under `out` that the manifest names."""
    ages = {key: age for age, receipt in enumerate(manifest.receipts) for key in (receipt.slot, receipt.definition)}
    pools = {(c.row, c.column): Pool(overruled=c.overruled, profile=c.profile) for c in manifest.cells}
    renamed = {old: r.identity.weights_digest for r in manifest.receipts for old in r.former_weights if r.identity}
    found = []
    for cell in manifest.cells:
        pool, age = pools[cell.row, cell.column], ages.get(cell.definition, ages.get(cell.slot))
        if age is None:
            pool.absent[Absence.MISSING] += 1
            continue
        receipt = manifest.receipts[age]
        record, pool.description = _record_of(receipt, out), pool.description or receipt.description
        if receipt.definition != cell.definition:
            pool.absent[Absence.MISSING if isinstance(record, Absence) else Absence.STALE] += 1
        elif isinstance(record, Absence):
            pool.absent[record] += 1
        else:
            pool.description = receipt.description
            if not (pool.description.standing or record.identity.settings):  # as release 0.1 wrote it
                pool.description = replace(pool.description, standing=Standing.NO_SETTINGS)
            weights = renamed.get(record.identity.weights_digest, record.identity.weights_digest)
            found.append(_Found(age, cell, replace(record, description=pool.description), receipt, weights))
    rows, columns = (list(dict.fromkeys(key[axis] for key in pools)) for axis in (0, 1))
    return Results(manifest, _by_group(rows, manifest), columns, pools, _fill(pools, found), out)


def _tasks(identity: Identity) -> list[int]:
    """Their sizes, in classes or in domains. The labels of a domain vary with the order, where one lacks a class."""
    return [1] * len(identity.task_sizes) if identity.domains else identity.task_sizes


def differences(one: Identity, other: Identity) -> dict[str, str]:
    """The fields and settings in which they differ, in words, with the values where these are short."""
    ours, theirs = (msgspec.structs.asdict(replace(each, settings={})) | each.settings for each in (one, other))
    pairs = {name: (ours.get(name), theirs.get(name)) for name in ours | theirs if ours.get(name) != theirs.get(name)}
    return {name: f"{name} ({a}, not {b})" if len(f"{a}{b}") < 40 else name for name, (a, b) in pairs.items()}


def _by_group(rows: list[str], manifest: Manifest) -> list[str]:
    """The rows of a named group stand together, where its first row is."""
    groups = [manifest.rows[row].group for row in rows]
    places = {row: groups.index(groups[at]) if groups[at] else at for at, row in enumerate(rows)}
    return sorted(rows, key=places.__getitem__)


def _record_of(receipt: Receipt, out: Path) -> Record | Absence:
    """Or why there is none."""
    folder = out / receipt.run
    if not (folder / records.RECORD).exists():
        return Absence.FAILED if (folder / records.FAILURE).exists() else Absence.MISSING
    try:
        record = records.read_record(folder)
    except records.DamagedFile:
        return Absence.DAMAGED
    return record if record.context.hash == receipt.hash else Absence.STALE


def _fill(pools: dict[tuple[str, str], Pool], found: list[_Found]) -> list[str]:
    """The latest launch sets the weights, the data and each pool's conditions. Returns why runs were left out."""
    by_age = sorted(found, key=lambda item: item.age)
    latest = {name: digest for item in by_age for name, digest in item.versions().items()}
    wanted = {(item.cell.row, item.cell.column): item.conditions() for item in by_age}
    counted, warnings = set(), []
    for item in found:
        key, record = (item.cell.row, item.cell.column), item.record
        unlike = list(differences(item.conditions(), wanted[key]).values())
        if unlike := unlike or [f"its {name[0]}" for name, digest in item.versions().items() if latest[name] != digest]:
            pools[key].absent[Absence.STALE] += 1
            warnings.append(f"{record.context.run} is left out; it differs from later runs in {' and '.join(unlike)}.")
        elif (key, record.context.hash) not in counted:
            counted.add((key, record.context.hash))
            pools[key].runs.append(record)
            pools[key].weights = item.identity.weights_digest
    return warnings
