"""`harness report` and `harness published`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness.cli.flags.common import given
from harness.reports.formats import print_table
from harness.reports.quoted import quoted_table
from harness.spec.matching import choose
from harness.spec.options import Options
from harness.spec.published import quoted_tables
from harness.sweep.definition import Grid
from harness.sweep.file import Overrides, overrides_from
from harness.terminal import say

if TYPE_CHECKING:
    from harness.reports.collect import Results
    from harness.reports.report import Report

_LOOK = ("against", "highlight", "figure_width", "bare_figures")


def report(arguments: Namespace) -> None:
    results, written = _write(arguments)
    if overrides := results.manifest.overrides:
        print(f"This is the grid as it was launched with {overrides.describe()}.\n")
    for table in written.shown:
        print_table(table)
    for figure in written.figures:
        print(f"Figure: {figure}")
    print(f"Report, with tables as Markdown, LaTeX and CSV: {written.folder / 'report.md'}")


def conclude(arguments: Namespace) -> None:
    """Writes the report, and prints its main table alone."""
    _, written = _write(arguments)
    print_table(written.summary)
    print(f"Report: {written.folder / 'report.md'}")


def check_report_flags(arguments: Namespace, grid: Grid) -> None:
    replace(grid.file, **given(arguments, ("against", "highlight"))).naming(grid.rows)


def published(arguments: Namespace) -> None:
    for name in [choose("published table", arguments.table, quoted_tables())] if arguments.table else quoted_tables():
        print_table(quoted_table(name))


def overrides_of(arguments: Namespace) -> Overrides:
    return overrides_from(given(arguments, (*Overrides.__struct_fields__, *Options.__struct_fields__)))


def _write(arguments: Namespace) -> tuple["Results", "Report"]:
    from harness.reports.gather import gather
    from harness.reports.report import write_report

    results = gather(arguments.grid, overrides_of(arguments), arguments.out)
    for warning in results.warnings:
        say(warning)
    return results, write_report(results, arguments.out, figures=not arguments.no_figures, **given(arguments, _LOOK))
