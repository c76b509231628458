"""Makes the committed tables and figures from the committed records. Usage: python -m results.scripts.refresh"""

import re
from pathlib import Path

import harness
from harness.reports.formats import to_markdown
from results.scripts.parity import parity_table

HERE = Path(__file__).parents[1]
PAGES = (HERE / "README.md", HERE.parent / "README.md")
_SLOT = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def write_reports(out: Path, figures: bool) -> None:
    for grid in sorted((HERE / "grids").glob("*.yaml")):
        harness.report(grid, out=out, figures=figures)
    (out / "reports/parity/authors.md").write_text(to_markdown(parity_table(str(out))[0]), "utf-8")


def with_tables(page: str, out: Path) -> str:
    """Fills each `<!-- table: GRID/NAME -->` … `<!-- end -->` with that table."""
    return _SLOT.sub(lambda slot: f"{slot[1]}{(out / f'reports/{slot[2]}.md').read_text('utf-8')}{slot[3]}", page)


if __name__ == "__main__":
    write_reports(HERE / "runs", figures=True)
    for path in PAGES:
        path.write_text(with_tables(path.read_text("utf-8"), HERE / "runs"), "utf-8")
