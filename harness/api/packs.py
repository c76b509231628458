"""The functions that pack, verify and pool results."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.api import PathLike
from harness.errors import entering


@entering()
def pack(name: PathLike, file: PathLike, *, allow_names: bool = False, out: PathLike = "runs", **changes: Any) -> Path:
    """Writes all that stands behind a grid's report into a zip file, and returns its path."""
    from harness.grids.file import overrides_from
    from harness.packs.packing import pack_grid

    pack_grid(str(name), overrides_from(changes), str(out), path := Path(file).expanduser(), allow_names)
    return path


@entering()
def verify(file: PathLike, **options: Any) -> dict[str, Any]:
    """The pack's `problems`, what stays `unchecked`, the `report`'s folder, and the figures of a `rerun`."""
    from harness.inputs.values import convert
    from harness.packs.verifying import Request, verify_file

    found = verify_file(Path(file).expanduser(), convert(options, Request, "", noun="option"))
    made = {"report": found.report and found.report.folder, "rerun": found.rerun and found.rerun.data}
    return {"problems": found.problems, "unchecked": found.unchecked} | made


@entering()
def pool(sources: Sequence[PathLike], *, grid: str | None = None, figures: bool = True, out: PathLike = "runs") -> Path:
    """Makes one report from packs and folders of runs, and returns its folder."""
    from harness.packs.pooling import pool_sources
    from harness.reports.report import write_report

    results = pool_sources(sources, grid, Path(out).expanduser())
    for warning in results.warnings:
        warnings.warn(warning, stacklevel=3)
    return write_report(results, str(out), figures=figures).folder
