"""Means over runs, and differences between rows that are paired by class order and seed."""

import math
from statistics import fmean, stdev
from typing import NamedTuple

from scipy.special import stdtrit

from harness.records import Record
from harness.reports.collect import Pool

MEASURES = {"average_accuracy": "Ā", "last_accuracy": "A_B"}


class Estimate(NamedTuple):
    mean: float
    spread: float | None
    n: int


def mean_and_deviation(values: list[float]) -> Estimate:
    """The sample standard deviation."""
    return Estimate(fmean(values), stdev(values) if len(values) > 1 else None, len(values))


def paired_difference(pool: Pool, reference: Pool, measure: str) -> Estimate | None:
    """The spread is half the width of Student's 95% interval."""
    if pool.problem != reference.problem:
        return None
    theirs = dict(zip(map(_draw, reference.runs), reference.values(measure), strict=True))
    pairs = zip(map(_draw, pool.runs), pool.values(measure), strict=True)
    differences = [value - theirs[draw] for draw, value in pairs if draw in theirs]
    if not differences:
        return None
    mean, deviation, n = mean_and_deviation(differences)
    return Estimate(mean, deviation and float(stdtrit(n - 1, 0.975)) * deviation / math.sqrt(n), n)


def what_varied(pool: Pool) -> str:
    orders, seeds = (len(set(part)) for part in zip(*map(_draw, pool.runs), strict=True))
    varied = [f"{count} {name}" for count, name in ((orders, "class orders"), (seeds, "seeds")) if count > 1]
    return " and ".join(varied) or "one class order and one seed"


def _draw(run: Record) -> tuple[tuple[int, ...], int]:
    return tuple(run.identity.class_order), run.identity.seed
