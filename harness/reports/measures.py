"""A grid's `measures`: each becomes columns of the results' frame, a table and a curve."""

import math
import runpy
import sys
import traceback
from collections.abc import Callable
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import pandas

from harness.errors import UsageError
from harness.metrics import METRICS, Series, mean_of_known
from harness.records import Record
from harness.reports import notes
from harness.reports.formats import DASH, Table, TableCell
from harness.reports.prediction_frame import SCORE_COLUMNS, prediction_frame
from harness.reports.results import Pool, Results
from harness.reports.statistics import mean_of, paired_difference, units
from harness.reports.tables import difference_cell, difference_fields, table_by_benchmark
from harness.sweep.measure_names import MeasureName, parse_measure
from harness.terminal import first_few

_SUMMARIES = {"mean": "Mean over tasks", "last": "After the last task"}


class Measure(NamedTuple):
    column: str
    """The frame has its values by task under this name, and with `_mean` and `_last` added. Its files are so named."""
    title: str
    definition: str


def add_measures(results: Results, folder: Path | None) -> list[Measure]:
    """Add the grid's measures to its frame. The user's functions lie under `folder`; without one, none is run."""
    runs = {line: run for pool in results.pools.values() for line, run in zip(pool.lines, pool.runs, strict=True)}
    measures = []
    for name in map(parse_measure, results.look.measures if runs else []):
        try:
            measure, series_of = _define(name, results, folder)
            by_line = {line: series_of(run) for line, run in runs.items()}
        except UsageError as error:
            results.warnings.append(f"The measure {name.name} has no table: {error}.")
            continue
        columns = {
            measure.column: by_line,
            f"{measure.column}_mean": {line: mean_of_known(series) for line, series in by_line.items()},
            f"{measure.column}_last": {line: series[-1] for line, series in by_line.items()},
        }
        for column, values in columns.items():
            results.frame[column] = pandas.Series(values, dtype=object)
        measures.append(measure)
    return measures


def _define(name: MeasureName, results: Results, folder: Path | None) -> tuple[Measure, Callable[[Record], Series]]:
    if name.kind == "shipped":
        metric = METRICS[name.name]
        measure = Measure(name.file_name, f"{metric.title} (%)", f"{metric.title} is {metric.definition}.")
        return measure, lambda run: run.value(name.name)
    if name.kind == "reported":
        known = sorted({reported for run in results.runs for reported in run.measured.reported})
        if name.name not in known:
            raise UsageError(
                f"it is no metric, and no run reported it. The choices are {first_few([*known, *METRICS], 30)}"
            )
        measure = Measure(name.file_name, name.name, f"{name.name} is what each method passed to task.report.")
        return measure, lambda run: run.measured.reported.get(name.name, [None] * len(run.measured.accuracy))
    if folder is None:
        raise UsageError(f"it is a function in {Path(name.file).name}, and code that came with the runs is never run")
    function = _load(folder / Path(name.file).expanduser(), name.name)
    measure = Measure(
        name.file_name, name.name, f"{name.name} is a function of the predictions, in {Path(name.file).name}."
    )
    return measure, lambda run: [_apply(function, run, after) for after in range(1, len(run.measured.accuracy) + 1)]


def _load(path: Path, name: str) -> Callable[[pandas.DataFrame], Any]:
    folder, imported = path.resolve().parent, set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        return runpy.run_path(str(path))[name]
    except Exception as error:  # the user's file may raise anything
        raise UsageError(f"loading {path} raised {_with_place(error)}") from error
    finally:
        sys.path.remove(str(folder))
        # Its helpers are forgotten, so that the next report in this process sees an edit of them.
        for module in sys.modules.keys() - imported:
            if (folder / f"{module.replace('.', '/')}.py").is_file():
                del sys.modules[module]


def _apply(function: Callable[[pandas.DataFrame], Any], run: Record, after: int) -> float | None:
    """Return the function's value, or None for a run that lacks the predictions or the scores that it reads."""
    if run.outcome(after - 1) is None:
        return None
    frame = prediction_frame(run, after)
    # An empty column would give a number that looks right, such as 0 for the share of ranks up to five.
    lacking = [] if frame["score"].notna().any() else list(SCORE_COLUMNS)
    try:
        value = function(frame.drop(columns=lacking))
    except Exception as error:
        if isinstance(error, KeyError | AttributeError | NameError) and any(name in str(error) for name in lacking):
            return None
        raise UsageError(f"after task {after} of {run.folder.name}, it raised {_with_place(error)}") from error
    if value is None or value is pandas.NA:
        return None
    if not isinstance(value, Real):
        raise UsageError(f"it must return one number, and it returned a {type(value).__name__}")
    return float(value) if math.isfinite(value) else None


def _with_place(error: Exception) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    return f"{error!r}, at line {frames[1].lineno} of {Path(frames[1].filename).name}" if frames[1:] else repr(error)


def measure_table(results: Results, measure: Measure) -> Table:
    against, digits = results.look.against, _digits(results, measure)

    def describe(pool: Pool) -> tuple[list[TableCell], list[dict[str, Any]]]:
        cells, fields = [], dict[str, Any](n=len(units(pool.runs)))
        for part in _SUMMARIES:
            found = mean_of(pool, f"{measure.column}_{part}")
            cells.append(found.cell(digits=digits) if found else TableCell(DASH))
            fields |= {part: found and found.mean, f"{part}_std": found and found.spread}
        for part in _SUMMARIES if against else ():
            reference = results.pools[against, pool.asked.column]
            difference = None if pool is reference else paired_difference(pool, reference, f"{measure.column}_{part}")
            cells.append(TableCell("") if pool is reference else difference_cell(difference, False, digits))
            fields |= {"against": against} | (difference_fields(part, difference) if difference else {})
        return cells, [fields]

    header = list(_SUMMARIES.values())
    lines = [notes.sample_line(results), measure.definition, "The mean is over the tasks after which it has a value."]
    if against:
        header += ["Δ mean", "Δ last"]
        lines.append(f"Δ is the difference from {against}, paired by order and seed, ± half of Student's 95% interval.")
    table = table_by_benchmark(results, measure.column, measure.title, header, describe, lines)
    if any(str(cell) == DASH for row in table.rows for cell in row):
        table.notes.append(f"{DASH} A run has no such value, or its folder lacks the scores that it is computed from.")
    return table


def _digits(results: Results, measure: Measure) -> str:
    """Return a format that shows a measure of any size."""
    largest = max((abs(value) for value in results.frame[f"{measure.column}_mean"] if value is not None), default=1)
    return ".2f" if 1 <= largest < 1e6 else ".3g"
