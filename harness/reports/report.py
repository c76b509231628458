"""`harness report`: writes a grid's tables and figures into one folder."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.files import digest_of, write_atomically
from harness.errors import writing
from harness.reports import notes
from harness.reports.accuracy import AccuracyTables
from harness.reports.breakdown import BREAKDOWNS, breakdown_tables, classes_table, confusions_table
from harness.reports.collect import Results
from harness.reports.figures import FIGURES, draw_figures
from harness.reports.formats import Table, markdown_text, to_csv, to_markdown
from harness.reports.latex import Latex, label_of
from harness.reports.marks import Marks
from harness.reports.quoted import quoted_table
from harness.reports.tables import cost_table, gap_table, paired_table
from harness.sweep.presentation import Topic

_OPTIONAL_TABLES = ("gap", "paired", "paired_images", "quoted", *BREAKDOWNS)
_WIDEST_JOINT_TABLE = 2


@dataclass(frozen=True)
class Report:
    folder: Path
    shown: list[Table]
    summary: Table
    figures: list[Path]


def write_report(results: Results, out: str, against: str | None = None, figures: bool = True, **given: Any) -> Report:
    """`given` replaces keys of the grid's look. Without `figures`, those of an earlier report stay as they are."""
    given = {key: value for key, value in (given | {"against": against}).items() if value}
    look = msgspec.structs.replace(results.look, **given).naming(results.rows)
    grid = msgspec.structs.replace(results.manifest, look=look)
    results = replace(results, manifest=grid)
    variant = f"-{digest_of(msgspec.to_builtins(grid.overrides))[:6]}" if grid.overrides else ""
    folder = Path(out).expanduser() / "reports" / f"{grid.name}{variant}"
    latex, formulas = _latex(results), results.formulas
    accuracy = AccuracyTables(results)
    both = accuracy.table("accuracy", ["average_accuracy", "last_accuracy"])
    apart = [accuracy.table(name, [f"{name}_accuracy"]) for name in ("average", "last")]
    optional = [
        gap_table(results),
        *(paired_table(results, look.against, images) for images in (False, True) if look.against and results.rows[1:]),
        *breakdown_tables(results),
        cost_table(results),
        quoted_table(look.quoted) if look.quoted else None,
    ]
    others = [table for table in optional if table]
    by_class = [classes_table(results), confusions_table(results)] if results.runs else []
    shown = ([both] if len(results.columns) <= _WIDEST_JOINT_TABLE else apart) + others
    files: dict[str, str] = {}
    for table in (both, *apart, *others, *by_class):
        forms = {"md": to_markdown(table, formulas), "tex": latex.table(table), "csv": to_csv(table)}
        files |= {f"{table.name}.{kind}": text for kind, text in forms.items()}
    page = [f"# {markdown_text(results.title, formulas)}\n", *(f"> {markdown_text(w)}\n" for w in results.warnings)]
    page += [to_markdown(table, formulas) for table in shown]
    prefix = label_of(folder.name)
    prefix += "" if prefix == folder.name else digest_of(folder.name)[:6]
    with writing(folder):
        # What an earlier report left would pass for part of this one.
        patterns = [*_OPTIONAL_TABLES, *(start + name for name in FIGURES if figures for start in ("", f"{prefix}-"))]
        for old in [path for pattern in patterns for path in folder.glob(f"{pattern}.*")]:
            old.unlink()
        setting = [note for note in notes.setting_notes(results) if note not in latex.left_out]
        drawn = draw_figures(results, setting, folder, prefix) if figures and results.runs else []
        for name, pdf, caption, in_one_column in drawn:
            page.append(f"![{name.replace('_', ' ')}]({name}.png)\n\n{markdown_text(caption, formulas)}\n")
            files[f"{name}.tex"] = latex.figure(name, pdf, caption, in_one_column)
        files["report.md"] = "\n".join([*page, *(to_markdown(table, formulas) for table in by_class)])
        for file, text in files.items():
            write_atomically(folder / file, text.encode())
    return Report(folder, shown, accuracy.in_short(shown[0]), [folder / f"{figure.name}.png" for figure in drawn])


def _latex(results: Results) -> Latex:
    """A note that warns, or that explains a mark, has no topic, and so cannot be left out."""
    chosen, in_caption, left_out = results.look.caption, set[str](), set[str]()
    if chosen is not None and results.runs:
        topics: dict[Topic, list[str]] = {
            "model": notes.model_notes(results),
            "scenario": notes.scenario_notes(results),
            "sample": [notes.sample_line(results)],
            "data": notes.data_notes(results),
            "settings": Marks(results).optional_notes(),
            "notes": notes.grid_notes(results),
        }
        for topic, lines in topics.items():
            (in_caption if topic in chosen else left_out).update(lines)
    return Latex(results.manifest.name, results.formulas, in_caption, left_out)
