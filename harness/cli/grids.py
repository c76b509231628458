"""`harness grid`."""

import signal
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from harness.cli.flags.common import given
from harness.cli.reports import changes_of, check_report_flags, conclude
from harness.engine.machine import keep_freed_memory
from harness.errors import RunError, UsageError
from harness.reports.formats import Table, print_table
from harness.spec.values import convert
from harness.sweep.definition import load_grid
from harness.sweep.file import overrides_from
from harness.sweep.launch import Estimated, Launch, Launcher, failure_message
from harness.sweep.slurm import Slurm
from harness.sweep.survey import State
from harness.terminal import counted, duration


def grid(arguments: Namespace) -> None:
    definition = load_grid(arguments.grid, overrides_from(changes_of(arguments)))
    check_report_flags(arguments, definition)
    launcher = Launcher(definition, launch_of(arguments))
    if arguments.dry_run:
        return _print_preview(definition.name, launcher)
    with interruptible():
        failed = launcher.launch()
    conclude(arguments)
    if failed:
        raise RunError(failure_message(failed))


def launch_of(arguments: Namespace) -> Launch:
    keep_freed_memory()
    cluster = given(arguments, Slurm.__struct_fields__)
    if cluster and not arguments.slurm:
        raise UsageError(f"--{next(iter(cluster)).replace('_', '-')} is for clusters; add --slurm")
    slurm, devices = convert(cluster, Slurm, "") if arguments.slurm else None, arguments.devices.split(",")
    typed = given(arguments, Launch.__struct_fields__)
    typed.update(devices=devices, slurm=slurm)
    return Launch(**typed)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let SIGTERM act as Ctrl-C, so that workers and cluster jobs are stopped."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _print_preview(name: str, launcher: Launcher) -> None:
    cells, rows = launcher.preview(), []
    for item, seconds in cells:
        cell, caveat = item.cell, item.plan.entry.method.caveat(item.plan.settings)
        without_run = "" if item.state == State.DONE else "shared"
        time = "unknown" if seconds is None else duration(seconds) if seconds else without_run
        seeds = [str(cell.options.order_seed), str(cell.options.seed)]
        state = f"{item.state}, untuned" if item.plan.origin.untuned else str(item.state)
        rows.append([f"{cell.row} ({caveat})" if caveat else cell.row, cell.column, state, *seeds, time])
    done = sum(item.state == State.DONE for item, _ in cells)
    notes = [f"{counted(len(cells), 'cell')}, {done} done.", *estimate_notes(cells), *launcher.needs(cells)]
    header = ["Row", "Benchmark", "State", "Order", "Seed", "Estimate"]
    print_table(Table("preview", f"{name}: dry run", header, rows, notes, text_columns=3))


def estimate_notes(cells: list[Estimated]) -> list[str]:
    known, notes = [seconds for _, seconds in cells if seconds is not None], []
    if any(known):
        notes.append(
            f"Estimate: {duration(sum(known))} in all on one {cells[0][0].plan.device.type} device, from a few timed "
            "steps here. It leaves out loading, statistics and solves, and takes started runs from their beginning."
        )
    if len(known) < len(cells):
        notes.append(f"{len(cells) - len(known)} cells have no estimate: it needs their sizes, backbone and device.")
    return notes
