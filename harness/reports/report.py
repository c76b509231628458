"""`harness report`: writes a grid's tables and figures into one folder."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.files import digest_of, write_atomically
from harness.errors import writing
from harness.output import csv_text
from harness.reports import notes
from harness.reports.accuracy import AccuracyTables
from harness.reports.breakdown import BREAKDOWNS, breakdown_tables, classes_table, confusions_table
from harness.reports.costs import cost_table
from harness.reports.figures import FIGURES, Saved, draw_figures
from harness.reports.findings import finding_notes, lines_with_findings, with_findings
from harness.reports.formats import Table, markdown_text, to_markdown
from harness.reports.gather import gather
from harness.reports.latex import Latex, label_of
from harness.reports.marks import Marks
from harness.reports.measures import Measure, add_measures, measure_table
from harness.reports.quoted import quoted_table
from harness.reports.results import Results
from harness.reports.tables import gap_table, paired_table
from harness.spec.values import convert
from harness.sweep.file import grid_path, overrides_from
from harness.sweep.manifest import POOLED
from harness.sweep.presentation import GridLook, Topic

LOOK_FLAGS = ("against", "highlight", "figure_width", "bare_figures")
_OPTIONAL_TABLES = ("gap", "paired", "paired_images", "quoted", "measure_*", *BREAKDOWNS)
_FORMS = ("md", "tex", "csv", "png", "pdf")
_WIDEST_JOINT_TABLE = 2


@dataclass(frozen=True)
class Report:
    results: Results
    folder: Path
    shown: list[Table]
    summary: Table
    figures: list[Path]


def report_on(reference: str, out: str, figures: bool, options: dict[str, Any]) -> Report:
    """Write the report of a grid. `options` change its look, or say which of its launches is meant."""
    look = convert({key: options[key] for key in LOOK_FLAGS if options.get(key) is not None}, GridLook, "")
    overrides = overrides_from({key: value for key, value in options.items() if key not in LOOK_FLAGS})
    results = gather(reference, overrides, out)
    code_folder = None if results.manifest.name.endswith(POOLED) else grid_path(reference).parent
    changes = {key: getattr(look, key) for key in LOOK_FLAGS if options.get(key)}
    return write_report(results, out, figures=figures, code_folder=code_folder, **changes)


def write_report(
    results: Results, out: str | Path, *, figures: bool = True, code_folder: Path | None = None, **look: Any
) -> Report:
    """Write a report, with `look` in place of the grid's own keys. Earlier figures stay only if they still hold.

    `code_folder` is where the files of the grid's own measures are found. Without it, those measures are left out.
    """
    results = _with_look(results, look)
    grid, measures = results.manifest, add_measures(results, code_folder)
    variant = f"-{digest_of(msgspec.to_builtins(grid.overrides))[:6]}" if grid.overrides else ""
    folder = Path(out).expanduser() / "reports" / f"{grid.name}{variant}"
    accuracy = AccuracyTables(results)
    both = with_findings(accuracy.table("accuracy", ["average_accuracy", "last_accuracy"]), results)
    apart = [with_findings(accuracy.table(name, [f"{name}_accuracy"]), results) for name in ("average", "last")]
    others = _other_tables(results, measures)
    by_class = [with_findings(make(results), results) for make in (classes_table, confusions_table) if results.runs]
    shown = ([both] if len(results.columns) <= _WIDEST_JOINT_TABLE else apart) + others
    latex, files = _latex(results), {}
    for table in (both, *apart, *others, *by_class):
        files[f"{table.name}.md"] = to_markdown(table, results.formulas)
        files[f"{table.name}.tex"] = latex.table(table)
        files[f"{table.name}.csv"] = csv_text(table.data)
    with writing(folder):
        _remove_earlier(folder, figures_too=figures or _changes_a_number(folder, files))
        drawn = _draw(results, measures, latex, folder) if figures and results.runs else []
        for figure in drawn:
            files[f"{figure.name}.tex"] = latex.figure(figure.name, figure.pdf, figure.caption, figure.in_one_column)
            files[f"{figure.name}.csv"] = csv_text(lines_with_findings(figure.points, results))
        files["report.md"] = _page(results, shown, drawn, by_class)
        for file, text in files.items():
            write_atomically(folder / file, text.encode())
    images = [folder / f"{figure.name}.png" for figure in drawn]
    return Report(results, folder, shown, accuracy.in_short(shown[0]), images)


def _with_look(results: Results, changes: dict[str, Any]) -> Results:
    look = msgspec.structs.replace(results.look, **changes).naming(results.rows)
    return replace(results, manifest=msgspec.structs.replace(results.manifest, look=look))


def _other_tables(results: Results, measures: list[Measure]) -> list[Table]:
    look, tables = results.look, [gap_table(results)]
    if look.against and len(results.rows) > 1:
        tables += [paired_table(results, look.against), paired_table(results, look.against, over_images=True)]
    tables += [*breakdown_tables(results), *(measure_table(results, each) for each in measures), cost_table(results)]
    measured = [with_findings(table, results) for table in tables if table]
    return [*measured, quoted_table(look.quoted)] if look.quoted else measured


def _prefix(folder: Path) -> str:
    """Return how the names of a report's PDFs begin, since a paper finds a PDF by its name alone."""
    label = label_of(folder.name)
    return label if label == folder.name else label + digest_of(folder.name)[:6]


def _changes_a_number(folder: Path, files: dict[str, str]) -> bool:
    """Return whether these tables differ from those in the folder, so that its figures no longer hold."""
    earlier = [path for path in folder.glob("*.csv") if path.name in files]
    return any(path.read_bytes() != files[path.name].encode() for path in earlier)


def _remove_earlier(folder: Path, figures_too: bool) -> None:
    """Remove what an earlier report left, which would pass for part of this one."""
    stems = list(_OPTIONAL_TABLES)
    if figures_too:
        stems += [start + name for name in (*FIGURES, "curve_*") for start in ("", f"{_prefix(folder)}-")]
    for stem in stems:
        for form in _FORMS:
            for path in folder.glob(f"{stem}.{form}"):
                path.unlink()


def _draw(results: Results, measures: list[Measure], latex: Latex, folder: Path) -> list[Saved]:
    setting = [note for note in notes.setting_notes(results) if note not in latex.left_out]
    return draw_figures(results, measures, [*setting, *finding_notes(results)], folder, _prefix(folder))


def _page(results: Results, shown: list[Table], drawn: list[Saved], by_class: list[Table]) -> str:
    formulas = results.formulas
    page = [f"# {markdown_text(results.title, formulas)}\n"]
    page += [f"> {markdown_text(warning)}\n" for warning in results.warnings]
    page += [to_markdown(table, formulas) for table in shown]
    for figure in drawn:
        page.append(
            f"![{figure.name.replace('_', ' ')}]({figure.name}.png)\n\n{markdown_text(figure.caption, formulas)}\n"
        )
    return "\n".join([*page, *(to_markdown(table, formulas) for table in by_class)])


def _latex(results: Results) -> Latex:
    """Return the grid's writer of LaTeX. A note that warns or explains a mark has no topic, so it always stays."""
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
    return Latex(results.manifest.name, results.formulas, in_caption, left_out, results.look.figure_width == "column")
