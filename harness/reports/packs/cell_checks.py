"""Whether the run that fills a cell is the one that the cell's options ask for."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from benchmarks.spec import spelling
from benchmarks.splits import parse_split
from harness.records import Record
from harness.spec.benches import shipped_spec
from harness.spec.options import Options, is_method_file
from harness.spec.yamlfile import SUFFIXES


def option_problems(options: Options, run: Record) -> Iterator[str]:
    """Yield each option that the run does not follow."""
    identity, description = run.identity, run.description
    bench = shipped_spec(options.bench)
    asked_and_found: dict[str, tuple[Any, Any]] = {
        "method": ("" if is_method_file(options.method) else options.method, identity.deciding["method"]),
        "bench": (bench and bench.name, description.bench),
        "seed": (options.seed, identity.seed),
        "image_size": (options.image_side, identity.image_size),
        "precision": (None if options.precision == "auto" else options.precision, identity.precision),
        "scored_on": ("validation" if options.validation else "test", identity.scored_on),
        "shots": (options.shots, identity.shots),
        "random_shots": (options.random_shots, identity.random_shots),
        "imbalance": (options.imbalance, identity.imbalance),
        "view": (options.view, description.view),
        "domain_labels": (None if description.all_at_once else options.domain_labels, identity.domain_labels),
        "task_sizes": (_task_sizes(options, run), identity.task_sizes),
        "options": (options.hashed_as_given, identity.options),
    }
    asked_and_found |= _settings(options, run)
    for name, (asked, found) in asked_and_found.items():
        if asked is not None and not _is_same(asked, found):
            yield f"its run has {name} {found or repr(found)}, and the grid asks for {asked or 'a file'}"
    if description.origin.changed and not (options.set or options.epochs is not None):
        yield f"its run changes {', '.join(description.origin.changed)}, and the grid changes no setting"


def _task_sizes(options: Options, run: Record) -> list[int] | None:
    if not options.split or run.description.all_at_once:
        return None
    tasks = parse_split(options.split).tasks(len(run.identity.class_order))
    return [len(task) for task in tasks[: options.first_tasks]]


def _settings(options: Options, run: Record) -> dict[str, tuple[Any, Any]]:
    """Return each setting that the grid or the cell's origin states, with its value in the run."""
    stated = dict(run.description.origin.changed)
    if options.epochs is not None and not options.set:
        stated["epochs"] = options.epochs
    stated = {spelling(name): value for name, value in (stated | options.set).items()}
    settings = run.identity.settings
    return {
        f"settings.{name}": (stated[spelling(name)], settings[name]) for name in settings if spelling(name) in stated
    }


def _is_same(typed: Any, stored: Any) -> bool:
    """Return whether a value as it was typed, perhaps as text, is the one that a record holds."""
    if isinstance(stored, bool):
        return (str(typed).lower() in ("true", "1", "yes", "on")) == stored
    if isinstance(stored, int | float):
        return float(typed) == stored
    if isinstance(typed, str) and not isinstance(stored, str):
        return True  # only the method's own types could read this text
    return spelling(typed) == spelling(stored) if isinstance(typed, str) else typed == stored


def names_of(options: Options, run: Record) -> dict[str, tuple[str, str]]:
    """Return the names that the grid and the record give to the user's files, which may have been renamed since."""
    names = {"weights": (PurePath(options.backbone_name).name, PurePath(run.description.backbone).name)}
    if is_method_file(options.method):
        names["method"] = (PurePath(options.method).stem, run.identity.method)
    if not (shipped_spec(options.bench) or options.bench.lower().endswith(SUFFIXES)):
        names["data"] = (PurePath(options.bench).name.partition(".")[0], run.description.bench.partition(".")[0])
    return names
