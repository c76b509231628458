"""Runs a grid's trials through the launcher, writes the winners' recipes, and runs the grid with them."""

import dataclasses
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from benchmarks.files import digest_of
from harness import records
from harness.errors import UsageError
from harness.grids.definition import MAX_CELLS, Grid, load_grid
from harness.grids.file import Budget, Overrides
from harness.grids.launch import Launch, Launcher, failure_message
from harness.grids.manifest import earlier_receipts
from harness.grids.recipe_folder import RecipeFolder
from harness.grids.survey import Surveyed
from harness.inputs.values import convert
from harness.planning.plan import Planner
from harness.terminal import counted
from harness.tuning.contests import Trial, contests_of
from harness.tuning.winners import Score, Scored, write_recipes, write_trials

Estimates = list[tuple[Surveyed, float | None]]


class Preview(NamedTuple):
    trials: Estimates
    tests: Estimates
    """As if none were done, and no chosen setting changed their cost."""
    needs: list[str]


class Chosen(NamedTuple):
    results: list[Scored]
    """Of the rows whose trials all ended, with a winner on each benchmark."""
    waiting: set[str]
    """The other rows that have trials."""
    problems: list[str]


class Tuner:
    def __init__(self, reference: str, overrides: Overrides, trials: object, launch: Launch) -> None:
        """The overrides' `validation` and `first_tasks` are for the trials alone."""
        self._reference, self._launch = reference, replace(launch, only=[])
        options = dict(overrides.options)
        flags: dict[str, object] = {key: options.pop(key) for key in ("validation", "first_tasks") if key in options}
        self._overrides = replace(overrides, options=options)
        self.grid = load_grid(reference, self._overrides)
        self.budget = _budget(self.grid, flags if trials is None else flags | {"trials": trials})
        self._cells = self.grid.select(launch.only)
        planner = Planner(Launcher(self.grid, self._launch).devices[0])
        self.contests = contests_of(self.grid, self._cells, self.budget, planner)
        if not self.contests:
            raise UsageError(f"no row of {self.grid.name} has settings to tune; use `harness grid`")
        variant = digest_of(msgspec.to_builtins([self.budget, self.grid.overrides]))[:6]
        name = f"{self.grid.name}-{self.budget.trials}-trials-{variant}"
        columns = list(dict.fromkeys(cell.column for cell in self.grid.cells))
        self.folder = RecipeFolder(Path(launch.out).expanduser() / "tuned" / name, list(self.grid.rows), columns)
        cells = [trial.cell for contest in self.contests for trial in contest.trials]
        self._trials = dataclasses.replace(self.grid, name=name, cells=cells)

    def preview(self) -> Preview:
        launcher = Launcher(self._trials, self._launch)
        trials = launcher.preview()
        with TemporaryDirectory() as empty:
            grid = dataclasses.replace(self.grid, cells=self._cells)
            tests = Launcher(grid, replace(self._launch, out=empty)).preview()
        return Preview(trials, tests, launcher.needs(trials + tests))

    def choose(self) -> Chosen:
        """A failure other than divergence is no verdict on a trial's settings, so its row waits."""
        failed = Launcher(self._trials, self._launch).launch()
        broken = [assignment for assignment in failed if not assignment.path(records.DIVERGED).exists()]
        problems = [failure_message(broken)] if broken else []
        waiting, results = set(), []
        runs = {entry.definition: entry.run for entry in earlier_receipts(self._launch.out, self._trials)}
        for contest in self.contests:
            scores = [self._score(trial, runs[trial.cell.definition]) for trial in contest.trials]
            result = Scored(contest, [score for score in scores if score])
            if None in scores:
                waiting.add(contest.row)
            elif result.winner.accuracy is None:
                waiting.add(contest.row)
                problems.append(f"Every trial of {contest.row} on {contest.column} diverged; change its search space.")
            results.append(result)
        if waiting:
            problems.append(f"Not tuned, and so not run on the test images: {', '.join(sorted(waiting))}")
        results = [result for result in results if result.contest.row not in waiting]
        self._write(results)
        return Chosen(results, waiting, problems)

    def test(self, chosen: Chosen) -> list[str]:
        """Runs the grid with the recipes that were written, and returns what went wrong."""
        wanted = {cell.row for cell in self._cells} - chosen.waiting
        grid = load_grid(self._reference, replace(self._overrides, recipe_folder=str(self.folder.path)))
        cells = [cell for cell in grid.cells if cell.row in wanted]
        failed = Launcher(dataclasses.replace(grid, cells=cells), self._launch).launch()
        return [failure_message(failed)] if failed else []

    def _score(self, trial: Trial, run: str) -> Score | None:
        folder = Path(self._launch.out).expanduser() / run
        if (folder / records.RECORD).exists():
            measured = records.read_record(folder).measured
            return Score(trial, run, measured.average_accuracy, measured.seconds)
        return Score(trial, run, None, 0) if (folder / records.DIVERGED).exists() else None

    def _write(self, results: list[Scored]) -> None:
        try:
            # What an earlier version of the grid left would pass for a winner of this one.
            for cell in self._cells:
                for path in (self.folder.of_row(cell.row), self.folder.of_cell(cell.row, cell.column)):
                    path.unlink(missing_ok=True)
            for row in {result.contest.row for result in results}:
                write_recipes(self.folder, [result for result in results if result.contest.row == row], self.budget)
            write_trials(self.folder, results)
        except OSError as error:
            raise UsageError(f"cannot write the recipes to {self.folder.path}: {error.strerror}") from None


def _budget(grid: Grid, flags: dict[str, object]) -> Budget:
    if grid.file.recipe_folder or grid.overrides.recipe_folder:
        raise UsageError(f"{grid.name} takes tuned recipes already; leave out `recipe_folder` to tune it again")
    budget = convert(msgspec.to_builtins(grid.file.tune or Budget()) | flags, Budget, "")
    if budget.trials is None:
        raise UsageError(f"give the budget as --trials N, or in {grid.name} as `tune: {{trials: N}}`")
    if (count := budget.trials * len({(cell.row, cell.column) for cell in grid.cells})) > MAX_CELLS:
        raise UsageError(f"{counted(count, 'trial')} are more than the limit of {MAX_CELLS:,}; split the grid")
    return budget
