"""Writes down each contest's winner as a recipe, and its trials."""

import csv
from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec
import yaml

from benchmarks.files import write_atomically
from benchmarks.spec import spelling
from harness.reports.formats import Table, csv_field, to_csv
from harness.spec.recipes import Recipe, RecipeFile
from harness.spec.search import Tuning
from harness.spec.standing import origin_of
from harness.sweep.file import Budget
from harness.sweep.recipe_folder import TRIALS_FILE, RecipeFolder
from harness.sweep.tuning.contests import Contest
from harness.terminal import listed

_HEADER = "# Written by `harness tune`, which writes it again each time. To change it, make a copy.\n"


def _recipe(contest: Contest, budget: Budget) -> Recipe:
    """With every setting, so that it means the same under any other recipe or profile."""
    plan, winner, tuning = contest.plan, contest.winner, tuning_of(budget, len(contest.trials))
    assert winner.receipt
    return Recipe(
        source=f"harness tune: trial {winner.number} of {tuning.trials} over {', '.join(contest.searched)} "
        f"had {tuning.rule_text}, {winner.accuracy:.2f}, on {contest.column} "
        f"with {Path(plan.backbone).name} at {plan.options.image_side} px",
        tuned=tuning,
        tuned_under=winner.receipt.conditions,
        fixed=list(origin_of(plan.entry, plan.options, plan.layers, plan.standing).changed),
        settings=msgspec.to_builtins(winner.settings),
    )


def tuning_of(budget: Budget, trials: int) -> Tuning:
    if budget.first_tasks:
        return Tuning(trials=trials, validation=budget.validation, rule="first tasks", first_tasks=budget.first_tasks)
    return Tuning(trials=trials, validation=budget.validation, rule="whole stream")


def write_recipes(folder: RecipeFolder, contests: list[Contest], budget: Budget) -> None:
    """Of one row: one file, unless its columns repeat a benchmark or differ in method."""
    plans = [contest.plan for contest in contests]
    methods, benches = {plan.entry.name for plan in plans}, {spelling(plan.bench.spec.name) for plan in plans}
    fit_in_one = len(methods) == 1 and len(benches) == len(plans)
    files: dict[Path, RecipeFile] = {}
    for contest, plan in zip(contests, plans, strict=True):
        path = folder.of_row(contest.row) if fit_in_one else folder.of_cell(contest.row, contest.column)
        file = files.setdefault(path, RecipeFile(plan.entry.name))
        file.recipes[plan.bench.spec.name] = _recipe(contest, budget)
        if plan.options.preset and plan.options.recipe_file:
            # It may come from the file that this one replaces.
            file.presets[plan.options.preset] = plan.layers.preset
    for path, file in files.items():
        plain = msgspec.json.decode(msgspec.json.encode(file))
        write_atomically(path, (_HEADER + yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)).encode())


def write_trials(folder: RecipeFolder, contests: list[Contest], other_rows: Collection[str]) -> None:
    """The other rows keep their lines, as they keep their recipes."""
    path, kept = folder.path / TRIALS_FILE, {csv_field(row) for row in other_rows}
    earlier = path.read_text("utf-8", "replace").splitlines(keepends=True) if path.is_file() else []
    data: list[dict[str, Any]] = [line for line in csv.DictReader(earlier) if line.get("row") in kept]
    data += [
        {
            "row": contest.row,
            "benchmark": contest.column,
            "trial": trial.number,
            "settings": listed(contest.values(trial)),
            "validation_accuracy": "diverged" if trial.accuracy is None else trial.accuracy,
            "chosen": trial is contest.winner,
            "seconds": trial.seconds,
            "run": trial.receipt and trial.receipt.run,
        }
        for contest in contests
        for trial in contest.trials
    ]
    write_atomically(path, to_csv(Table("trials", "", [], [], data=data)).encode())
