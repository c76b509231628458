"""The flags of the commands that take a grid."""

from typing import Any

from harness.cli.flags.common import add_command, add_options

_OF_EACH_CELL = ("--method", "--bench", "--order-seed", "--seed")
_TRIAL_FLAGS = {
    "--validation": ("FRACTION", "the share of the training images that scores the trials (default: 0.2)"),
    "--first-tasks": ("N", "choose on the first N tasks alone, which is cheaper (default: the whole stream)"),
}


def add_commands(commands: Any) -> None:
    grid = add_command(commands, "grid", "grids", "run what is missing of a grid, and report on it")
    tune = add_command(commands, "tune", "tuning", "tune a grid's rows at equal budgets, then run and report it")
    report = add_command(commands, "report", "reports", "write a grid's tables and figures from its records")
    pack = add_command(commands, "pack", "packs", "write all that stands behind a grid's report into a zip file")
    for command in (grid, tune, report, pack):
        command.add_argument("grid", metavar="NAME|FILE", help="a shipped grid or a YAML file")
        changes = command.add_argument_group("changes to every cell")
        changes.add_argument("--bench", dest="benches", nargs="+", action="extend", help="in place of the grid's")
        changes.add_argument("--order-seeds", metavar="N,N", help="in place of the grid's")
        changes.add_argument("--seeds", metavar="N,N", help="in place of the grid's")
        add_options(changes, but=(*_OF_EACH_CELL, *(_TRIAL_FLAGS if command is tune else ())))
        if command is not tune:
            changes.add_argument("--recipe-folder", metavar="DIR", help="the rows' recipe files, from `harness tune`")
        add_options(command, "--out")
    for command in (grid, tune, report):
        _add_report_flags(command)
    pack.add_argument("file", metavar="FILE.zip")
    pack.add_argument("--allow-names", action="store_true", help="even if your code holds a path or your login name")
    trials = tune.add_argument_group("trials")
    trials.add_argument("--trials", metavar="N", help="for each row on each benchmark; the first is its recipe")
    for flag, (metavar, summary) in _TRIAL_FLAGS.items():
        trials.add_argument(flag, metavar=metavar, help=summary)
    for command in (grid, tune):
        _add_launch_flags(command)
    published = add_command(commands, "published", "reports", "show the published tables, marked as quoted")
    published.add_argument("table", nargs="?", metavar="NAME", help="default: all")


def _add_report_flags(command: Any) -> None:
    look = command.add_argument_group("the report")
    look.add_argument("--against", metavar="ROW", help="the row that paired differences are taken from")
    look.add_argument("--highlight", metavar="ROW", help="the row that stands out in the figures")
    look.add_argument("--figure-width", type=str.lower, choices=("page", "column"), help="7 or 3.3 inches")
    look.add_argument("--bare-figures", action="store_true", help="keep notes in the captions, out of the images")
    look.add_argument("--no-figures", action="store_true", help="write the tables alone")


def _add_launch_flags(grid: Any) -> None:
    add_options(grid, "--data-dir")
    grid.add_argument("--devices", "--device", default="auto", metavar="0,1|cpu,cpu", help="default: every GPU")
    grid.add_argument("--only", action="append", default=[], metavar="ROW", help="run this row alone; repeatable")
    grid.add_argument("--dry-run", action="store_true", help="print each cell's state and estimated time")
    grid.add_argument("--insist", action="store_true", help="start even if a CPU would need more than a day")
    slurm = grid.add_argument_group("clusters")
    slurm.add_argument("--slurm", action="store_true", help="submit one job for each run, and wait")
    slurm.add_argument("--partition")
    slurm.add_argument("--account")
    slurm.add_argument("--time-limit", metavar="MINUTES", help="of each job, which is then requeued (default: 240)")
    slurm.add_argument("--cpus", metavar="N", help="of each job (default: 8)")
    slurm.add_argument("--setup", action="append", metavar="LINE", help="a shell line to run first; repeatable")
    slurm.add_argument("--sbatch", nargs="+", action="extend", metavar="KEY=VALUE", help="other sbatch options")
