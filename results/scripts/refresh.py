"""Makes the committed tables and figures from the committed records. Usage: python -m results.scripts.refresh"""

import re
from pathlib import Path

import harness
from benchmarks.files import write_atomically
from harness.reports.formats import to_markdown
from results.scripts.evidence import evidence_page
from results.scripts.parity import parities, parity_table
from results.scripts.reproduced import log_table, reproduced

HERE = Path(__file__).parents[1]
PAGES = (HERE / "README.md",)
_SLOT = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def write_reports(out: Path, figures: bool) -> None:
    for grid in sorted((HERE / "grids").glob("*.yaml")):
        harness.report(grid, out=out, figures=figures)
    (out / "reports/parity/authors.md").write_text(to_markdown(parity_table(parities(out))), "utf-8")
    for run, *_ in reproduced(out):
        if table := log_table(run):
            name = f"reports/reproduced/{run['method']}-{run['bench']}.md"
            write_atomically(out / name, to_markdown(table).encode())


def with_tables(page: str, out: Path) -> str:
    """Fill each `<!-- table: GRID/NAME -->` … `<!-- end -->` with that table."""
    return _SLOT.sub(lambda slot: f"{slot[1]}{(out / f'reports/{slot[2]}.md').read_text('utf-8')}{slot[3]}", page)


if __name__ == "__main__":
    write_reports(HERE / "runs", figures=True)
    for path in PAGES:
        path.write_text(with_tables(path.read_text("utf-8"), HERE / "runs"), "utf-8")
    (HERE.parent / "docs/evidence.md").write_text(evidence_page(), "utf-8")
