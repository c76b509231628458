"""The flags of the commands that take a grid."""

from typing import Any

from harness.cli.flags.common import add_command, add_options, add_places
from harness.cli.flags.launch import add_launch_flags
from harness.cli.flags.reports import add_report_flags


def add_commands(commands: Any) -> None:
    grid = add_command(commands, "grid", "grids", "run what is missing of a grid, and report on it")
    report = add_command(commands, "report", "reports", "write a grid's tables and figures from its records")
    for command in (grid, report):
        command.add_argument("grid", metavar="NAME|FILE", help="a shipped grid or a YAML file")
        add_report_flags(command)
        changes = command.add_argument_group("changes to every cell")
        changes.add_argument("--bench", dest="benches", nargs="+", action="extend", help="in place of the grid's")
        changes.add_argument("--order-seeds", metavar="N,N", help="in place of the grid's")
        changes.add_argument("--seeds", metavar="N,N", help="in place of the grid's")
        add_options(changes)
        changes.add_argument("--recipe-folder", metavar="DIR", help="a recipe file for each row, from `harness tune`")
        add_places(command, "--out")
    add_launch_flags(grid)
    published = add_command(commands, "published", "reports", "show the published tables, marked as quoted")
    published.add_argument("table", nargs="?", metavar="NAME", help="default: all")
