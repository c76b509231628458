"""Chooses each contest's winner, and writes it down as a recipe."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import yaml

from benchmarks.files import write_atomically
from benchmarks.spec import spelling
from harness.grids.file import Budget
from harness.grids.recipe_folder import RecipeFolder
from harness.inputs.recipes import Recipe, RecipeFile
from harness.inputs.search import Tuning
from harness.reports.formats import Table, to_csv
from harness.terminal import listed
from harness.tuning.contests import Contest, Trial

TRIALS_FILE = "trials.csv"
_HEADER = "# Written by `harness tune`, which writes it again each time. To change it, make a copy.\n"


class Score(NamedTuple):
    trial: Trial
    run: str
    accuracy: float | None
    """Ā on the validation images, or None if the trial diverged."""
    seconds: float


@dataclass(frozen=True)
class Scored:
    contest: Contest
    scores: list[Score]

    @property
    def winner(self) -> Score:
        """A tie goes to the earlier trial."""
        return max(self.scores, key=lambda score: -1 if score.accuracy is None else score.accuracy)

    def recipe(self, budget: Budget) -> Recipe:
        """With every setting, so that it means the same under any other recipe or profile."""
        plan, winner, tuning = self.contest.plan, self.winner, tuning_of(budget, len(self.scores))
        source = (
            f"harness tune: trial {winner.trial.number} of {tuning.trials} over "
            f"{', '.join(self.contest.searched)} had {tuning.rule_text}, {winner.accuracy:.2f}, on "
            f"{self.contest.column} with {Path(plan.backbone).name} at {plan.options.image_side} px"
        )
        return Recipe(source=source, tuned=tuning, settings=msgspec.to_builtins(winner.trial.settings))


def tuning_of(budget: Budget, trials: int) -> Tuning:
    if budget.first_tasks:
        return Tuning(trials=trials, validation=budget.validation, rule="first tasks", first_tasks=budget.first_tasks)
    return Tuning(trials=trials, validation=budget.validation, rule="whole stream")


def write_recipes(folder: RecipeFolder, results: list[Scored], budget: Budget) -> None:
    """Of one row: one file, unless its columns repeat a benchmark or differ in method."""
    plans = [result.contest.plan for result in results]
    methods, benches = {plan.entry.name for plan in plans}, {spelling(plan.bench.spec.name) for plan in plans}
    fit_in_one = len(methods) == 1 and len(benches) == len(plans)
    files: dict[Path, RecipeFile] = {}
    for result, plan in zip(results, plans, strict=True):
        row, column = result.contest.row, result.contest.column
        path = folder.of_row(row) if fit_in_one else folder.of_cell(row, column)
        file = files.setdefault(path, RecipeFile(plan.entry.name))
        file.recipes[plan.bench.spec.name] = result.recipe(budget)
        if plan.options.preset and plan.options.recipe_file:
            # It may come from the file that this one replaces.
            file.presets[plan.options.preset] = plan.layers.preset
    for path, file in files.items():
        plain = msgspec.json.decode(msgspec.json.encode(file))
        write_atomically(path, (_HEADER + yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)).encode())


def write_trials(folder: RecipeFolder, results: list[Scored]) -> None:
    data = [
        {
            "row": result.contest.row,
            "benchmark": result.contest.column,
            "trial": score.trial.number,
            "settings": listed(result.contest.values(score.trial)),
            "validation_accuracy": "diverged" if score.accuracy is None else score.accuracy,
            "chosen": score is result.winner,
            "seconds": score.seconds,
            "run": score.run,
        }
        for result in results
        for score in result.scores
    ]
    write_atomically(folder.path / TRIALS_FILE, to_csv(Table("trials", "", [], [], data=data)).encode())
