"""A grid's results: one data frame with a line for each run, and the runs of each row on each benchmark."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import pandas

from benchmarks.findings import Finding
from harness.records import Record
from harness.spec.identity import BETWEEN_PAIRED_ROWS, BETWEEN_RANKED_ROWS, Difference, compared_values, differences
from harness.sweep.definition import ShownCell
from harness.sweep.manifest import Manifest
from harness.sweep.presentation import GridLook
from harness.terminal import listed

Key = tuple[str, str]
"""A row and a column."""


class Absence(StrEnum):
    MISSING = "missing"
    FAILED = "failed"
    DAMAGED = "damaged"
    STALE = "stale"


@dataclass(eq=False)
class Pool:
    """The runs of one row on one benchmark. They differ in nothing but the seed and the order."""

    asked: ShownCell
    """The first of its cells."""
    frame: pandas.DataFrame
    """The data frame of the whole grid."""
    runs: list[Record] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """The line of each run in `frame`."""
    absent: Counter[Absence] = field(default_factory=Counter)

    def values(self, name: str) -> list[Any]:
        """Return each run's value in one column of the frame."""
        if name == "average_accuracy" and self.all_at_once:
            return [None] * len(self.runs)  # there are no stages to average over
        return [self.frame.at[line, name] for line in self.lines]

    def part(self, positions: Sequence[int]) -> "Pool":
        return replace(self, runs=[self.runs[at] for at in positions], lines=[self.lines[at] for at in positions])

    @property
    def caveat(self) -> str | None:
        """Return what the row's name alone would not tell."""
        parts = [self.runs[0].description.caveat] if self.runs else []
        if self.asked.overruled:
            parts.append(f"run with {listed(self.asked.overruled)}")
        if self.runs:
            parts.append(self.runs[0].identity.domain_labels)
            parts.append("edited code" if self.runs[0].identity.edits else None)
        return ", ".join(filter(None, parts)) or None

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys(finding for run in self.runs for finding in run.findings))

    def absences(self) -> str:
        several = len(self.runs) + self.absent.total() > 1
        return ", ".join(f"{count} {state}" if several else state for state, count in self.absent.items())

    @property
    def all_at_once(self) -> bool:
        return any(run.description.all_at_once for run in self.runs)

    @property
    def is_bound(self) -> bool:
        return any(run.description.bound for run in self.runs)

    @property
    def domains(self) -> list[str]:
        return self.runs[0].identity.domains if self.runs else []

    @property
    def orders(self) -> set[tuple[object, ...]]:
        return {run.identity.order for run in self.runs}

    @property
    def has_matrix(self) -> bool:
        """Return whether its test images belong to tasks, which those of a fixed test set do not."""
        return any(value is not None for matrix in self.values("accuracy_matrix") for value in matrix[-1])

    @property
    def league(self) -> str:
        """Return a text that is equal for pools which may be ranked against each other."""
        shared = compared_values(self.runs[0].identity, BETWEEN_RANKED_ROWS)
        return repr([sorted(shared.items()), sorted(self.orders)])

    def unlike(self, other: "Pool") -> list[Difference]:
        """Return what forbids taking differences between two finished pools."""
        ours, theirs = self.runs[0].identity, other.runs[0].identity
        allowed: Collection[str] = BETWEEN_PAIRED_ROWS
        if (self.all_at_once or other.all_at_once) and ours.seen[-1] == theirs.seen[-1]:
            allowed = {*allowed, "task_sizes"}
        return differences(ours, theirs, allowed)


@dataclass(frozen=True, eq=False)
class Results:
    manifest: Manifest
    rows: list[str]
    columns: list[str]
    pools: dict[Key, Pool]
    frame: pandas.DataFrame
    """A line for each run of each pool. Every table takes its numbers from here, and `load_records` returns it."""
    filled: dict[str, Record]
    """The run that fills each cell, by the cell's name."""
    warnings: list[str]
    """These are for whoever makes the report, and not for its readers."""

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
    def finished(self) -> dict[Key, Pool]:
        return {key: pool for key, pool in self.pools.items() if pool.runs}

    def where(self, wanted: Callable[[Pool], object]) -> "Results":
        """Return the results of the columns in which a finished pool is wanted."""
        return self.of_columns([column for column in self.columns if any(map(wanted, self.staged(column)))])

    def of_columns(self, columns: list[str]) -> "Results":
        return replace(
            self, columns=columns, pools={key: pool for key, pool in self.pools.items() if key[1] in columns}
        )

    def staged(self, column: str) -> list[Pool]:
        """Return a column's finished pools, without those that learn all at once if there are others."""
        pools = [pool for (_, its_column), pool in self.finished.items() if its_column == column]
        return [pool for pool in pools if not pool.all_at_once] or pools

    def group(self, row: str) -> str:
        return self.manifest.rows[row].group

    def row_title(self, row: str, column: str | None = None) -> str:
        """Return a row's name with its swept values, and the caveat that holds for all of it or for this column."""
        name, suffix = self.manifest.rows[row].name, self.row_suffix(row, column)
        if name.endswith(")") and suffix.startswith(" ("):
            return f"{name[:-1]}, {suffix[2:]}"
        return name + suffix

    def row_suffix(self, row: str, column: str | None = None) -> str:
        shown, value, details = self.manifest.rows[row], "", []
        if len(shown.swept) == 1 and _is_symbol(shown.name):
            value = f" = {next(iter(shown.swept.values()))}"
        elif shown.swept:
            details.append(row.removeprefix(f"{shown.name} (").removesuffix(")"))
        pools = [self.pools[row, each] for each in ([column] if column else self.columns)]
        caveats = {pool.caveat for pool in pools if pool.runs}
        if len(caveats) == 1 and (caveat := caveats.pop()):
            details.append(caveat)
        return f"{value} ({', '.join(details)})" if details else value


def _is_symbol(name: str) -> bool:
    """Return whether a name is a Greek letter or one formula, and so stands for the setting that its row sweeps."""
    return bool(re.fullmatch(r"[Α-ω]|\$[^$]+\$", name))
