"""Sets the parity grids' records beside the authors' own. Usage: python -m results.scripts.parity OUT"""

import sys
from math import sqrt
from pathlib import Path
from statistics import fmean, variance
from typing import NamedTuple

import yaml

import harness
from harness.reports.formats import Table, print_table
from harness.reports.tables import signed

HERE = Path(__file__).parents[1]
STANDARD_ERRORS = 2
DETERMINISTIC = "SimpleCIL"
MOST_IMAGES = 2
TEST_IMAGES_AFTER_TASK = (286, 547, 814, 1114)
MATCH, MISS, TOO_FEW, NOT_RUN = "match", "miss", "too few runs to tell", "not run"

Curves = list[list[float]]
"""Each run has its accuracy after every task."""


class Gap(NamedTuple):
    ours: float
    theirs: float
    standard_error: float | None

    @property
    def is_beyond_noise(self) -> bool:
        return self.standard_error is not None and abs(self.ours - self.theirs) > STANDARD_ERRORS * self.standard_error

    def __str__(self) -> str:
        difference = signed(self.ours - self.theirs)
        return difference if self.standard_error is None else f"{difference} ± {self.standard_error:.2f}"


def gap_between(ours: list[float], theirs: list[float]) -> Gap:
    """Compare two means, with Welch's standard error where both sides have more than one run."""
    if min(len(ours), len(theirs)) < 2:
        return Gap(fmean(ours), fmean(theirs), None)
    return Gap(fmean(ours), fmean(theirs), sqrt(variance(ours) / len(ours) + variance(theirs) / len(theirs)))


class Parity(NamedTuple):
    method: str
    authors_set: str
    """This names the authors' runs where a method has several sets of them, and is empty otherwise."""
    ours: Curves
    theirs: Curves

    @property
    def average(self) -> Gap:
        return gap_between([fmean(run) for run in self.ours], [fmean(run) for run in self.theirs])

    @property
    def last(self) -> Gap:
        return gap_between([run[-1] for run in self.ours], [run[-1] for run in self.theirs])

    @property
    def verdict(self) -> str:
        if not self.ours:
            return NOT_RUN
        if self.method == DETERMINISTIC:
            return MATCH if all(map(self._is_within_a_few_images, self.ours)) else MISS
        if self.last.standard_error is None:
            return TOO_FEW
        return MISS if self.average.is_beyond_noise or self.last.is_beyond_noise else MATCH

    def _is_within_a_few_images(self, run: list[float]) -> bool:
        tasks = zip(run, self.theirs[0], TEST_IMAGES_AFTER_TASK, strict=True)
        return all(round(abs(ours - theirs) * images / 100) <= MOST_IMAGES for ours, theirs, images in tasks)

    def cells(self) -> list[str]:
        title = f"{self.method}, {self.authors_set}" if self.authors_set else self.method
        figures = [""] * 6
        if self.ours:
            figures = []
            for gap in (self.average, self.last):
                figures += [f"{gap.ours:.2f}", f"{gap.theirs:.2f}", str(gap)]
        return [title, f"{len(self.ours)} / {len(self.theirs)}", *figures, self.verdict]


def parities(out: Path) -> list[Parity]:
    """Compare each method with all its authors' runs, and first with each set of them if there are several."""
    ours: dict[str, Curves] = {}
    for grid in sorted(HERE.glob("grids/parity*.yaml")):
        for run in harness.load_records(out, grid=grid).to_dict("records"):
            ours.setdefault(run["row"], []).append(run["accuracy"])
    rows = []
    for method, sets in yaml.safe_load((HERE / "authors.yaml").read_bytes()).items():
        pooled = [run for runs in sets.values() for run in runs]
        compared = sets | {"pooled": pooled} if len(sets) > 1 else {"": pooled}
        rows += [Parity(method, name, ours.get(method, []), theirs) for name, theirs in compared.items()]
    return rows


def failing_methods(rows: list[Parity]) -> set[str]:
    """Return the methods that were not run, or that miss every set of their authors' runs."""
    return {row.method for row in rows} - {row.method for row in rows if row.verdict in (MATCH, TOO_FEW)}


def parity_table(rows: list[Parity]) -> Table:
    header = ["", "Runs, ours / theirs", "Our Ā", "Authors' Ā", "Gap", "Our A_B", "Authors' A_B", "Gap", "Verdict"]
    notes = [
        "Each figure is a mean over seeds, and ± is the standard error of the gap.",
        f"A method misses if its gap in Ā or in A_B is beyond {STANDARD_ERRORS} standard errors.",
        f"SimpleCIL has no randomness. It must be within {MOST_IMAGES} test images of a direct computation after every "
        "task.",
    ]
    return Table("parity", "Parity with the authors' code", header, [row.cells() for row in rows], notes)


if __name__ == "__main__":
    compared = parities(Path(sys.argv[1]))
    print_table(parity_table(compared))
    sys.exit(bool(failing_methods(compared)))
