"""Sets the parity grids' records beside the authors' own. Usage: python -m results.scripts.parity OUT"""

import sys
from pathlib import Path
from statistics import fmean

from harness.grids.file import Overrides
from harness.inputs.yamlfile import read_yaml
from harness.reports.collect import Pool
from harness.reports.formats import Table, print_table
from harness.reports.notes import setting_line
from harness.reports.report import gather
from harness.reports.tables import signed

HERE = Path(__file__).parents[1]
GRIDS = ("parity", "parity-ranpac", "parity-mos")
BAND_POINTS = 3
BAND_IMAGES = 2
TEST_IMAGES_AFTER_TASK = (286, 547, 814, 1114)


def parity_table(out: str) -> tuple[Table, bool]:
    """And whether every method is in its band."""
    grids = [gather(str(HERE / f"grids/{name}.yaml"), Overrides(), out) for name in GRIDS]
    pools = {row: pool for results in grids for (row, _), pool in results.pools.items()}
    authors = read_yaml(HERE / "authors.yaml", dict[str, list[list[float]]])
    rows = [[row, *_compare(pools[row], curves, row == "SimpleCIL")] for row, curves in authors.items()]
    header = ["", "Runs, ours / theirs", "Our Ā", "Authors' Ā", "Gap", "Our A_B", "Authors' A_B", "Gap", "In the band"]
    notes = [
        setting_line(grids[0]),
        f"Means over seeds. The authors' code ran in fp32. The band is {BAND_POINTS} points each way.",
        f"SimpleCIL's reference is a direct computation, and its band is {BAND_IMAGES} test images at every task.",
    ]
    return Table("parity", "Parity with the authors' code", header, rows, notes), all(row[-1] == "yes" for row in rows)


def _compare(pool: Pool, curves: list[list[float]], deterministic: bool) -> list[str]:
    runs = f"{len(pool.runs)} / {len(curves)}"
    if pool.absent:
        return [runs, *[""] * 6, pool.absences()]
    ours = [fmean(pool.values(measure)) for measure in ("average_accuracy", "last_accuracy")]
    theirs = [fmean(map(fmean, curves)), fmean(curve[-1] for curve in curves)]
    if deterministic:
        stages = (
            zip(run, curves[0], TEST_IMAGES_AFTER_TASK, strict=True) for run in (r.measured.accuracy for r in pool.runs)
        )
        inside = all(round(abs(a - b) * images / 100) <= BAND_IMAGES for run in stages for a, b, images in run)
    else:
        inside = all(abs(a - b) <= BAND_POINTS for a, b in zip(ours, theirs, strict=True))
    cells = [text for a, b in zip(ours, theirs, strict=True) for text in (f"{a:.2f}", f"{b:.2f}", signed(a - b))]
    return [runs, *cells, "yes" if inside else "NO"]


if __name__ == "__main__":
    table, passed = parity_table(sys.argv[1])
    print_table(table)
    sys.exit(not passed)
