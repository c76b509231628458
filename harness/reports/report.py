"""`harness report`: writes a grid's tables and figures into one folder."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from benchmarks.files import digest_of, write_atomically
from harness.errors import UsageError
from harness.grids.definition import load_grid
from harness.grids.file import Overrides, grid_path
from harness.grids.manifest import manifest_path, read_manifest
from harness.inputs.names import choose
from harness.reports.collect import Results, collect
from harness.reports.figures import NAMES, draw_figures
from harness.reports.formats import Table, markdown_text, to_csv, to_latex, to_markdown
from harness.reports.quoted import quoted_table
from harness.reports.tables import accuracy_table, cost_table, gap_table, paired_table, title_of

_FORMATS = {"md": to_markdown, "tex": to_latex, "csv": to_csv}
_OPTIONAL_TABLES = ("gap", "paired", "quoted")
_WIDEST_JOINT_TABLE = 2


@dataclass(frozen=True)
class Report:
    folder: Path
    shown: list[Table]


def gather(reference: str, overrides: Overrides, out: str) -> Results:
    """The grid as it was launched with these overrides, or else as it was last launched, with these on top."""
    grid_file = grid_path(reference)
    path = manifest_path(out, grid_file.stem)
    if not path.is_file():
        load_grid(reference, overrides)
        raise UsageError(f"{reference} has not been run into {out}; run `harness grid` first, or give its --out")
    manifest = read_manifest(path, grid_file)
    last, launched = manifest.overrides, {entry.definition for entry in manifest.entries}
    grid = load_grid(reference, overrides or last)
    if overrides and not any(cell.definition in launched for cell in grid.cells):
        grid = load_grid(reference, last.under(overrides))
    return collect(grid, manifest, Path(out).expanduser())


def write_report(results: Results, out: str, against: str | None = None, figures: bool = True) -> Report:
    grid = results.grid
    variant = f"-{digest_of(msgspec.to_builtins(grid.overrides))[:6]}" if grid.overrides else ""
    folder = Path(out).expanduser() / "reports" / f"{grid.name}{variant}"
    against = against or grid.file.against
    against = choose(f"row of {grid.name}", against, results.rows) if against else None
    joint = accuracy_table(results, "accuracy", ["average_accuracy", "last_accuracy"])
    apart = [accuracy_table(results, name, [f"{name}_accuracy"]) for name in ("average", "last")]
    optional = [
        gap_table(results),
        paired_table(results, against) if against and len(results.rows) > 1 else None,
        cost_table(results),
        quoted_table(grid.file.quoted) if grid.file.quoted else None,
    ]
    others = [table for table in optional if table]
    shown = ([joint] if len(results.columns) <= _WIDEST_JOINT_TABLE else apart) + others
    files = {
        f"{table.name}.{kind}": write(table) for table in (joint, *apart, *others) for kind, write in _FORMATS.items()
    }
    page = [f"# {markdown_text(title_of(results))}\n", *map(to_markdown, shown)]
    try:
        # What an earlier report left would pass for part of this one.
        for old in [path for name in (*_OPTIONAL_TABLES, *NAMES) for path in folder.glob(f"{name}.*")]:
            old.unlink()
        if figures and results.runs:
            drawn = [path for path in draw_figures(results, against, folder) if path.suffix == ".png"]
            page += [f"![{path.stem.replace('_', ' ')}]({path.name})\n" for path in drawn]
        for name, text in (files | {"report.md": "\n".join(page)}).items():
            write_atomically(folder / name, text.encode())
    except OSError as error:
        raise UsageError(f"cannot write the report to {folder}: {error.strerror}") from None
    return Report(folder, shown)
