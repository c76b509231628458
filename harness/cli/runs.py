"""`harness run`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from itertools import accumulate
from pathlib import Path

from harness.cli.flags.common import given
from harness.inputs.options import Options, Places
from harness.inputs.values import convert
from harness.records import Record
from harness.reports.formats import Table, print_table
from harness.terminal import duration, listed


def run(arguments: Namespace) -> None:
    options = convert(given(arguments, Options.__struct_fields__), Options, "")
    from harness.engine import machine, runner

    machine.keep_freed_memory()
    # What a user's method prints is progress too.
    with redirect_stdout(sys.stderr):
        record, folder = runner.run(
            options, Places(**given(arguments, Places.__struct_fields__)), fresh=arguments.fresh
        )
    if arguments.json:
        sys.stdout.buffer.write(record.to_json())
    else:
        _print_summary(record, folder)


def _print_summary(record: Record, folder: Path) -> None:
    description, measured = record.description, record.measured
    stages = zip(accumulate(record.identity.task_sizes), measured.accuracy, measured.top5_accuracy, strict=True)
    rows = [[str(task), str(seen), f"{top1:.2f}", f"{top5:.2f}"] for task, (seen, top1, top5) in enumerate(stages, 1)]
    title = f"{description.headline}, scored on {record.identity.scored_on} images"
    print_table(Table("run", title, ["Task", "Classes", "Accuracy", "Top-5"], rows))
    forgetting = "n/a" if measured.forgetting is None else f"{measured.forgetting:.2f}"
    print(
        f"Ā {measured.average_accuracy:.2f}   A_B {measured.last_accuracy:.2f}   "
        f"forgetting {forgetting}   time {duration(measured.seconds)}"
    )
    if published := description.published:
        figures = [("Ā", published.average_accuracy, measured.average_accuracy)]
        figures += [("A_B", published.last_accuracy, measured.last_accuracy)] if published.last_accuracy else []
        gaps = ", ".join(f"{symbol} {theirs:.2f} (gap {ours - theirs:+.2f})" for symbol, theirs, ours in figures)
        print(f"Published: {gaps}, quoted from {published.source}")
    if description.published_split == "counts":
        print("Data: taken for the published split by its counts, not by a checksum")
    origin = description.settings_origin
    changed = f", with {listed(origin.changed)}" if origin.changed else ""
    if description.untuned or changed:
        print(f"Settings: {'untuned for this data; ' if description.untuned else ''}{origin.base}{changed}")
    for note in filter(None, [origin.nearest and f"nearest recipe: {origin.nearest}", origin.profile]):
        print(f"Settings: {note}")
    if record.identity.edits:
        print(f"Code: with edits to {', '.join(record.identity.edits)}")
    for note in measured.notes:
        print(f"Note: {note}")
    for note in record.context.data_notes:
        print(f"Data: {note}")
    print(f"Run: {folder}")
