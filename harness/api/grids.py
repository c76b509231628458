"""The functions that run, tune and report on a grid."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.api import PathLike
from harness.errors import RunError, UsageError, entering
from harness.terminal import some

if TYPE_CHECKING:
    import pandas

    from harness.grids.file import Overrides
    from harness.grids.launch import Launch
    from harness.reports.collect import Results


@entering()
def grid(name: PathLike, **options: Any) -> "pandas.DataFrame":
    """Runs what is missing of a grid, and returns `load_records` for it. `options` are the flags of `harness grid`."""
    from harness.grids.definition import load_grid
    from harness.grids.launch import Launcher, failure_message

    launch, overrides = _sorted_out(options)
    if failed := Launcher(load_grid(str(name), overrides), launch).launch():
        raise RunError(failure_message(failed))
    return load_records(launch.out, grid=name)


@entering()
def tune(name: PathLike, *, trials: int | None = None, **options: Any) -> "pandas.DataFrame":
    """Tunes a grid's rows on validation images, runs it with the winners, and returns `load_records` for it."""
    from harness.tuning.tuner import Tuner

    launch, overrides = _sorted_out(options)
    tuner = Tuner(str(name), overrides, trials, launch)
    tuner.choose()
    tuner.test()
    tuner.raise_if_failed()
    return load_records(launch.out, grid=name)


@entering()
def report(
    name: PathLike, *, against: str | None = None, figures: bool = True, out: PathLike = "runs", **overrides: Any
) -> Path:
    """Writes a grid's tables and figures, and returns their folder."""
    from harness.reports.report import write_report

    return write_report(_results(name, overrides, out), str(out), against, figures).folder


@entering()
def load_records(out: PathLike = "runs", *, grid: PathLike | None = None) -> "pandas.DataFrame":
    """A row for each run under `out`, or for each usable one of a grid, which adds `row` and `column`."""
    import pandas

    from harness import records

    if grid is not None:
        pools = _results(grid, {}, out).pools.items()
        rows = [{"row": row, "column": column} | run.to_dict() for (row, column), pool in pools for run in pool.runs]
        if absent := [f"{row} on {column} ({pool.absences()})" for (row, column), pool in pools if pool.absent]:
            warnings.warn(f"left out of {grid}: {some(absent)}. `harness grid` runs them", stacklevel=3)
    elif (folder := Path(out).expanduser()).is_dir():
        found = (records.read_record(path.parent) for path in sorted(folder.glob(f"*/{records.RECORD}")))
        rows = [record.to_dict() for record in {record.context.hash: record for record in found}.values()]
    else:
        raise UsageError(f"the folder {out} does not exist")
    return pandas.DataFrame(rows)


def _results(grid: PathLike, overrides: dict[str, Any], out: PathLike) -> "Results":
    from harness.grids.file import overrides_from
    from harness.reports.gather import gather

    results = gather(str(grid), overrides_from(overrides), str(out))
    for warning in results.warnings:
        warnings.warn(warning, stacklevel=4)
    return results


def _sorted_out(options: dict[str, Any]) -> tuple["Launch", "Overrides"]:
    from harness.grids.file import overrides_from
    from harness.grids.launch import Launch
    from harness.inputs.values import convert

    launching = {name: options.pop(name) for name in Launch.__struct_fields__ if name in options}
    return convert(launching, Launch, ""), overrides_from(options)
