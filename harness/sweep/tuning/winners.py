"""Writes down each search's winner as a recipe, and its trials."""

import csv
from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec
import yaml

from benchmarks.files import write_atomically
from benchmarks.spec import spelling
from harness.output import csv_field, csv_text
from harness.spec.recipes import Recipe, RecipeFile
from harness.spec.search import Tuning
from harness.sweep.file import Budget
from harness.sweep.recipe_folder import TRIALS_FILE, RecipeFolder
from harness.sweep.tuning.searches import Search
from harness.terminal import listed

_HEADER = "# Written by `harness tune`, which writes it again each time. To change it, make a copy.\n"


def _recipe(search: Search, budget: Budget) -> Recipe:
    """Return the winner's recipe. It has every setting, so that it means the same under any other recipe or profile."""
    plan, winner, tuning = search.plan, search.winner, tuning_of(budget, len(search.trials))
    assert winner.job
    return Recipe(
        source=f"harness tune: trial {winner.number} of {tuning.trials} over {', '.join(search.searched)} "
        f"had {tuning.rule_text}, {winner.accuracy:.2f}, on {search.column} "
        f"with {Path(plan.backbone).name} at {plan.options.image_side} px",
        tuned=tuning,
        tuned_under=winner.job.tuning_conditions,
        fixed=list(plan.origin.changed),
        settings=msgspec.to_builtins(winner.settings),
    )


def tuning_of(budget: Budget, trials: int) -> Tuning:
    if budget.first_tasks:
        return Tuning(trials=trials, validation=budget.validation, rule="first tasks", first_tasks=budget.first_tasks)
    return Tuning(trials=trials, validation=budget.validation, rule="whole stream")


def write_recipes(folder: RecipeFolder, searches: list[Search], budget: Budget) -> None:
    """Write one row's recipes into one file, unless its columns repeat a benchmark or differ in method."""
    plans = [search.plan for search in searches]
    methods, benches = {plan.entry.name for plan in plans}, {spelling(plan.bench.spec.name) for plan in plans}
    fit_in_one = len(methods) == 1 and len(benches) == len(plans)
    files: dict[Path, RecipeFile] = {}
    for search, plan in zip(searches, plans, strict=True):
        path = folder.of_row(search.row) if fit_in_one else folder.of_cell(search.row, search.column)
        file = files.setdefault(path, RecipeFile(plan.entry.name, search=search.stated))
        file.recipes[plan.bench.spec.name] = _recipe(search, budget)
        if plan.options.preset and plan.options.recipe_file:
            # It may come from the file that this one replaces.
            file.presets[plan.options.preset] = plan.layers.preset
    for path, file in files.items():
        plain = msgspec.json.decode(msgspec.json.encode(file))
        write_atomically(path, (_HEADER + yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)).encode())


def write_trials(folder: RecipeFolder, searches: list[Search], other_rows: Collection[str]) -> None:
    """Write the table of trials. The other rows keep their lines, as they keep their recipes."""
    path, kept = folder.path / TRIALS_FILE, {csv_field(row) for row in other_rows}
    earlier = path.read_text("utf-8", "replace").splitlines(keepends=True) if path.is_file() else []
    data: list[dict[str, Any]] = [line for line in csv.DictReader(earlier) if line.get("row") in kept]
    data += [
        {
            "row": search.row,
            "benchmark": search.column,
            "trial": trial.number,
            "settings": listed(search.values(trial)),
            "validation_accuracy": "diverged" if trial.accuracy is None else trial.accuracy,
            "chosen": trial is search.winner,
            "seconds": trial.seconds,
            "run": trial.job and trial.job.folder.name,
        }
        for search in searches
        for trial in search.trials
    ]
    write_atomically(path, csv_text(data).encode())
