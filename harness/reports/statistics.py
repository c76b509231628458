"""Means over runs, and differences between rows that are paired by order and seed."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from harness.records import Record
from harness.reports.collect import Pool, Results
from harness.reports.formats import Cell
from harness.terminal import counted

MEASURES = {"average_accuracy": "Ā", "last_accuracy": "A_B"}


class Estimate(NamedTuple):
    mean: float
    spread: float | None
    n: int

    def cell(self, marks: str = "", remark: str = "") -> Cell:
        return Cell(f"{self.mean:.2f}", "" if self.spread is None else f"{self.spread:.2f}", marks, remark)


def units(runs: Sequence[Record], *twins: Sequence[Record]) -> list[list[int]]:
    """The runs that count as one observation, by their positions.

    Runs on one order are alike, so where orders vary, the order is the unit.
    Seeds that change nothing count once.
    """
    by_order = defaultdict(list)
    for position, run in enumerate(runs):
        by_order[_draw(run)[0]].append(position)
    if len(by_order) > 1 or all(map(_ignores_the_seed, (runs, *twins))):
        return list(by_order.values())
    return [[position] for position in range(len(runs))]


def _ignores_the_seed(runs: Sequence[Record]) -> bool:
    def outcome(run: Record) -> tuple[object, ...]:
        return run.measured.average_accuracy, run.measured.accuracy_matrix, run.measured.loss_curves

    return all(outcome(run) == outcome(runs[0]) for run in runs)


def _estimate(values: Sequence[float], groups: list[list[int]]) -> Estimate:
    means = [fmean(values[position] for position in group) for group in groups]
    return Estimate(fmean(means), stdev(means) if len(means) > 1 else None, len(means))


def summary(pool: Pool, values: Sequence[float | None]) -> Estimate | None:
    """The mean and the sample standard deviation of a value of each run, unless one of them lacks it."""
    known = [value for value in values if value is not None]
    return _estimate(known, units(pool.runs)) if known and len(known) == len(values) else None


def unit_means(pool: Pool, arrays: Sequence[Any]) -> np.ndarray:
    """From an array for each run, one for each observation. None becomes NaN."""
    stacked = np.array(arrays, float)
    return np.array([stacked[group].mean(0) for group in units(pool.runs)])


def mean_of(pool: Pool, measure: str) -> Estimate | None:
    return summary(pool, pool.values(measure))


def paired_difference(pool: Pool, reference: Pool, measure: str) -> Estimate | None:
    """The spread is half the width of Student's 95% interval."""
    by_draw = {_draw(run): run for run in reference.runs}
    ours = Pool([run for run in pool.runs if _draw(run) in by_draw])
    theirs = Pool([by_draw[_draw(run)] for run in ours.runs])
    if not (ours.runs and pool.comparable_with(reference)) or None in ours.values(measure) + theirs.values(measure):
        return None
    differences = [a - b for a, b in zip(ours.values(measure), theirs.values(measure), strict=True)]
    mean, deviation, n = _estimate(differences, units(ours.runs, theirs.runs))
    return Estimate(mean, deviation and float(stdtrit(n - 1, 0.975)) * deviation / math.sqrt(n), n)


def image_difference(results: Results, pool: Pool, reference: Pool, measure: str) -> Estimate | None:
    """Of the first pair of runs. The spread is half of the 95% interval over test images, and n counts those."""
    pair = next(((run, other) for run in pool.runs for other in reference.runs if _draw(run) == _draw(other)), None)
    if not (pair and paired_difference(pool, reference, measure)):
        return None
    ours, theirs = map(results.predictions, pair)
    if not (ours and theirs and np.array_equal(ours.true, theirs.true)):
        return None
    stages = slice(-1, None) if measure == "last_accuracy" else slice(None)
    a, b = ours.predicted[stages], theirs.predicted[stages]
    counts, n = (scored := (a >= 0) & (b >= 0)).sum(1, keepdims=True), len(ours.true)
    if not counts.all() or n < 2:
        return None
    gains = 100.0 * (a == ours.true) - 100.0 * (b == ours.true)
    means = gains.sum(1, keepdims=True) / counts
    # An image is scored after several tasks, so its shares of their errors add up before they are squared.
    shares = ((gains - means) * scored / counts).mean(0)
    return Estimate(float(means.mean()), float(stdtrit(n - 1, 0.975)) * math.sqrt(shares @ shares * n / (n - 1)), n)


def what_varied(pool: Pool) -> str:
    orders, seeds = (len(set(part)) for part in zip(*map(_draw, pool.runs), strict=True))
    order = "domain order" if pool.domains else "class order"
    if orders > 1:
        return f"{orders} {order}s" + (f", each the mean of {seeds} seeds" if seeds > 1 else "")
    if seeds > 1 and len(units(pool.runs)) == 1:
        return f"one {order}, on which {seeds} seeds give the same result"
    return f"{counted(seeds, 'seed')} on one {order}" if seeds > 1 else f"one {order} and one seed"


def _draw(run: Record) -> tuple[tuple[object, ...], int]:
    return run.identity.order, run.identity.seed
