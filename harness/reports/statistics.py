"""Means over runs, and differences between rows that are paired by order and seed."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from harness.records import Record
from harness.reports.formats import TableCell
from harness.reports.results import Pool
from harness.terminal import counted

HEADLINES = {"average_accuracy": "Ā", "last_accuracy": "A_B"}


class Estimate(NamedTuple):
    mean: float
    spread: float | None
    n: int

    def cell(self, marks: str = "", remark: str = "", digits: str = ".2f") -> TableCell:
        spread = "" if self.spread is None else format(self.spread, digits)
        return TableCell(format(self.mean, digits), spread, marks, remark)


def units(runs: Sequence[Record], *twins: Sequence[Record]) -> list[list[int]]:
    """Return the positions of the runs that count as one observation.

    Runs on one order are alike, so where orders vary, the order is the unit. Seeds that change nothing count once.
    """
    by_order = defaultdict(list)
    for position, run in enumerate(runs):
        by_order[run.identity.order].append(position)
    if len(by_order) > 1 or all(map(_ignores_the_seed, (runs, *twins))):
        return list(by_order.values())
    return [[position] for position in range(len(runs))]


def _ignores_the_seed(runs: Sequence[Record]) -> bool:
    def outcome(run: Record) -> tuple[object, ...]:
        measured = run.measured
        return measured.average_accuracy, measured.accuracy_matrix, measured.loss_curves, measured.reported

    return all(outcome(run) == outcome(runs[0]) for run in runs)


def _estimate(values: Sequence[float], groups: list[list[int]]) -> Estimate:
    means = [fmean(values[position] for position in group) for group in groups]
    return Estimate(fmean(means), stdev(means) if len(means) > 1 else None, len(means))


def summary(pool: Pool, values: Sequence[float | None]) -> Estimate | None:
    """Return the mean and the sample standard deviation of a value of each run, unless one of them lacks it."""
    known = [value for value in values if value is not None]
    return _estimate(known, units(pool.runs)) if known and len(known) == len(values) else None


def mean_of(pool: Pool, name: str) -> Estimate | None:
    return summary(pool, pool.values(name))


def curve_of(pool: Pool, name: str) -> list[Estimate | None]:
    """Return the mean after each task of a figure that has a value for each task."""
    return [summary(pool, values) for values in zip(*pool.values(name), strict=True)]


def unit_means(pool: Pool, arrays: Sequence[Any]) -> np.ndarray:
    """Turn an array for each run into one for each observation. None becomes NaN."""
    stacked = np.array(arrays, float)
    return np.array([stacked[group].mean(0) for group in units(pool.runs)])


def _pairs(pool: Pool, reference: Pool) -> tuple[Pool, Pool]:
    """Return the runs of two pools that share an order and a seed, side by side."""
    position_of = {_draw(run): position for position, run in enumerate(reference.runs)}
    ours = pool.part([position for position, run in enumerate(pool.runs) if _draw(run) in position_of])
    return ours, reference.part([position_of[_draw(run)] for run in ours.runs])


def paired_difference(pool: Pool, reference: Pool, name: str) -> Estimate | None:
    """Return the mean difference of paired runs. Its spread is half the width of Student's 95% interval."""
    ours, theirs = _pairs(pool, reference)
    if not ours.runs or pool.unlike(reference) or None in ours.values(name) + theirs.values(name):
        return None
    differences = [a - b for a, b in zip(ours.values(name), theirs.values(name), strict=True)]
    mean, deviation, n = _estimate(differences, units(ours.runs, theirs.runs))
    return Estimate(mean, deviation and float(stdtrit(n - 1, 0.975)) * deviation / math.sqrt(n), n)


def image_difference(pool: Pool, reference: Pool, name: str) -> Estimate | None:
    """Return the difference of the first pair of runs, with half of its 95% interval over the n test images."""
    if paired_difference(pool, reference, name) is None:
        return None
    ours, theirs = (part.runs[0].predictions for part in _pairs(pool, reference))
    if not (ours and theirs and np.array_equal(ours.true, theirs.true)):
        return None
    stages = slice(-1, None) if name == "last_accuracy" else slice(None)
    a, b = ours.predicted[stages], theirs.predicted[stages]
    scored = (a >= 0) & (b >= 0)
    counts, n = scored.sum(1, keepdims=True), len(ours.true)
    if not counts.all() or n < 2:
        return None
    gains = 100.0 * (a == ours.true) - 100.0 * (b == ours.true)
    means = gains.sum(1, keepdims=True) / counts
    # An image is scored after several tasks, so its shares of their errors add up before they are squared.
    shares = ((gains - means) * scored / counts).mean(0)
    return Estimate(float(means.mean()), float(stdtrit(n - 1, 0.975)) * math.sqrt(shares @ shares * n / (n - 1)), n)


def what_varied(pool: Pool) -> str:
    seeds_by_order = Counter(run.identity.order for run in pool.runs)
    fewest, most = min(seeds_by_order.values()), max(seeds_by_order.values())
    order = "domain order" if pool.domains else "class order"
    if len(seeds_by_order) > 1:
        orders = counted(len(seeds_by_order), order)
        seeds = most if fewest == most else f"{fewest} to {most}"
        return f"{orders}, each the mean of {seeds} seeds" if most > 1 else orders
    if most == 1:
        return f"one {order} and one seed"
    if len(units(pool.runs)) == 1:
        return f"one {order}, on which {most} seeds give the same result"
    return f"{most} seeds on one {order}"


def _draw(run: Record) -> tuple[tuple[object, ...], int]:
    return run.identity.order, run.identity.seed
