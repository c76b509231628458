"""`harness report` and `harness published`."""

from argparse import Namespace
from typing import Any

from msgspec.structs import replace

from harness.cli.flags.common import given
from harness.reports.formats import print_table
from harness.reports.quoted import quoted_table
from harness.reports.report import LOOK_FLAGS, Report, report_on
from harness.spec.matching import choose
from harness.spec.options import Options
from harness.spec.published import quoted_tables
from harness.sweep.definition import Grid
from harness.sweep.file import Overrides
from harness.terminal import say


def report(arguments: Namespace) -> None:
    written = _write(arguments)
    if overrides := written.results.manifest.overrides:
        print(f"This is the grid as it was launched with {overrides.describe()}.\n")
    for table in written.shown:
        print_table(table)
    for figure in written.figures:
        print(f"Figure: {figure}")
    print(f"Report, with tables as Markdown, LaTeX and CSV: {written.folder / 'report.md'}")


def conclude(arguments: Namespace) -> None:
    """Write the report, and print its main table alone."""
    written = _write(arguments)
    print_table(written.summary)
    print(f"Report: {written.folder / 'report.md'}")


def check_report_flags(arguments: Namespace, grid: Grid) -> None:
    replace(grid.file, **given(arguments, ("against", "highlight"))).naming(grid.rows)


def published(arguments: Namespace) -> None:
    for name in [choose("published table", arguments.table, quoted_tables())] if arguments.table else quoted_tables():
        print_table(quoted_table(name))


def changes_of(arguments: Namespace) -> dict[str, Any]:
    """Return the flags that change every cell of a grid."""
    return given(arguments, (*Overrides.__struct_fields__, *Options.__struct_fields__))


def _write(arguments: Namespace) -> Report:
    options = changes_of(arguments) | given(arguments, LOOK_FLAGS)
    written = report_on(arguments.grid, arguments.out, not arguments.no_figures, options)
    for warning in written.results.warnings:
        say(warning)
    return written
