"""The trials of one row on one benchmark."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from benchmarks.files import digest_of
from benchmarks.spec import spelling
from harness.errors import Problems, UsageError
from harness.records import Record
from harness.spec.job import Job
from harness.spec.matching import choose
from harness.spec.plan import Plan, Planner
from harness.spec.recipes import Values
from harness.spec.search import Space
from harness.spec.settings import build_settings, every_epoch_setting
from harness.sweep.definition import Cell, Grid
from harness.sweep.file import Budget
from harness.sweep.survey import plan_cell
from harness.sweep.tuning.sampling import choices_of_axes, draws
from methods import Settings
from methods.core.settings import deciding_values


@dataclass
class Trial:
    number: int
    settings: Settings
    cell: Cell
    job: Job | None = None
    """It is set once the trial has finished or diverged."""
    record: Record | None = None
    """It is set once the trial has finished."""

    @property
    def accuracy(self) -> float | None:
        """Return Ā on the validation images."""
        return self.record.value("average_accuracy") if self.record else None

    @property
    def seconds(self) -> float:
        return self.record.measured.seconds if self.record else 0


@dataclass(frozen=True)
class Search:
    row: str
    column: str
    plan: Plan
    """The plan of the row with its own settings, which are the first trial."""
    searched: list[str]
    trials: list[Trial]
    stated: Space
    """The space as the grid gives it, by which a later edit of it is seen."""

    @property
    def winner(self) -> Trial:
        """Return the best trial. A tie goes to the earlier one."""
        return max(self.trials, key=lambda trial: -1 if trial.accuracy is None else trial.accuracy)

    def values(self, trial: Trial) -> dict[str, Any]:
        return {name: getattr(trial.settings, name) for name in self.searched}


def searches_of(
    grid: Grid, cells: list[Cell], budget: Budget, planner: Planner, finished: Iterable[Record] = ()
) -> list[Search]:
    """Return a search for each row and benchmark, on the grid's first order and first seed."""
    problems, searches = Problems(), {}
    tried = {_key(run.identity.method, run.identity.settings) for run in finished if run.identity.scored_on != "test"}
    for cell in cells:
        if (cell.row, cell.column) not in searches and grid.rows[cell.row].tune:
            with problems.noting(f"{cell.row} on {cell.column}"):
                searches[cell.row, cell.column] = _search(grid, cell, budget, planner, tried)
    problems.raise_if_any()
    return [search for search in searches.values() if search]


def _search(grid: Grid, cell: Cell, budget: Budget, planner: Planner, tried: set[str]) -> Search | None:
    if cell.options.validation:
        raise UsageError("a tuned grid ends on the test images; move `validation` under `tune`")
    plan = plan_cell(planner, cell)
    if not plan.settings.__struct_fields__:
        return None
    space = _space(grid, cell, plan)
    # Tuning that an earlier release began goes on with that release's values, so that its trials still count.
    candidates = max(
        (_candidates(plan, draws(space, type(plan.settings), axes), budget) for axes in choices_of_axes(space)),
        key=lambda each: sum(_key(plan.entry.name, deciding_values(settings)) in tried for settings, _ in each),
    )
    trials = [
        Trial(number, settings, _trial_cell(cell, number, values, budget))
        for number, (settings, values) in enumerate(candidates, 1)
    ]
    return Search(cell.row, cell.column, plan, sorted(space), trials, grid.search_of(cell.row))


def _key(method: str, settings: dict[str, Any]) -> str:
    return digest_of([method, msgspec.to_builtins(settings)])


def _candidates(plan: Plan, drawn: Iterable[Values], budget: Budget) -> list[tuple[Settings, Values]]:
    candidates = [(plan.settings, Values())]
    for values in drawn:
        if len(candidates) == budget.trials:
            break
        settings = build_settings(plan.entry, asdict(plan.settings), values)
        if all(settings != earlier for earlier, _ in candidates):
            candidates.append((settings, values))
    return candidates


def _space(grid: Grid, cell: Cell, plan: Plan) -> Space:
    """Return what is searched. What the row fixes is not, so an ablation stays one."""
    entry, own = plan.entry, grid.rows[cell.row].search
    typed = grid.search_of(cell.row) or plan.layers.search
    space = {choose(f"setting of {entry.name} to search", k, plan.settings.__struct_fields__): typed[k] for k in typed}
    fixed = [*plan.layers.given, *plan.layers.preset, *every_epoch_setting(entry, cell.options.epochs)]
    free = {name: span for name, span in space.items() if spelling(name) not in map(spelling, fixed)}
    if own and free != space:
        raise UsageError(f"{min(space.keys() - free.keys())} is both set and searched; keep one")
    if not free:
        cause = "all that it would search is set" if space else "it has settings and no search space"
        raise UsageError(
            f"{entry.title} cannot be tuned: {cause}. Give the row a `search`, such as "
            "{lr: {low: 1e-3, high: 0.1, scale: log}}, or `tune: false`"
        )
    _check_bounds(free, plan)
    return free


def _check_bounds(space: Space, plan: Plan) -> None:
    for name, span in space.items():
        for value in span.choices or [span.low, span.high]:
            build_settings(plan.entry, asdict(plan.settings), {name: value})


def _trial_cell(cell: Cell, number: int, values: dict[str, Any], budget: Budget) -> Cell:
    changes: dict[str, Any] = {
        "set": cell.options.set | values,
        "validation": budget.validation,
        "first_tasks": budget.first_tasks or cell.options.first_tasks,
    }
    typed, options = replace(cell.typed, **changes), replace(cell.options, **changes)
    row = f"{cell.row}, trial {number}"
    return replace(cell, row=row, typed=typed, options=options, request=typed.digest, is_trial=True)
