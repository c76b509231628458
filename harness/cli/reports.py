"""`harness report` and `harness published`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from harness.cli.flags.common import given
from harness.grids.definition import Grid
from harness.grids.file import Overrides, overrides_from
from harness.inputs.names import choose
from harness.inputs.options import Options
from harness.published import quoted_tables
from harness.reports.formats import print_table
from harness.reports.quoted import quoted_table
from harness.terminal import say

if TYPE_CHECKING:
    from harness.reports.report import Report

_LOOK = ("against", "highlight", "figure_width", "bare_figures")


def report(arguments: Namespace) -> None:
    written = _write(arguments)
    if written.overrides:
        print(f"This is the grid as it was launched with {written.overrides.describe()}.\n")
    for table in written.shown:
        print_table(table)
    for figure in sorted(written.folder.glob("*.png")):
        print(f"Figure: {figure}")
    print(f"Report, with tables as Markdown, LaTeX and CSV: {written.folder / 'report.md'}")


def conclude(arguments: Namespace) -> None:
    """Writes the report, and prints its main table alone."""
    written = _write(arguments)
    print_table(written.summary)
    print(f"Report: {written.folder / 'report.md'}")


def check_report_flags(arguments: Namespace, grid: Grid) -> None:
    from harness.reports.report import with_look

    with_look(grid.file, grid.rows, **given(arguments, _LOOK))


def published(arguments: Namespace) -> None:
    for name in [choose("published table", arguments.table, quoted_tables())] if arguments.table else quoted_tables():
        print_table(quoted_table(name))


def overrides_of(arguments: Namespace) -> Overrides:
    return overrides_from(given(arguments, (*Overrides.__struct_fields__, *Options.__struct_fields__)))


def _write(arguments: Namespace) -> "Report":
    from harness.reports.gather import gather
    from harness.reports.report import write_report

    results = gather(arguments.grid, overrides_of(arguments), arguments.out)
    for warning in results.warnings:
        say(warning)
    return write_report(results, arguments.out, figures=not arguments.no_figures, **given(arguments, _LOOK))
