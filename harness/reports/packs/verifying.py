"""`harness verify`: whether a pack's tables follow from its predictions. It runs no code of the pack's."""

from collections.abc import Iterator
from itertools import product
from math import isclose
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness import records
from harness.engine.predictions import Predictions, figures_again
from harness.errors import UsageError
from harness.records import Record
from harness.reports.collect import Pool, Results, collect
from harness.reports.formats import Table
from harness.reports.packs.archive import GRID, INDEX, RUNS, Pack, Trial, checksum, opened
from harness.reports.report import Report, write_report
from harness.spec.method_copies import is_made_of, read_copy
from harness.spec.options import PUBLISHED_ORDER_SEED, Places
from harness.sweep.file import read_grid_file
from harness.terminal import counted, some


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
    """A pack with a problem gives no tables, and its code is not run."""
    with opened(path) as pack:
        out = Path(request.out).expanduser() / "verified" / f"{path.stem}-{checksum(path.read_bytes())[:8]}"
        try:
            if (verdict := verify_pack(pack)).problems:
                return verdict
            verdict = verdict._replace(report=write_report(verdict.results, str(out), figures=False))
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
    results, unchecked = collect(pack.manifest, runs), []
    problems = [f"{r.slot}: {cause}" for r in pack.manifest.receipts for cause in run_problems(runs / r.run, r.hash)]
    problems += [*_absent_cells(pack, results), *results.warnings]
    for (row, column), pool in results.finished.items():
        own = [trial for trial in pack.index.trials if (trial.row, trial.benchmark) == (row, column)]
        causes = [*_unlike_its_neighbours(results, row, column), *(_tuning_problems(pool, own, runs) if own else ())]
        problems += [f"{row} on {column}: {cause}" for cause in causes]
        if pool.runs[0].description.tuning and not own:
            unchecked.append(f"{row} on {column}: its tuning trials are not in the pack")
        if edits := pool.runs[0].identity.edits:
            unchecked.append(f"{row} on {column}: it ran on edits of {some(list(edits))}, which are not in the pack")
        if lacking := sum(run.context.predicted_tasks < len(run.measured.accuracy) for run in pool.runs):
            unchecked.append(f"{row} on {column}: no predictions, or not for every task, in {counted(lacking, 'run')}")
    paths = (path for path in pack.folder.rglob("*") if path.is_file() and path != pack.folder / INDEX)
    present = {path.relative_to(pack.folder).as_posix(): checksum(path.read_bytes()) for path in paths}
    if changed := sorted({name for name, _ in present.items() ^ pack.index.checksums.items()}):
        problems.append(f"changed, added or removed since it was packed: {some(changed)}")
    return Verdict(results, problems, unchecked)


def run_problems(folder: Path, named: str | None = None) -> Iterator[str]:
    try:
        record = records.read_record(folder)
        predictions = Predictions.read(folder) if record.context.predictions else None
        figures = figures_again(record, predictions)
    except (ValueError, LookupError, TypeError):
        yield f"the record or the predictions of {folder.name} are missing or damaged"
        return
    context = record.context
    if context.hash not in record.identity.hashes or context.hash != (named or context.hash):
        yield f"its settings do not give the name {folder.name}"
    if not is_made_of(record.identity, read_copy(folder)):
        yield f"its method's files are not the ones that it ran: {some(sorted(read_copy(folder))) or 'there are none'}"
    kept = (predictions.digest, len(predictions.kept), len(predictions.true)) if predictions else None
    if (kept or (None, 0, context.test_images)) != (context.predictions, context.predicted_tasks, context.test_images):
        yield "its predictions are not the ones that its record names"
    for name, value in figures.items():
        stored = getattr(record.measured, name)
        # A record that is older than a field has it empty.
        if (predictions or stored not in (None, [])) and (difference := _difference(stored, value)):
            yield f"{name}{difference} from its {'predictions' if predictions else 'other figures'}"


def _difference(stored: Any, computed: Any) -> str:
    if isinstance(stored, list | tuple) and isinstance(computed, list | tuple) and len(stored) == len(computed):
        found = (f"[{at}]{text}" for at, text in enumerate(map(_difference, stored, computed)) if text)
        return next(found, "")
    if stored == computed or (isinstance(stored, float) and isinstance(computed, float) and isclose(stored, computed)):
        return ""
    return f" is {stored!s:.30} in the record, but {computed!s:.30}"


def _absent_cells(pack: Pack, results: Results) -> Iterator[str]:
    """Against the grid's file, so that a run is missed even if the manifest has forgotten it."""
    file, flags = read_grid_file(pack.folder / GRID), pack.manifest.overrides
    orders, seeds = flags.order_seeds or file.order_seeds or [PUBLISHED_ORDER_SEED], flags.seeds or file.seeds or [1]
    for name in (file.rows or {}).keys() - {results.manifest.rows[row].name for row in results.rows}:
        yield f"{name}: the grid has this row, and the manifest does not"
    if len(flags.benches or file.benches or []) != len(results.columns):
        yield f"the grid has other benchmarks than {some(results.columns)}"
    labels = {receipt.slot: receipt for receipt in pack.manifest.receipts}
    seed_of = {run.context.hash: run.identity.seed for run in results.runs}
    present = {
        (cell.row, cell.column, receipt.description.order_seed, seed_of.get(receipt.hash))
        for cell in pack.manifest.cells
        if (receipt := labels.get(cell.slot))
    }
    for cell in product(results.rows, results.columns, dict.fromkeys(orders), dict.fromkeys(seeds)):
        if cell not in present:
            yield "{} on {}, order {}, seed {}: the grid has this cell, and no run fills it".format(*cell)


def _unlike_its_neighbours(results: Results, row: str, column: str) -> Iterator[str]:
    pool = results.pools[row, column]
    above, first = next((key[0], each) for key, each in results.finished.items() if key[1] == column)
    if not pool.comparable_with(first) or pool.runs[0].identity.scored_on != first.runs[0].identity.scored_on:
        yield f"its data, split or scenario is not that of {above}"
    for run, other in product(pool.runs, first.runs):
        if run.description.order_seed == other.description.order_seed and run.identity.order != other.identity.order:
            yield f"its order {run.description.order_seed} is not that of {above}"
            break
        if run.identity.order == other.identity.order and not _same_labels(results, run, other):
            yield f"its test labels are not those of {above}"
            break
    left, first = next((key[1], each) for key, each in results.finished.items() if key[0] == row)
    if {run.description.tuning for run in pool.runs} != {first.runs[0].description.tuning}:
        yield f"its runs do not all have the tuning budget that the row has on {left}"


def _same_labels(results: Results, *runs: Record) -> bool:
    ours, theirs = map(results.predictions, runs)
    return not (ours and theirs) or np.array_equal(np.sort(ours.true), np.sort(theirs.true))


def _tuning_problems(pool: Pool, trials: list[Trial], runs: Path) -> Iterator[str]:
    run, finished = pool.runs[0], [trial for trial in trials if trial.validation_accuracy != "diverged"]
    if run.description.tuning and run.description.tuning.trials != len(trials):
        yield f"it claims {counted(run.description.tuning.trials, 'trial')}, and had {len(trials)}"
    folders = {trial.trial: runs / Path(trial.run).name for trial in finished}
    if causes := [f"trial {number}: {cause}" for number, folder in folders.items() for cause in run_problems(folder)]:
        yield from causes
        return
    found = [records.read_record(folder) for folder in folders.values()]
    if any(trial.identity.scored_on != "validation" for trial in found):
        yield "a trial was scored on test images"
    best = max(found, key=lambda trial: trial.measured.average_accuracy, default=run)
    if (
        run.description.tuning
        and best.identity.settings | run.description.settings_origin.changed != run.identity.settings
    ):
        yield f"its settings are not those of its best trial, {best.context.run}"
