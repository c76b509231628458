"""Runs a grid's trials through the launcher, writes the winners' recipes, and runs the grid with them."""

import dataclasses
from pathlib import Path

import msgspec
from msgspec.structs import replace

from benchmarks.files import digest_of
from harness import records
from harness.errors import RunError, UsageError, writing
from harness.spec.plan import Planner
from harness.spec.values import convert
from harness.sweep.definition import MAX_CELLS, Grid, load_grid
from harness.sweep.file import Budget, Overrides
from harness.sweep.launch import Estimated, Launch, Launcher, failure_message
from harness.sweep.recipe_folder import RecipeFolder
from harness.sweep.survey import State
from harness.sweep.tuning.searches import Search, searches_of
from harness.sweep.tuning.winners import write_recipes, write_trials
from harness.terminal import counted, say


class Tuner:
    def __init__(self, reference: str, overrides: Overrides, trials: object, launch: Launch) -> None:
        """Plan the trials. The `validation` and `first_tasks` among the overrides are for the trials alone."""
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
        self.searches = searches_of(self.grid, cells, self.budget, planner, records.readable_records(out))
        if not self.searches:
            raise UsageError(f"no row of {self.grid.name} has settings to tune; use `harness grid`")
        variant = digest_of(msgspec.to_builtins([self.budget, self.grid.overrides]))[:6]
        name = f"{self.grid.name}-{self.budget.trials}-trials-{variant}"
        self.folder = RecipeFolder(out / "tuned" / name, list(self.grid.rows), self.grid.columns)
        cells = [trial.cell for search in self.searches for trial in search.trials]
        self._trials = dataclasses.replace(self.grid, name=name, cells=cells)

    @property
    def tuned_overrides(self) -> Overrides:
        """Return the flags under which the grid runs with its winners."""
        return replace(self._overrides, recipe_folder=str(self.folder.path))

    def preview(self) -> tuple[list[Estimated], list[Estimated], list[str]]:
        """Return the trials, the test runs, and sentences on what those that are left need."""
        launcher = Launcher(self._trials, self._launch)
        trials = launcher.preview()
        done = {item.cell.name for item, _ in trials if item.state == State.DONE}
        undecided = set()
        for search in self.searches:
            all_done = done.issuperset(trial.cell.name for trial in search.trials)
            if not (all_done and self.folder.find(search.row, search.column)):
                undecided.add(search.row)
        try:
            grid = load_grid(self._reference, self.tuned_overrides)
        except UsageError:  # there are no recipes yet, or they are of an earlier version of the grid
            grid, undecided = self.grid, {search.row for search in self.searches}
        tests = launcher.preview([cell for cell in grid.cells if cell.row in self._rows - undecided])
        # Until a row has its winner, its own settings stand in for it.
        tests += launcher.preview([cell for cell in self.grid.cells if cell.row in undecided], as_if_missing=True)
        return trials, tests, launcher.needs(trials + tests)

    def choose(self) -> list[Search]:
        """Run the trials, write the recipes, and return the searches that have a winner."""
        self._run_trials()
        for search in self.searches:
            # A failure other than divergence is no verdict on the settings, so its row waits.
            if not all(trial.job for trial in search.trials):
                self._waiting.add(search.row)
            elif search.winner.accuracy is None:
                self._waiting.add(search.row)
                self._problems.append(f"Every trial of {search.row} on {search.column} diverged; change its search.")
            elif len(search.trials) > 1 and len({trial.accuracy for trial in search.trials}) == 1:
                say(f"All trials of {search.row} on {search.column} tie, so it keeps its own settings.")
        if self._waiting:
            self._problems.append(f"Not tuned, and so not run on the test images: {', '.join(sorted(self._waiting))}")
        decided = [search for search in self.searches if search.row not in self._waiting]
        self._write(decided)
        if not decided:
            self.raise_if_failed()
        return decided

    def test(self) -> None:
        """Run the grid with the recipes that were written."""
        grid = load_grid(self._reference, self.tuned_overrides)
        if failed := Launcher(grid, replace(self._launch, only=list(self._rows - self._waiting))).launch():
            self._problems.append(failure_message(failed))

    def raise_if_failed(self) -> None:
        if self._problems:
            raise RunError("\n".join(self._problems))

    def _run_trials(self) -> None:
        launcher = Launcher(self._trials, self._launch)
        if broken := [each for each in launcher.launch() if not each.path(records.DIVERGED).exists()]:
            self._problems.append(failure_message(broken))
        for search in self.searches:
            for trial in search.trials:
                job = launcher.jobs[trial.cell.name]
                if (job.folder / records.RECORD).exists():
                    trial.job, trial.record = job, records.read_record(job.folder)
                elif (job.folder / records.DIVERGED).exists():
                    trial.job = job

    def _write(self, decided: list[Search]) -> None:
        with writing(self.folder.path):
            # What an earlier version of the grid left would pass for a winner of this one.
            for cell in self.grid.cells:
                if cell.row in self._rows:
                    self.folder.of_row(cell.row).unlink(missing_ok=True)
                    self.folder.of_cell(cell.row, cell.column).unlink(missing_ok=True)
            for file in self.folder.orphans():
                file.unlink()
            for row in {search.row for search in decided}:
                write_recipes(self.folder, [search for search in decided if search.row == row], self.budget)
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
