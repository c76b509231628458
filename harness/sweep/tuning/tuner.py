"""Runs a grid's trials through the launcher, writes the winners' recipes, and runs the grid with them."""

import dataclasses
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace

from benchmarks.files import digest_of
from harness import records
from harness.errors import RunError, UsageError, writing
from harness.reports.gather import finished_runs
from harness.spec.plan import Planner
from harness.spec.values import convert
from harness.sweep.definition import MAX_CELLS, Grid, load_grid
from harness.sweep.file import Budget, Overrides
from harness.sweep.launch import Launch, Launcher, failure_message
from harness.sweep.manifest import earlier_receipts
from harness.sweep.recipe_folder import RecipeFolder
from harness.sweep.survey import Surveyed
from harness.sweep.tuning.contests import Contest, contests_of
from harness.sweep.tuning.winners import write_recipes, write_trials
from harness.terminal import counted

Estimates = list[tuple[Surveyed, float | None]]


class Tuner:
    def __init__(self, reference: str, overrides: Overrides, trials: object, launch: Launch) -> None:
        """The overrides' `validation` and `first_tasks` are for the trials alone."""
        self._reference, self._launch = reference, replace(launch, only=[])
        options = dict(overrides.options)
        flags: dict[str, object] = {key: options.pop(key) for key in ("validation", "first_tasks") if key in options}
        self._overrides = replace(overrides, options=options)
        self.grid = load_grid(reference, self._overrides)
        self.budget = _budget(self.grid, flags if trials is None else flags | {"trials": trials})
        cells = self.grid.select(launch.only)
        self._rows, self._waiting, self._problems = {cell.row for cell in cells}, set[str](), list[str]()
        out = Path(launch.out).expanduser()
        planner = Planner(Launcher(self.grid, launch).devices[0])
        self.contests = contests_of(self.grid, cells, self.budget, planner, finished_runs(out))
        if not self.contests:
            raise UsageError(f"no row of {self.grid.name} has settings to tune; use `harness grid`")
        variant = digest_of(msgspec.to_builtins([self.budget, self.grid.overrides]))[:6]
        name = f"{self.grid.name}-{self.budget.trials}-trials-{variant}"
        columns = list(dict.fromkeys(cell.column for cell in self.grid.cells))
        self.folder = RecipeFolder(out / "tuned" / name, list(self.grid.rows), columns)
        cells = [trial.cell for contest in self.contests for trial in contest.trials]
        self._trials = dataclasses.replace(self.grid, name=name, cells=cells)

    def preview(self) -> tuple[Estimates, Estimates, list[str]]:
        """The trials, the test runs as if none were done, and what they all need."""
        launcher = Launcher(self._trials, self._launch)
        trials = launcher.preview()
        with TemporaryDirectory() as empty:
            tests = Launcher(self.grid, replace(self._launch, only=list(self._rows), out=empty)).preview()
        return trials, tests, launcher.needs(trials + tests)

    def choose(self) -> list[Contest]:
        """Returns those with a winner. A failure other than divergence is no verdict on settings, so its row waits."""
        failed = Launcher(self._trials, self._launch).launch()
        if broken := [assignment for assignment in failed if not assignment.path(records.DIVERGED).exists()]:
            self._problems.append(failure_message(broken))
        receipts = {receipt.slot: receipt for receipt in earlier_receipts(self._launch.out, self._trials)}
        for trial in (trial for contest in self.contests for trial in contest.trials):
            folder = Path(self._launch.out).expanduser() / receipts[trial.cell.slot].run
            if (folder / records.RECORD).exists():
                measured = records.read_record(folder).measured
                trial.accuracy, trial.seconds = measured.average_accuracy, measured.seconds
            if trial.accuracy is not None or (folder / records.DIVERGED).exists():
                trial.receipt = receipts[trial.cell.slot]
        for contest in self.contests:
            if not all(trial.receipt for trial in contest.trials):
                self._waiting.add(contest.row)
            elif contest.winner.accuracy is None:
                self._waiting.add(contest.row)
                self._problems.append(f"Every trial of {contest.row} on {contest.column} diverged; change its search.")
        if self._waiting:
            self._problems.append(f"Not tuned, and so not run on the test images: {', '.join(sorted(self._waiting))}")
        self._write(decided := [contest for contest in self.contests if contest.row not in self._waiting])
        if not decided:
            self.raise_if_failed()
        return decided

    def test(self) -> None:
        """Runs the grid with the recipes that were written."""
        grid = load_grid(self._reference, replace(self._overrides, recipe_folder=str(self.folder.path)))
        if failed := Launcher(grid, replace(self._launch, only=list(self._rows - self._waiting))).launch():
            self._problems.append(failure_message(failed))

    def raise_if_failed(self) -> None:
        if self._problems:
            raise RunError("\n".join(self._problems))

    def _write(self, decided: list[Contest]) -> None:
        with writing(self.folder.path):
            # What an earlier version of the grid left would pass for a winner of this one.
            for cell in (cell for cell in self.grid.cells if cell.row in self._rows):
                for path in (self.folder.of_row(cell.row), self.folder.of_cell(cell.row, cell.column)):
                    path.unlink(missing_ok=True)
            for row in {contest.row for contest in decided}:
                write_recipes(self.folder, [contest for contest in decided if contest.row == row], self.budget)
            write_trials(self.folder, decided, self.grid.rows.keys() - self._rows)


def _budget(grid: Grid, flags: dict[str, object]) -> Budget:
    if grid.file.recipe_folder or grid.overrides.recipe_folder:
        raise UsageError(f"{grid.name} takes tuned recipes already; leave out `recipe_folder` to tune it again")
    budget = convert(msgspec.to_builtins(grid.file.tune or Budget()) | flags, Budget, "")
    if budget.trials is None:
        raise UsageError(f"give the budget as --trials N, or in {grid.name} as `tune: {{trials: N}}`")
    if (count := budget.trials * len({(cell.row, cell.column) for cell in grid.cells})) > MAX_CELLS:
        raise UsageError(f"{counted(count, 'trial')} are more than the limit of {MAX_CELLS:,}; split the grid")
    return budget
