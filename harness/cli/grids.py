"""`harness grid`."""

import signal
from argparse import Namespace
from typing import TYPE_CHECKING

from harness.cli.flags.common import given
from harness.cli.reports import overrides_of, report
from harness.errors import RunError, UsageError
from harness.grids.definition import load_grid
from harness.grids.slurm import Slurm
from harness.inputs.names import choose
from harness.inputs.options import Places
from harness.inputs.values import convert
from harness.reports.formats import Table, print_table
from harness.terminal import duration, say

if TYPE_CHECKING:
    from harness.grids.launch import Launcher


def grid(arguments: Namespace) -> None:
    definition = load_grid(arguments.grid, overrides_of(arguments))
    if arguments.against:
        choose(f"row of {definition.name}", arguments.against, definition.rows)
    cluster = given(arguments, Slurm.__struct_fields__)
    if cluster and not arguments.slurm:
        raise UsageError(f"--{next(iter(cluster)).replace('_', '-')} is for clusters; add --slurm")
    from harness.engine.machine import keep_freed_memory
    from harness.grids.launch import Launcher, failure_message

    keep_freed_memory()
    places = Places(data_dir=arguments.data_dir, out=arguments.out)
    slurm = convert(cluster, Slurm, "") if arguments.slurm else None
    launcher = Launcher(definition, arguments.only, places, arguments.devices.split(","), slurm, say)
    if arguments.dry_run:
        return _print_preview(definition.name, launcher)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        failed = launcher.launch(arguments.insist)
    finally:
        signal.signal(signal.SIGTERM, previous)
    report(arguments)
    if failed:
        raise RunError(failure_message(failed))


def _print_preview(name: str, launcher: "Launcher") -> None:
    cells, rows = launcher.preview(), []
    for item, seconds in cells:
        cell, caveat = item.cell, item.plan.entry.method.caveat(item.plan.settings)
        time = (
            "unknown" if seconds is None else duration(seconds) if seconds else "" if item.state == "done" else "shared"
        )
        seeds = [str(cell.options.order_seed), str(cell.options.seed)]
        state = item.state + ", untuned" * item.plan.untuned
        rows.append([f"{cell.row} ({caveat})" if caveat else cell.row, cell.column, state, *seeds, time])
    known = [seconds for _, seconds in cells if seconds is not None]
    notes = [f"{len(cells)} cells, {sum(item.state == 'done' for item, _ in cells)} done."]
    if any(known):
        notes.append(
            f"Estimate: {duration(sum(known))} in all on one {launcher.devices[0].type} device, from a few timed steps "
            "here. It leaves out loading, statistics and solves, and takes started runs from their beginning."
        )
    if len(known) < len(cells):
        notes.append(f"{len(cells) - len(known)} cells have no estimate: it needs their sizes, backbone and device.")
    header = ["Row", "Benchmark", "State", "Order", "Seed", "Estimate"]
    print_table(Table("preview", f"{name}: dry run", header, rows, notes, text_columns=3))
