"""What a reader must know about a table's figures, one fact per line."""

from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import PurePath

from msgspec.structs import replace

from harness.records import Record
from harness.reports.collect import Pool, Results
from harness.reports.statistics import units, what_varied
from harness.terminal import counted, listed

Key = tuple[str, str]
_MOST_NAMED = 4
_SAID_ELSEWHERE = ("backbone", "image_size", "precision", "normalise")


def model_of(run: Record) -> str:
    backbone = PurePath(run.description.backbone)
    name, statistics = backbone.name if backbone.is_absolute() else run.description.backbone, run.identity.normalise
    mean = ", ".join(f"{value:.3g}" for value in dict.fromkeys(statistics[0])) if statistics else ""
    pixels = f"pixels normalised by the mean {mean}" if mean else "pixels in [0, 1]"
    return f"{name} at {run.identity.image_size} px, on {pixels}"


def scenario_of(run: Record) -> str:
    """The form of a domain's labels stands beside each row's name."""
    scenario = run.description.scenario
    return ", ".join([scenario.kind, *replace(scenario, domain_labels=None).phrases()])


def setting_notes(results: Results) -> list[str]:
    """These stand under every table and figure."""
    if not results.runs:
        return ["No run has finished."]
    notes = [*model_notes(results), *scenario_notes(results)]
    if any(run.identity.scored_on == "validation" for run in results.runs):
        notes.append(f"Scored on {_mostly(results, lambda pool: f'{pool.runs[0].identity.scored_on} images')}.")
    return notes


def model_notes(results: Results) -> list[str]:
    model = _mostly(results, lambda pool: model_of(pool.runs[0]))
    notes = [f"Measured with {model}, in {_mostly(results, lambda pool: _arithmetic(pool.runs[0]))}."]
    return [*notes, f"Changed in every cell: {changes(results)}."] if changes(results) else notes


def scenario_notes(results: Results) -> list[str]:
    unusual = any(run.description.scenario.phrases() for run in results.runs)
    notes = [f"Scenario: {_mostly(results, lambda pool: scenario_of(pool.runs[0]))}."] if unusual else []
    if any(pool.domains for pool in results.pools.values()):
        notes.append("Labels are shared by all domains, or are pairs of a class and a domain.")
    return notes


def _arithmetic(run: Record) -> str:
    return f"{run.identity.precision} on {'a GPU' if run.identity.device == 'cuda' else 'a CPU'}"


def changes(results: Results) -> str:
    """The flags that were laid over the grid's file."""
    options = dict(results.manifest.overrides.options)
    options |= options.pop("set", {})
    return listed({key: value for key, value in options.items() if key not in _SAID_ELSEWHERE})


def sample_line(results: Results) -> str:
    sample = _mostly(results, lambda pool: f"n = {len(units(pool.runs))}, {what_varied(pool)}")
    spread = any(len(units(pool.runs)) > 1 for pool in results.pools.values())
    return f"Mean ± standard deviation; {sample}." if spread else f"{sample}."


def data_notes(results: Results) -> list[str]:
    pools = [(column, pool) for column in results.columns for pool in results.staged(column)]
    notes = list(dict.fromkeys(f"{column}: {_describe_data(pool)}." for column, pool in pools))
    cells = cells_by(results, lambda key, pool: [templates_of(pool.runs[0])])
    return notes + [f"Class names are read in {text} by {which(results, keys)}." for text, keys in cells.items()]


def templates_of(run: Record) -> str:
    """Empty for a method that reads no text."""
    if not run.identity.wording:
        return ""
    first, *others = run.identity.wording.templates
    return f"“{first}”" + (f" and {counted(len(others), 'other template')}" if others else "")


def unlike_notes(results: Results) -> list[str]:
    unlike = [c for (_, c), pool in results.finished.items() if not pool.comparable_with(results.staged(c)[0])]
    note = "The rows of {} differ in data, split or scenario; only like rows are compared."
    return [note.format(column) for column in dict.fromkeys(unlike)]


def _describe_data(pool: Pool) -> str:
    run = pool.runs[0]
    context, description = run.context, run.description
    tasks = f"{description.split} in {counted(len(run.identity.task_sizes), 'task')}"
    if pool.domains:
        one_order = len({each.identity.order for each in pool.runs}) == 1
        tasks = " → ".join(pool.domains) if one_order else _joined(sorted(pool.domains))
        tasks += ", pooled over the domains so far" if pool.has_matrix else ", on one fixed test set"
    facts = [
        f"{description.scenario.kind}, {tasks}",
        f"{context.train_images:,} training and {context.test_images:,} {run.identity.scored_on} images",
    ]
    if description.published_split == "counts":
        facts.append("taken for the published split by its counts")
    return "; ".join([*facts, *context.data_notes])


def absence_notes(results: Results) -> list[str]:
    note = (
        "Runs that are missing, failed, damaged or stale (made before their method, settings, data or weights "
        "changed) are left out. Launching the grid again runs them."
    )
    return [note] if any(pool.absent for pool in results.pools.values()) else []


def run_notes(results: Results) -> list[str]:
    """What the runs themselves warned of."""
    cells = cells_by(results, lambda key, pool: [note for run in pool.runs for note in run.measured.notes])
    if len(cells) > _MOST_NAMED:
        noted = dict.fromkeys(key for keys in cells.values() for key in keys)
        return [f"The records of {which(results, noted)} hold warnings, under `notes`."]
    return [f"In {which(results, keys)}: {note.rstrip('.')}." for note, keys in cells.items()]


def cache_notes(results: Results) -> list[str]:
    cached = [key for key, pool in results.finished.items() if pool.was_cached]
    return [f"Features cached by earlier runs shortened the time of {which(results, cached)}."] if cached else []


def grid_notes(results: Results) -> list[str]:
    rows = results.manifest.rows.values()
    return [*results.look.notes, *dict.fromkeys(f"{row.name}: {row.note}" for row in rows if row.note)]


def cells_by(results: Results, describe: Callable[[Key, Pool], list[str]]) -> dict[str, list[Key]]:
    """The finished cells under each of the texts that describe them."""
    cells = defaultdict(list)
    for key, pool in results.finished.items():
        for text in filter(None, dict.fromkeys(describe(key, pool))):
            cells[text].append(key)
    return cells


def which(results: Results, keys: Collection[Key]) -> str:
    """Some of the finished cells in few words: as whole rows, as whole benchmarks, or one by one."""
    others = [key for key in results.finished if key not in keys]
    for axis, noun in enumerate(("row", "benchmark")):
        ours, theirs = (list(dict.fromkeys(key[axis] for key in part)) for part in (keys, others))
        if set(ours).isdisjoint(theirs):
            return _in_short(ours, theirs, noun)
    return _in_short([" on ".join(key) for key in keys], [" on ".join(key) for key in others], "cell")


def _in_short(names: list[str], others: list[str], noun: str) -> str:
    if len(names) > 1 and not others:
        return f"every {noun}"
    if len(others) < min(len(names) - 1, _MOST_NAMED):
        return f"every {noun} but {_joined(others)}" if others else names[0]
    return _joined(names) if len(names) <= _MOST_NAMED else counted(len(names), noun)


def _joined(names: list[str]) -> str:
    separator = "; " if any("," in name for name in names) else ", "
    return " and ".join(filter(None, [separator.join(names[:-1]), names[-1]]))


def _mostly(results: Results, describe: Callable[[Pool], str]) -> str:
    """The commonest description, and then the exceptions."""
    cells = cells_by(results, lambda key, pool: [describe(pool)])
    usual, *rare = sorted(cells, key=lambda text: -len(cells[text]))
    exceptions = "; ".join(f"{which(results, cells[text])}: {text}" for text in rare)
    return f"{usual} ({exceptions})" if rare else usual
