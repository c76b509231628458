"""`harness run`."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import harness
from harness.cli.flags.common import given
from harness.records import Record, record_from
from harness.reports.formats import Table, print_table
from harness.reports.notes import templates_of
from harness.spec.description import Origin
from harness.spec.options import Options, Places
from harness.terminal import counted, duration, first_few, listed


def run(arguments: Namespace) -> None:
    train_and_print(arguments, harness.run, Options.__struct_fields__)


def train_and_print(arguments: Namespace, train: Callable[..., dict[str, Any]], flags: tuple[str, ...]) -> None:
    from harness.engine.machine import keep_freed_memory

    keep_freed_memory()
    # What a user's method prints is progress too.
    with redirect_stdout(sys.stderr):
        fields = train(**given(arguments, (*flags, *Places.__struct_fields__, "fresh")))
    record = record_from(fields, Path(arguments.out).expanduser() / Path(fields["folder"]).name)
    if arguments.json:
        sys.stdout.buffer.write(record.to_json())
    else:
        print_summary(record)


def print_summary(record: Record) -> None:
    description, measured = record.description, record.measured
    columns = _columns(record)
    rows = [[_cell(value) for value in row] for row in zip(*columns.values(), strict=True)]
    print_table(Table("run", f"{description.headline}, scored on {record.identity.scored_on} images", [*columns], rows))
    forgetting = _cell(measured.forgetting) + (f"   drop {_cell(measured.drop)}" if record.identity.shots else "")
    average = "n/a" if description.all_at_once else f"{measured.average_accuracy:.2f}"
    print(
        f"Ā {average}   A_B {measured.last_accuracy:.2f}   forgetting {forgetting}   time {duration(measured.seconds)}"
    )
    for line in [*_published_lines(record), *_settings_lines(description.origin), *_other_lines(record)]:
        print(line)
    for finding in record.findings:
        print(f"Warning: {finding.text}")
    print(f"Run: {record.folder}")


def _columns(record: Record) -> dict[str, Sequence[Any]]:
    identity, value = record.identity, record.value
    columns: dict[str, Sequence[Any]] = {"Task": range(1, len(identity.task_sizes) + 1)}
    if identity.domains:
        columns["Domain"] = [", ".join(identity.domains)] if record.description.all_at_once else identity.domains
    else:
        columns["Classes"] = identity.seen
    columns |= {"Accuracy": value("accuracy"), "Top-5": value("top5_accuracy")}
    if any(value("domain_mean_accuracy")):
        columns["Mean over domains"] = value("domain_mean_accuracy")
    if identity.shots and value("new_accuracy")[-1] is not None:
        columns |= {
            "Base": value("base_accuracy"),
            "New": value("new_accuracy"),
            "Harmonic": value("harmonic_accuracy"),
        }
    return columns


def _cell(value: object) -> str:
    return "n/a" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _published_lines(record: Record) -> Iterator[str]:
    if published := record.description.published:
        figures = [("Ā", published.average_accuracy, record.measured.average_accuracy)]
        figures += [("A_B", published.last_accuracy, record.measured.last_accuracy)] if published.last_accuracy else []
        gaps = ", ".join(f"{symbol} {theirs:.2f} (gap {ours - theirs:+.2f})" for symbol, theirs, ours in figures)
        yield f"Published: {gaps}, quoted from {published.source}"
        yield from (f"Published: {caveat}" for caveat in published.caveats)


def _settings_lines(origin: Origin) -> Iterator[str]:
    source = f"{origin.base}, with {listed(origin.changed)}" if origin.changed else origin.base
    if origin.untuned:
        yield f"Settings: untuned for this data; {source}"
    elif tuning := origin.tuning:
        yield f"Settings: {source}; tuned in {counted(tuning.trials, 'trial')}, for {tuning.rule_text}"
    elif origin.recipe or origin.changed:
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
    if view := record.identity.chosen_view:
        yield f"View: {view}, which is not the one that goes with these weights"
    if record.description.unnormalised:
        yield "Pixels: not normalised, though these are not the papers' weights"
    if wording := record.identity.wording:
        yield f"Names: {first_few(list(wording.names.values()), 4)}; read in {templates_of(record)}"
    if count := record.measured.cached_features:
        yield f"Time: helped by the cached features of {counted(count, 'image')}"
    if record.identity.edits:
        yield f"Code: with edits to {', '.join(record.identity.edits)}"
    yield from (f"Data: {note}" for note in record.context.data_notes)
