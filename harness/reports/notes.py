"""What a reader must know about a table's figures, one fact per line."""

from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import PurePath

from harness.inputs.options import PAPERS_BACKBONES, PROFILES
from harness.records import Record
from harness.reports.collect import Pool, Results
from harness.reports.statistics import units, what_varied
from harness.terminal import counted, listed

Key = tuple[str, str]
_MOST_NAMED = 4
_SAID_ELSEWHERE = ("backbone", "image_size", "precision", "normalise")


def model_of(run: Record) -> str:
    backbone = PurePath(run.description.backbone)
    model = f"{backbone.name if backbone.is_absolute() else run.description.backbone} at {run.identity.image_size} px"
    return f"{model} with normalised pixels" if run.identity.normalise else model


def scenario_of(run: Record) -> str:
    return ", ".join(["class-incremental", *run.description.scenario.phrases()])


def setting_notes(results: Results) -> list[str]:
    """These stand under every table and figure."""
    runs = results.runs
    if not runs:
        return ["No run has finished."]
    model, arithmetic = _mostly(results, _first(model_of)), _mostly(results, _first(_arithmetic))
    notes = [f"Measured with {model}, in {arithmetic}."]
    if not all(map(_is_the_papers_benchmark, runs)):
        notes[0] += " This is not the paper's benchmark."
    if any(run.description.scenario.phrases() for run in runs):
        notes.append(f"Scenario: {_mostly(results, _first(scenario_of))}.")
    if any(run.identity.scored_on == "validation" for run in runs):
        notes.append(f"Scored on {_mostly(results, _first(lambda run: f'{run.identity.scored_on} images'))}.")
    if changed := changes(results):
        notes.append(f"Changed in every cell: {changed}.")
    return notes


def setting_line(results: Results) -> str:
    return " ".join(setting_notes(results))


def _is_the_papers_benchmark(run: Record) -> bool:
    paper, description = PROFILES["paper"], run.description
    model = (description.known_as or description.backbone, run.identity.image_size, run.identity.normalise)
    same_model = model == (paper.backbone, paper.image_size, None)
    return same_model and bool(description.published_split) and not description.scenario.phrases()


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
    notes: list[str] = []
    for column in results.columns:
        pools = [pool for (_, its_column), pool in results.finished.items() if its_column == column]
        staged = [pool for pool in pools if not pool.all_at_once] or pools
        notes += dict.fromkeys(f"{column}: {_describe_data(pool.runs[0])}." for pool in staged)
        if not all(pool.comparable_with(staged[0]) for pool in pools):
            notes.append(f"The rows of {column} differ in data, split or scenario; only like rows are compared.")
    if raw := [key for key, pool in results.finished.items() if _has_raw_pixels(pool.runs[0])]:
        notes.append(f"As in the papers, pixels are left unnormalised in {which(results, raw)}.")
    return notes


def _has_raw_pixels(run: Record) -> bool:
    """On the papers' weights that is usual, and needs no note."""
    weights = run.description.known_as or run.description.backbone
    return not run.identity.normalise and weights not in PAPERS_BACKBONES


def _describe_data(run: Record) -> str:
    context, description = run.context, run.description
    facts = [
        f"class-incremental, {description.split} in {counted(len(run.identity.task_sizes), 'task')}",
        f"{context.train_images:,} training and {context.test_images:,} {run.identity.scored_on} images",
    ]
    if description.published_split == "counts":
        facts.append("taken for the published split by its counts")
    return "; ".join([*facts, *context.data_notes])


def absence_notes(results: Results) -> list[str]:
    note = (
        "Runs that are missing, failed, damaged or stale (made before their method, settings, data or weights "
        "changed) are left out. `harness grid` runs them."
    )
    return [note] if any(pool.absent for pool in results.pools.values()) else []


def run_notes(results: Results) -> list[str]:
    """What the runs themselves warned of."""
    cells: dict[str, list[Key]] = defaultdict(list)
    for key, pool in results.finished.items():
        for note in dict.fromkeys(note for run in pool.runs for note in run.measured.notes):
            cells[note].append(key)
    if len(cells) > _MOST_NAMED:
        noted = dict.fromkeys(key for keys in cells.values() for key in keys)
        return [f"The records of {which(results, noted)} hold warnings, under `notes`."]
    return [f"In {which(results, keys)}: {note.rstrip('.')}." for note, keys in cells.items()]


def grid_notes(results: Results) -> list[str]:
    return [
        *results.look.notes,
        *dict.fromkeys(f"{row.name}: {row.note}" for row in results.manifest.rows.values() if row.note),
    ]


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


def _first(describe: Callable[[Record], str]) -> Callable[[Pool], str]:
    return lambda pool: describe(pool.runs[0])


def _mostly(results: Results, describe: Callable[[Pool], str]) -> str:
    """The commonest description, and then the exceptions."""
    cells = defaultdict(list)
    for key, pool in results.finished.items():
        cells[describe(pool)].append(key)
    usual, *rare = sorted(cells, key=lambda text: -len(cells[text]))
    exceptions = "; ".join(f"{which(results, cells[text])}: {text}" for text in rare)
    return f"{usual} ({exceptions})" if rare else usual
