"""`harness verify`: whether a pack's tables follow from its grid and its predictions. It runs no code of the pack's."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness import records
from harness.errors import UsageError
from harness.records import Record
from harness.reports.collect import collect
from harness.reports.formats import Table
from harness.reports.packs.archive import INDEX, RUNS, Pack, Trial, checksum, opened
from harness.reports.packs.cell_checks import names_of, option_problems
from harness.reports.packs.packed_grid import manifest_problems, rebuilt
from harness.reports.packs.run_checks import run_problems
from harness.reports.report import Report, write_report
from harness.reports.results import Pool, Results
from harness.spec.folders import FolderIndex
from harness.spec.identity import in_words
from harness.spec.options import Places
from harness.sweep.definition import Grid
from harness.sweep.measure_names import parse_measure
from harness.terminal import counted, first_few


class Request(Places, frozen=True):
    rerun: str | None = None
    benches: list[str] = []
    backbone: str | None = None


class Verdict(NamedTuple):
    results: Results
    problems: list[str]
    unchecked: list[str]
    """What the pack gives no means to check."""
    report: Report | None = None
    rerun: Table | None = None


def verify_file(path: Path, request: Request) -> Verdict:
    """Check a pack and make its tables again. A pack with a problem gives no tables, and its code is not run."""
    with opened(path) as pack:
        out = Path(request.out).expanduser() / "verified" / f"{path.stem}-{checksum(path.read_bytes())[:8]}"
        try:
            if (verdict := verify_pack(pack)).problems:
                return verdict
            verdict = verdict._replace(report=write_report(verdict.results, out, figures=False))
        except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as error:
            cause = str(error) if isinstance(error, UsageError) else f"its files do not fit together ({error!r})"
            raise UsageError(f"cannot verify {path}: {cause.replace(f'{pack.folder}/', '')}") from None
        if request.rerun is None:
            return verdict
        from harness.reports.packs.rerunning import rerun_row  # it needs torch

        places = Places(device=request.device, data_dir=request.data_dir, out=str(out))
        table = rerun_row(pack, verdict.results, request.rerun, request.benches, request.backbone, places)
        return verdict._replace(rerun=table)


def verify_pack(pack: Pack) -> Verdict:
    runs = pack.folder / RUNS
    grid, manifest = rebuilt(pack)
    results, folders = collect(manifest, runs), FolderIndex(runs)
    problems = [*manifest_problems(pack.manifest, manifest), *results.warnings]
    for cell in grid.cells:
        launched = manifest.runs.get(cell.request)
        if not (launched and (folder := folders.find(launched.hash))):
            problems.append(f"{cell.name}: the grid has this cell, and no run fills it")
            continue
        causes = list(run_problems(folder, launched.hash))
        if run := results.filled.get(cell.name):
            causes += option_problems(cell.typed, run)
        problems += [f"{cell.name}: {cause}" for cause in causes]
    renamed, swapped = _other_names(grid, results)
    unchecked = [*renamed, *_unchecked_measures(results)]
    for (row, column), pool in results.finished.items():
        trials = [trial for trial in pack.index.trials if (trial.row, trial.benchmark) == (row, column)]
        causes = [*_unlike_its_neighbours(results, row, column), *_tuning_problems(pool, trials, runs)]
        problems += [f"{row} on {column}: {cause}" for cause in causes]
        unchecked += [f"{row} on {column}: {cause}" for cause in _unchecked_runs(pool, trials)]
    return Verdict(results, [*problems, *swapped, *_order_problems(grid, results), *_changed_files(pack)], unchecked)


def _changed_files(pack: Pack) -> Iterator[str]:
    paths = (path for path in pack.folder.rglob("*") if path.is_file() and path != pack.folder / INDEX)
    present = {path.relative_to(pack.folder).as_posix(): checksum(path.read_bytes()) for path in paths}
    if changed := sorted({name for name, _ in present.items() ^ pack.index.checksums.items()}):
        yield f"changed, added or removed since it was packed: {first_few(changed)}"


def _other_names(grid: Grid, results: Results) -> tuple[list[str], list[str]]:
    """Return the cells whose runs know a file by another name, and apart from them those that have swapped files."""
    cells = [(cell, results.filled[cell.name]) for cell in grid.cells if cell.name in results.filled]
    names = [(cell, kind, *pair) for cell, run in cells for kind, pair in names_of(cell.typed, run).items()]
    pairs = {(kind, asked, recorded) for _, kind, asked, recorded in names}
    renamed: dict[str, None] = {}
    swapped: dict[str, None] = {}
    for cell, kind, asked, recorded in names:
        if asked.lower() != recorded.lower():
            text = f"{cell.row} on {cell.column}: the grid calls its {kind} {asked}, and its record {recorded}"
            (swapped if (kind, recorded, asked) in pairs else renamed)[text] = None
    return list(renamed), list(swapped)


def _unchecked_measures(results: Results) -> Iterator[str]:
    for measure in map(parse_measure, results.look.measures):
        if measure.kind == "function":
            yield f"the measure {measure.name} is a function of the authors', which was not run"
        elif measure.kind == "reported":
            yield f"the measure {measure.name} is a number that the methods reported themselves"


def _unchecked_runs(pool: Pool, trials: list[Trial]) -> Iterator[str]:
    run = pool.runs[0]
    if run.description.origin.tuning and not trials:
        yield "its tuning trials are not in the pack"
    if edits := run.identity.edits:
        yield f"it ran on edits of {first_few(list(edits))}, which are not in the pack"
    if lacking := sum(each.context.predicted_tasks < len(each.measured.accuracy) for each in pool.runs):
        yield f"no predictions, or not for every task, in {counted(lacking, 'run')}"
    claimed, recorded = run.description.origin.standing, records.read_record(run.folder).description.origin.standing
    if claimed != recorded:
        yield f"the manifest calls its settings “{claimed}”, and its record “{recorded}”"


def _unlike_its_neighbours(results: Results, row: str, column: str) -> Iterator[str]:
    pool = results.pools[row, column]
    above, first = next((key[0], each) for key, each in results.finished.items() if key[1] == column)
    if unlike := pool.unlike(first):
        yield f"it differs from {above} in {in_words(unlike)}"
    for run, other in product(pool.runs, first.runs):
        if run.identity.order == other.identity.order and not _same_labels(run, other):
            yield f"its test labels are not those of {above}"
            break
    left, first = next((key[1], each) for key, each in results.finished.items() if key[0] == row)
    if {run.description.origin.tuning for run in pool.runs} != {first.runs[0].description.origin.tuning}:
        yield f"its runs do not all have the tuning budget that the row has on {left}"


def _same_labels(first: Record, second: Record) -> bool:
    ours, theirs = first.predictions, second.predictions
    return not (ours and theirs) or np.array_equal(np.sort(ours.true), np.sort(theirs.true))


def _order_problems(grid: Grid, results: Results) -> Iterator[str]:
    """Yield each cell whose order is not the one that the same order seed gives in the first row."""
    first: dict[tuple[str, int], tuple[str, tuple[object, ...]]] = {}
    for cell in grid.cells:
        if run := results.filled.get(cell.name):
            name, order = first.setdefault((cell.column, cell.order_seed), (cell.name, run.identity.order))
            if order != run.identity.order:
                yield f"{cell.name}: its {'domains are' if run.identity.domains else 'class_order is'} not as in {name}"


def _tuning_problems(pool: Pool, trials: list[Trial], runs: Path) -> Iterator[str]:
    if not trials:
        return
    run, origin = pool.runs[0], pool.runs[0].description.origin
    if origin.tuning and origin.tuning.trials != len(trials):
        yield f"it claims {counted(origin.tuning.trials, 'trial')}, and had {len(trials)}"
    folders = {trial.trial: runs / Path(trial.run).name for trial in trials if trial.validation_accuracy != "diverged"}
    if causes := [f"trial {number}: {cause}" for number, folder in folders.items() for cause in run_problems(folder)]:
        yield from causes
        return
    found = [records.read_record(folder) for folder in folders.values()]
    if any(trial.identity.scored_on != "validation" for trial in found):
        yield "a trial was scored on test images"
    best = max(found, key=lambda trial: trial.value("average_accuracy"), default=run)
    if origin.tuning and best.identity.settings | origin.changed != run.identity.settings:
        yield f"its settings are not those of its best trial, {best.context.run}"
