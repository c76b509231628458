"""What a reader must know about a table's figures."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import PurePath

from harness.inputs.options import PROFILES
from harness.records import Record
from harness.reports.collect import Pool, Results
from harness.reports.statistics import units, what_varied

UNTUNED, CAVEAT = "†", "‡"
_MOST_NAMED = 6


def marks(results: Results, row: str, column: str) -> str:
    pool = results.pools[row, column]
    if not (pool.runs and pool.description):
        return ""
    return UNTUNED * pool.description.untuned + CAVEAT * (results.row_title(row, column) != results.row_title(row))


def model_of(run: Record) -> str:
    backbone = PurePath(run.description.backbone)
    return f"{backbone.name if backbone.is_absolute() else run.description.backbone} at {run.identity.image_size} px"


def setting_line(results: Results) -> str:
    """Fit to stand under a figure too."""
    paper = f"{PROFILES['paper'].backbone} at {PROFILES['paper'].image_size} px"
    runs = results.runs
    own = not all(run.description.published_split and model_of(run) == paper for run in runs)
    text = _per_cell(results, lambda pool: f"{model_of(pool.runs[0])}, {_arithmetic(pool.runs[0])}")
    sentences = [f"Measured with {text}.", *["This is not the paper's benchmark."] * own]
    if any(run.identity.scored_on == "validation" for run in runs):
        sentences.append(f"Scored on {_per_cell(results, lambda pool: f'{pool.runs[0].identity.scored_on} images')}.")
    if changed := changes(results):
        sentences.append(f"Changed in every cell: {changed}.")
    return " ".join(sentences) if runs else "No run has finished."


def changes(results: Results) -> str:
    """The flags that were laid over the grid's file, but for those that the model's description covers."""
    options = dict(results.grid.overrides.options)
    options |= options.pop("set", {})
    shown = {key: value for key, value in options.items() if key not in ("backbone", "image_size", "precision")}
    return ", ".join(f"{key}={value}" for key, value in shown.items())


def _arithmetic(run: Record) -> str:
    return f"{run.identity.precision} on {'a GPU' if run.identity.device == 'cuda' else 'a CPU'}"


def sample_line(results: Results) -> str:
    return _per_cell(results, lambda pool: f"n = {len(units(pool.runs))}, {what_varied(pool)}")


def data_notes(results: Results) -> list[str]:
    notes = []
    for column in results.columns:
        pools = [pool for row in results.rows if (pool := results.pools[row, column]).runs]
        described = dict.fromkeys(_describe_data(pool.runs[0]) for pool in pools)
        notes += [f"{column}: {text}." for text in described]
        if len({pool.problem for pool in pools}) > 1:
            notes.append(f"The rows of {column} differ in data or split; only rows that share both are compared.")
    return notes


def _describe_data(run: Record) -> str:
    context, tasks = run.context, len(run.identity.task_sizes)
    sizes = f"{context.train_images:,} training and {context.test_images:,} {run.identity.scored_on} images"
    matched = ["taken for the published split by its counts"] * (run.description.published_split == "counts")
    return "; ".join(
        [f"{run.description.split}, {tasks} task{'s' * (tasks > 1)}, {sizes}", *matched, *context.data_notes]
    )


def mark_notes(results: Results) -> list[str]:
    notes, by_note = [], defaultdict(list)
    for (row, column), pool in results.pools.items():
        if pool.runs and pool.description:
            if CAVEAT in marks(results, row, column):
                notes.append(f"{CAVEAT} {row} on {column}: {pool.caveat}.")
            origin = pool.description.settings_origin
            if pool.description.untuned:
                changed = " except for what the grid sets" if origin.changed else ""
                by_note[f"{UNTUNED} Untuned for this data, with {origin.base}{changed}"].append(row)
            if origin.profile:
                by_note[f"The {origin.profile}"].append(row)
    notes += [f"{note}: {_some(rows)}." for note, rows in by_note.items()]
    if any(pool.absent for pool in results.pools.values()):
        notes.append(
            "Runs that are missing, failed, damaged or stale (made before their method, settings, data or weights "
            "changed) are left out. `harness grid` runs them."
        )
    return notes


def grid_notes(results: Results) -> list[str]:
    return [
        *results.grid.file.notes,
        *dict.fromkeys(f"{row.name}: {row.extras.note}" for row in results.grid.rows.values() if row.extras.note),
    ]


def _per_cell(results: Results, describe: Callable[[Pool], str]) -> str:
    """One description if all cells share it, and else each with the rows or columns that it is for."""
    cells = defaultdict(list)
    for key, pool in results.pools.items():
        if pool.runs:
            cells[describe(pool)].append(key)
    if len(cells) == 1:
        return next(iter(cells))
    parts = []
    for text, keys in cells.items():
        others = [key for other, its_keys in cells.items() if other != text for key in its_keys]
        axes = [axis for axis in (0, 1) if {key[axis] for key in keys}.isdisjoint(key[axis] for key in others)]
        parts.append(f"{text} ({_some([key[axes[0]] if axes else ' on '.join(key) for key in keys])})")
    return "; ".join(parts)


def _some(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED + 4 else ""
    return "; ".join(names[:_MOST_NAMED] if more else names) + more
