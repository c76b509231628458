"""Sets the parity grids' records beside the authors' own. Usage: python -m results.scripts.parity OUT"""

import sys
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from harness.reports.collect import Pool
from harness.reports.formats import Table, print_table
from harness.reports.gather import gather
from harness.reports.notes import setting_notes
from harness.reports.tables import signed
from harness.spec.yamlfile import read_yaml
from harness.sweep.file import Overrides

HERE = Path(__file__).parents[1]
BAND_POINTS = 3
BAND_IMAGES = 2
TEST_IMAGES_AFTER_TASK = (286, 547, 814, 1114)
DETERMINISTIC = "SimpleCIL"


class Parity(NamedTuple):
    row: str
    pool: Pool
    curves: list[list[float]]
    """The authors' runs."""

    @property
    def means(self) -> list[tuple[float, float]]:
        """Ours and theirs, for Ā and for A_B."""
        ours = [fmean(self.pool.values(measure)) for measure in ("average_accuracy", "last_accuracy")]
        theirs = [fmean(map(fmean, self.curves)), fmean(curve[-1] for curve in self.curves)]
        return list(zip(ours, theirs, strict=True))

    @property
    def inside(self) -> bool:
        if self.row != DETERMINISTIC:
            return all(abs(ours - theirs) <= BAND_POINTS for ours, theirs in self.means)
        return all(
            round(abs(ours - theirs) * images / 100) <= BAND_IMAGES
            for run in self.pool.runs
            for ours, theirs, images in zip(run.measured.accuracy, self.curves[0], TEST_IMAGES_AFTER_TASK, strict=True)
        )

    @property
    def is_weak(self) -> bool:
        return len(self.curves) == 1 and self.row != DETERMINISTIC

    def cells(self) -> list[str]:
        runs = f"{len(self.pool.runs)} / {len(self.curves)}"
        if not self.pool.runs:
            return [self.row, runs, *[""] * 6, self.pool.absences()]
        figures = [text for a, b in self.means for text in (f"{a:.2f}", f"{b:.2f}", signed(a - b))]
        verdict = ["yes" if self.inside else "NO", "weak" if self.is_weak else "", self.pool.absences()]
        return [self.row, runs, *figures, ", ".join(filter(None, verdict))]


def parities(out: str) -> list[Parity]:
    grids = [gather(str(path), Overrides(), out) for path in sorted(HERE.glob("grids/parity*.yaml"))]
    pools = {row: pool for results in grids for (row, _), pool in results.pools.items()}
    authors = read_yaml(HERE / "authors.yaml", dict[str, list[list[float]]])
    return [Parity(row, pools[row], curves) for row, curves in authors.items()]


def parity_table(out: str) -> tuple[Table, bool]:
    """And whether every method has all its runs and is in its band."""
    rows = parities(out)
    header = ["", "Runs, ours / theirs", "Our Ā", "Authors' Ā", "Gap", "Our A_B", "Authors' A_B", "Gap", "In the band"]
    notes = [
        *setting_notes(gather(str(HERE / "grids/parity.yaml"), Overrides(), out)),
        f"Means over seeds. The authors' code ran in fp32. The band is {BAND_POINTS} points each way.",
        "Weak: the authors' code was run once, and one run can lie several points from a method's mean.",
        f"SimpleCIL's reference is a direct computation, and its band is {BAND_IMAGES} test images at every task.",
    ]
    table = Table("parity", "Parity with the authors' code", header, [row.cells() for row in rows], notes)
    return table, all(not row.pool.absent and row.inside for row in rows)


if __name__ == "__main__":
    table, passed = parity_table(sys.argv[1])
    print_table(table)
    sys.exit(not passed)
