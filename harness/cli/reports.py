"""`harness report` and `harness published`."""

from argparse import Namespace

from harness.cli.flags.common import given
from harness.grids.definition import Grid
from harness.grids.file import Overrides, overrides_from
from harness.inputs.names import choose
from harness.inputs.options import Options
from harness.published import quoted_tables
from harness.reports.formats import print_table
from harness.reports.quoted import quoted_table


def report(arguments: Namespace) -> None:
    from harness.reports.report import gather, write_report

    results = gather(arguments.grid, overrides_of(arguments), arguments.out)
    written = write_report(results, arguments.out, arguments.against, not arguments.no_figures)
    for table in written.shown:
        print_table(table)
    print(f"Report, with tables as Markdown, LaTeX and CSV: {written.folder / 'report.md'}")
    for figure in sorted(written.folder.glob("*.png")):
        print(f"Figure: {figure}")


def conclude(arguments: Namespace) -> None:
    """Writes the report, and prints its main table alone."""
    from harness.reports.report import gather, write_report

    results = gather(arguments.grid, overrides_of(arguments), arguments.out)
    written = write_report(results, arguments.out, arguments.against, not arguments.no_figures)
    print_table(written.shown[0])
    print(f"Report: {written.folder / 'report.md'}")


def check_report_flags(arguments: Namespace, grid: Grid) -> None:
    if arguments.against:
        choose(f"row of {grid.name}", arguments.against, grid.rows)


def published(arguments: Namespace) -> None:
    for name in [choose("published table", arguments.table, quoted_tables())] if arguments.table else quoted_tables():
        print_table(quoted_table(name))


def overrides_of(arguments: Namespace) -> Overrides:
    return overrides_from(given(arguments, (*Overrides.__struct_fields__, *Options.__struct_fields__)))
