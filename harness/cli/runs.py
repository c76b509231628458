"""`harness run`."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from harness.cli.flags.common import given
from harness.errors import UsageError
from harness.records import Description, Record
from harness.reports.formats import Table, print_table
from harness.reports.notes import templates_of
from harness.spec.options import Options, Places
from harness.spec.values import convert
from harness.terminal import counted, duration, listed, some


def run(arguments: Namespace) -> None:
    options = convert(given(arguments, Options.__struct_fields__), Options, "")
    if arguments.order_seed and options.class_order:
        raise UsageError("--order-seed and --class-order both decide the class order; give one")
    from harness.engine import runner

    train_and_print(arguments, partial(runner.run, options))


def train_and_print(arguments: Namespace, train: Callable[..., tuple[Record, Path]]) -> None:
    from harness.engine.machine import keep_freed_memory

    keep_freed_memory()
    # What a user's method prints is progress too.
    with redirect_stdout(sys.stderr):
        record, folder = train(Places(**given(arguments, Places.__struct_fields__)), fresh=arguments.fresh)
    if arguments.json:
        sys.stdout.buffer.write(record.to_json())
    else:
        print_summary(record, folder)


def print_summary(record: Record, folder: Path) -> None:
    description, measured = record.description, record.measured
    identity = record.identity
    by_domain = {"Domain": [", ".join(identity.domains)] if description.all_at_once else identity.domains}
    columns: dict[str, Sequence[Any]] = {"Task": range(1, len(measured.accuracy) + 1)}
    columns |= by_domain if identity.domains else {"Classes": list(accumulate(identity.task_sizes))}
    columns |= {"Accuracy": measured.accuracy, "Top-5": measured.top5_accuracy}
    if any(measured.domain_mean_accuracy):
        columns["Mean over domains"] = measured.domain_mean_accuracy
    if identity.shots and any(measured.new_accuracy):
        columns |= {"Base": measured.base_accuracy, "New": measured.new_accuracy}
        columns["Harmonic"] = measured.harmonic_accuracy
    rows = [[_cell(value) for value in row] for row in zip(*columns.values(), strict=True)]
    print_table(Table("run", f"{description.headline}, scored on {identity.scored_on} images", [*columns], rows))
    forgetting = _cell(measured.forgetting) + (f"   drop {_cell(measured.drop)}" if identity.shots else "")
    average = "n/a" if description.all_at_once else f"{measured.average_accuracy:.2f}"
    print(
        f"Ā {average}   A_B {measured.last_accuracy:.2f}   forgetting {forgetting}   time {duration(measured.seconds)}"
    )
    for line in [*_published_lines(record), *_settings_lines(description), *_other_lines(record)]:
        print(line)
    print(f"Run: {folder}")


def _cell(value: object) -> str:
    return "n/a" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _published_lines(record: Record) -> Iterator[str]:
    if published := record.description.published:
        figures = [("Ā", published.average_accuracy, record.measured.average_accuracy)]
        figures += [("A_B", published.last_accuracy, record.measured.last_accuracy)] if published.last_accuracy else []
        gaps = ", ".join(f"{symbol} {theirs:.2f} (gap {ours - theirs:+.2f})" for symbol, theirs, ours in figures)
        yield f"Published: {gaps}, quoted from {published.source}"
        yield from (f"Published: {caveat}" for caveat in published.caveats)
    if record.description.published_split == "counts":
        yield "Data: taken for the published split by its counts, not by a checksum"


def _settings_lines(description: Description) -> Iterator[str]:
    origin = description.settings_origin
    source = f"{origin.base}, with {listed(origin.changed)}" if origin.changed else origin.base
    if description.untuned:
        yield f"Settings: untuned for this data; {source}"
    elif tuning := description.tuning:
        yield f"Settings: {source}; tuned in {counted(tuning.trials, 'trial')}, for {tuning.rule_text}"
    elif description.recipe or origin.changed:
        yield f"Settings: {source}"
    if origin.nearest:
        yield f"Settings: nearest recipe: {origin.nearest}"
    if origin.profile:
        yield f"Settings: {origin.profile}"


def _other_lines(record: Record) -> Iterator[str]:
    if phrases := record.description.scenario.phrases():
        yield f"Scenario: {'; '.join(phrases)}"
    if statistics := record.identity.normalise:
        yield "Pixels: normalised with mean {} and deviation {}".format(*statistics)
    if record.description.unnormalised:
        yield "Pixels: not normalised, though these are not the papers' weights"
    if wording := record.identity.wording:
        yield f"Names: {some(list(wording.names.values()), 4)}; read in {templates_of(record)}"
    if count := record.measured.cached_features:
        yield f"Time: helped by the cached features of {counted(count, 'image')}"
    if record.identity.edits:
        yield f"Code: with edits to {', '.join(record.identity.edits)}"
    yield from (f"Note: {note}" for note in record.measured.notes)
    yield from (f"Data: {note}" for note in record.context.data_notes)
