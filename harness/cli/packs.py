"""`harness pack`, `verify` and `pool`."""

from argparse import Namespace
from pathlib import Path

from harness.cli.flags.common import given
from harness.cli.reports import changes_of
from harness.reports.formats import one_line, print_table
from harness.reports.packs.packing import pack_grid
from harness.reports.packs.pooling import pool_sources
from harness.reports.packs.verifying import Request, verify_file
from harness.reports.report import write_report
from harness.sweep.file import overrides_from
from harness.terminal import counted, say, size


def pack(arguments: Namespace) -> None:
    path = Path(arguments.file).expanduser()
    for problem in pack_grid(
        arguments.grid, overrides_from(changes_of(arguments)), arguments.out, path, arguments.allow_names
    ):
        say(f"`harness verify` will object: {problem}")
    print(f"Pack: {path}, {size(path.stat().st_size)}")


def verify(arguments: Namespace) -> int:
    found = verify_file(Path(arguments.file).expanduser(), Request(**given(arguments, Request.__struct_fields__)))
    if not found.report:
        print(f"The pack does NOT hold: {counted(len(found.problems), 'problem')}.")
        print(*(f"- {one_line(problem)}" for problem in found.problems), sep="\n")
        return 1
    for table in filter(None, [found.report.summary, found.rerun]):
        print_table(table)
    print(f"The tables, made again: {found.report.folder / 'report.md'}")
    print("The pack holds, but not all of it could be checked:" if found.unchecked else "The pack holds.")
    for line in found.unchecked:
        print(f"- {one_line(line)}")
    if not found.rerun:
        print("This cannot show that the predictions came from the packed code. --rerun ROW trains a row again.")
    return 0


def pool(arguments: Namespace) -> None:
    results = pool_sources(arguments.sources, arguments.grid, Path(arguments.out).expanduser())
    report = write_report(results, arguments.out, figures=not arguments.no_figures)
    for warning in results.warnings:
        say(warning)
    print_table(report.summary)
    print(f"Report: {report.folder / 'report.md'}")
