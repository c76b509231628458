"""`harness report`: writes a grid's tables and figures into one folder."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.files import digest_of, write_atomically
from harness.errors import UsageError
from harness.grids.file import Overrides
from harness.grids.presentation import GridLook
from harness.inputs.names import choose
from harness.reports.accuracy import AccuracyTables
from harness.reports.breakdown import classes_table, confusions_table, forgetting_table
from harness.reports.collect import Results
from harness.reports.figures import FIGURES, draw_figures
from harness.reports.formats import Table, markdown_text, to_csv, to_markdown
from harness.reports.latex import figure_to_latex, label_of, to_latex
from harness.reports.quoted import quoted_table
from harness.reports.tables import cost_table, gap_table, paired_table

_OPTIONAL_TABLES = ("gap", "paired", "quoted", "forgetting", "classes", "confusions")
_WIDEST_JOINT_TABLE = 2


@dataclass(frozen=True)
class Report:
    folder: Path
    shown: list[Table]
    summary: Table
    overrides: Overrides


def with_look(look: GridLook, rows: Collection[str], **given: Any) -> GridLook:
    """With these keys replaced, and the rows that it names spelt as in the tables."""
    look = msgspec.structs.replace(look, **{key: value for key, value in given.items() if value})
    named = {"against": look.against, "highlight": look.highlight}
    return msgspec.structs.replace(look, **{key: choose("row", row, rows) for key, row in named.items() if row})


def write_report(results: Results, out: str, against: str | None = None, figures: bool = True, **given: Any) -> Report:
    look = with_look(results.look, results.rows, against=against, **given)
    grid, against = msgspec.structs.replace(results.manifest, look=look), look.against
    results = replace(results, manifest=grid)
    variant = f"-{digest_of(msgspec.to_builtins(grid.overrides))[:6]}" if grid.overrides else ""
    folder = Path(out).expanduser() / "reports" / f"{grid.name}{variant}"
    accuracy = AccuracyTables(results)
    both = accuracy.table("accuracy", ["average_accuracy", "last_accuracy"])
    apart = [accuracy.table(name, [f"{name}_accuracy"]) for name in ("average", "last")]
    optional = [
        gap_table(results),
        paired_table(results, against) if against and len(results.rows) > 1 else None,
        forgetting_table(results) if results.runs else None,
        cost_table(results),
        quoted_table(look.quoted) if look.quoted else None,
    ]
    others = [table for table in optional if table]
    by_class = [classes_table(results), confusions_table(results)] if results.runs else []
    shown = ([both] if len(results.columns) <= _WIDEST_JOINT_TABLE else apart) + others
    files: dict[str, str] = {}
    for table in (both, *apart, *others, *by_class):
        forms = {
            "md": to_markdown(table),
            "tex": to_latex(table, label_of(grid.name, table.name)),
            "csv": to_csv(table),
        }
        files |= {f"{table.name}.{kind}": text for kind, text in forms.items()}
    page = [f"# {markdown_text(results.title)}\n", *(f"> {markdown_text(line)}\n" for line in results.warnings)]
    page += map(to_markdown, shown)
    try:
        # What an earlier report left would pass for part of this one.
        for old in [path for name in (*_OPTIONAL_TABLES, *FIGURES) for path in folder.glob(f"{name}.*")]:
            old.unlink()
        for name, caption, in_one_column in draw_figures(results, folder) if figures and results.runs else ():
            page.append(f"![{name.replace('_', ' ')}]({name}.png)\n\n{markdown_text(caption)}\n")
            files[f"{name}.tex"] = figure_to_latex(f"{name}.pdf", caption, label_of(grid.name, name), in_one_column)
        for name, text in (files | {"report.md": "\n".join([*page, *map(to_markdown, by_class)])}).items():
            write_atomically(folder / name, text.encode())
    except OSError as error:
        raise UsageError(f"cannot write the report to {folder}: {error.strerror}") from None
    return Report(folder, shown, accuracy.in_short(shown[0]), grid.overrides)
