"""What a reader must know about a table's figures, one fact per line."""

from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import PurePath

from msgspec.structs import replace

from harness.records import Record
from harness.reports.results import Key, Pool, Results
from harness.reports.statistics import units, what_varied
from harness.spec.identity import in_words
from harness.terminal import counted, listed

_MOST_NAMED = 4
_SAID_ELSEWHERE = ("backbone", "image_size", "precision", "normalise", "view")
_VIEWS = {"papers": "the papers' crop", "centre": "the centre view, with no margin cut", "squash": "the squashed view"}


def model_of(pool: Pool) -> str:
    run = pool.runs[0]
    name = _short_name(run.description.backbone)
    asked = PurePath(pool.asked.backbone).name
    if asked and asked.lower() != PurePath(name).name.lower():
        name = f"{name} (which the grid calls {asked})"
    pixels = "pixels in [0, 1]"
    if statistics := run.identity.normalise:
        pixels = "pixels normalised by the mean " + ", ".join(f"{value:.3g}" for value in dict.fromkeys(statistics[0]))
    view = f", tested in {_VIEWS[run.identity.chosen_view]}" if run.identity.chosen_view else ""
    return f"{name} at {run.identity.image_size} px, on {pixels}{view}"


def _short_name(backbone: str) -> str:
    return PurePath(backbone).name if PurePath(backbone).is_absolute() else backbone


def scenario_of(run: Record) -> str:
    """Return the scenario in words, without the form of a domain's labels, which stands beside each row's name."""
    scenario = run.description.scenario
    return ", ".join([scenario.kind, *replace(scenario, domain_labels=None).phrases()])


def setting_notes(results: Results) -> list[str]:
    """Return the notes that stand under every table and figure."""
    if not results.runs:
        return ["No cell has a usable run."]
    notes = [*model_notes(results), *scenario_notes(results)]
    if any(run.identity.scored_on == "validation" for run in results.runs):
        notes.append(
            f"Scored on {_usual_and_exceptions(results, lambda pool: f'{pool.runs[0].identity.scored_on} images')}."
        )
    return notes


def model_notes(results: Results) -> list[str]:
    model = _usual_and_exceptions(results, model_of)
    notes = [f"Measured with {model}, in {_usual_and_exceptions(results, lambda pool: _arithmetic(pool.runs[0]))}."]
    return [*notes, f"Changed in every cell: {changes(results)}."] if changes(results) else notes


def scenario_notes(results: Results) -> list[str]:
    unusual = any(run.description.scenario.phrases() for run in results.runs)
    notes = [f"Scenario: {_usual_and_exceptions(results, lambda pool: scenario_of(pool.runs[0]))}."] if unusual else []
    if any(pool.domains for pool in results.pools.values()):
        notes.append("Labels are shared by all domains, or are pairs of a class and a domain.")
    return notes


def _arithmetic(run: Record) -> str:
    return f"{run.identity.precision} on {'a GPU' if run.identity.device == 'cuda' else 'a CPU'}"


def changes(results: Results) -> str:
    """Return the flags that were laid over the grid's file."""
    options = dict(results.manifest.overrides.options)
    options |= options.pop("set", {})
    return listed({key: value for key, value in options.items() if key not in _SAID_ELSEWHERE})


def sample_line(results: Results) -> str:
    sample = _usual_and_exceptions(results, lambda pool: f"n = {len(units(pool.runs))}, {what_varied(pool)}")
    spread = any(len(units(pool.runs)) > 1 for pool in results.pools.values())
    return f"Mean ± standard deviation; {sample}." if spread else f"{sample}."


def data_notes(results: Results) -> list[str]:
    pools = [(column, pool) for column in results.columns for pool in results.staged(column)]
    notes = list(dict.fromkeys(f"{column}: {_describe_data(pool)}." for column, pool in pools))
    cells = cells_by(results, lambda key, pool: [templates_of(pool.runs[0])])
    return notes + [
        f"Class names are read in {text} by {cells_in_words(results, keys)}." for text, keys in cells.items()
    ]


def templates_of(run: Record) -> str:
    """Return the templates in words, or nothing for a method that reads no text."""
    if not run.identity.wording:
        return ""
    first, *others = run.identity.wording.templates
    return f"“{first}”" + (f" and {counted(len(others), 'other template')}" if others else "")


def unlike_notes(results: Results) -> list[str]:
    notes = []
    for (_, column), pool in results.finished.items():
        if unlike := pool.unlike(results.staged(column)[0]):
            notes.append(f"The rows of {column} differ in {in_words(unlike)}; only like rows are compared.")
    return list(dict.fromkeys(notes))


def _describe_data(pool: Pool) -> str:
    run = pool.runs[0]
    context, description = run.context, run.description
    tasks = f"{description.split} in {counted(len(run.identity.task_sizes), 'task')}"
    if pool.domains:
        tasks = " → ".join(pool.domains) if len(pool.orders) == 1 else _joined(sorted(pool.domains))
        tasks += ", pooled over the domains so far" if pool.has_matrix else ", on one fixed test set"
    facts = [
        f"{description.scenario.kind}, {tasks}",
        f"{context.train_images:,} training and {context.test_images:,} {run.identity.scored_on} images",
    ]
    return "; ".join([*facts, *context.data_notes])


def absence_notes(results: Results) -> list[str]:
    note = (
        "Runs that are missing, failed, damaged or stale (made before their method, settings, data or weights "
        "changed) are left out. Launching the grid again runs them."
    )
    return [note] if any(pool.absent for pool in results.pools.values()) else []


def grid_notes(results: Results) -> list[str]:
    rows = results.manifest.rows.values()
    return [*results.look.notes, *dict.fromkeys(f"{row.name}: {row.note}" for row in rows if row.note)]


def cells_by(results: Results, describe: Callable[[Key, Pool], list[str]]) -> dict[str, list[Key]]:
    """Return the finished cells under each of the texts that describe them."""
    cells = defaultdict(list)
    for key, pool in results.finished.items():
        for text in filter(None, dict.fromkeys(describe(key, pool))):
            cells[text].append(key)
    return cells


def cells_in_words(results: Results, keys: Collection[Key]) -> str:
    """Name some of the finished cells in few words: as whole rows, as whole benchmarks, or one by one."""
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


def _usual_and_exceptions(results: Results, describe: Callable[[Pool], str]) -> str:
    """Return the commonest description, and then the exceptions."""
    cells = cells_by(results, lambda key, pool: [describe(pool)])
    usual, *rare = sorted(cells, key=lambda text: -len(cells[text]))
    exceptions = "; ".join(f"{cells_in_words(results, cells[text])}: {text}" for text in rare)
    return f"{usual} ({exceptions})" if rare else usual
