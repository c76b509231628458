"""The flags of the commands that take a grid."""

from typing import Any

from harness.cli.flags.common import add_command, add_options, add_places
from harness.cli.flags.launch import add_launch_flags
from harness.cli.flags.reports import add_report_flags

_TRIAL_FLAGS = {
    "--validation": ("FRACTION", "the share of the training images that scores the trials (default: 0.2)"),
    "--first-tasks": ("N", "choose on the first N tasks alone, which is cheaper (default: the whole stream)"),
}


def add_commands(commands: Any) -> None:
    grid = add_command(commands, "grid", "grids", "run what is missing of a grid, and report on it")
    tune = add_command(commands, "tune", "tuning", "tune a grid's rows at equal budgets, then run and report it")
    report = add_command(commands, "report", "reports", "write a grid's tables and figures from its records")
    for command in (grid, tune, report):
        command.add_argument("grid", metavar="NAME|FILE", help="a shipped grid or a YAML file")
        add_report_flags(command)
        changes = command.add_argument_group("changes to every cell")
        changes.add_argument("--bench", dest="benches", nargs="+", action="extend", help="in place of the grid's")
        changes.add_argument("--order-seeds", metavar="N,N", help="in place of the grid's")
        changes.add_argument("--seeds", metavar="N,N", help="in place of the grid's")
        add_options(changes, but=tuple(_TRIAL_FLAGS) if command is tune else ())
        if command is not tune:
            changes.add_argument("--recipe-folder", metavar="DIR", help="the rows' recipe files, from `harness tune`")
        add_places(command, "--out")
    trials = tune.add_argument_group("trials")
    trials.add_argument("--trials", metavar="N", help="for each row on each benchmark; the first is its recipe")
    for flag, (metavar, summary) in _TRIAL_FLAGS.items():
        trials.add_argument(flag, metavar=metavar, help=summary)
    for command in (grid, tune):
        add_launch_flags(command)
    published = add_command(commands, "published", "reports", "show the published tables, marked as quoted")
    published.add_argument("table", nargs="?", metavar="NAME", help="default: all")
