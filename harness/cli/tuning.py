"""`harness tune`."""

from argparse import Namespace

from harness.cli.grids import estimate_notes, interruptible, launch_of
from harness.cli.reports import changes_of, check_report_flags, conclude
from harness.reports.formats import Table, print_table
from harness.sweep.file import overrides_from
from harness.sweep.launch import Estimated
from harness.sweep.recipe_folder import TRIALS_FILE
from harness.sweep.survey import State
from harness.sweep.tuning.searches import Search
from harness.sweep.tuning.tuner import Tuner
from harness.sweep.tuning.winners import tuning_of
from harness.terminal import counted, duration, listed


def tune(arguments: Namespace) -> None:
    tuner = Tuner(arguments.grid, overrides_from(changes_of(arguments)), arguments.trials, launch_of(arguments))
    check_report_flags(arguments, tuner.grid)
    if arguments.dry_run:
        return _print_preview(tuner)
    with interruptible():
        _print_winners(tuner, tuner.choose())
        tuner.test()
        tested = {"recipe_folder": str(tuner.folder.path), "validation": None, "first_tasks": None}
        conclude(Namespace(**vars(arguments) | tested))
    tuner.raise_if_failed()


def _rule(tuner: Tuner) -> str:
    tuning = tuning_of(tuner.budget, tuner.budget.trials or 0)
    return (
        f"Rule: {tuning.rule_text}, among {counted(tuning.trials, 'trial')}. "
        f"{100 * tuning.validation:g}% of the training images are held out for it. Trial 1 is the row's recipe."
    )


def _print_winners(tuner: Tuner, searches: list[Search]) -> None:
    rows = []
    for search in searches:
        winner, trials = search.winner, search.trials
        accuracies = ["diverged" if each.accuracy is None else f"{each.accuracy:.2f}" for each in (trials[0], winner)]
        trial = f"{winner.number} of {len(trials)}"
        time = duration(sum(each.seconds for each in trials))
        rows.append([search.row, search.column, listed(search.values(winner)), trial, *accuracies, time])
    notes = [_rule(tuner)]
    if diverged := sum(each.accuracy is None for search in searches for each in search.trials):
        notes.append(f"{counted(diverged, 'trial')} diverged and lost.")
    header = ["Row", "Benchmark", "Chosen", "Trial", "Ā of trial 1", "Ā of chosen", "Time"]
    print_table(Table("winners", f"{tuner.grid.name}: on validation images", header, rows, notes, text_columns=3))
    print(f"Recipes, with every trial in {TRIALS_FILE}: {tuner.folder.path}", flush=True)


def _print_preview(tuner: Tuner) -> None:
    trials, tests, needs = tuner.preview()
    by_cell, rows = {trial.item.cell.name: trial for trial in trials}, []
    for search in tuner.searches:
        own = [by_cell[trial.cell.name] for trial in search.trials]
        done = sum(item.state == State.DONE for item, _ in own)
        rows.append([search.row, search.column, ", ".join(search.searched), str(len(own)), str(done), _total(own)])
    notes = [
        _rule(tuner),
        f"Trials: {len(trials):,}, with {_total(trials)} to go. Test runs: {len(tests):,}, with {_total(tests)}.",
        *estimate_notes(trials + tests),
        *needs,
    ]
    header = ["Row", "Benchmark", "Searched", "Trials", "Done", "Estimate"]
    print_table(Table("preview", f"{tuner.grid.name}: dry run", header, rows, notes, text_columns=3))


def _total(estimates: list[Estimated]) -> str:
    seconds = [seconds for _, seconds in estimates if seconds is not None]
    return duration(sum(seconds)) if len(seconds) == len(estimates) else "an unknown time"
