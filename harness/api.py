"""The public functions. Each imports what it needs when it is called, so that `import harness` is instant."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.errors import RunError, UsageError, entering
from harness.terminal import say, silence, some

if TYPE_CHECKING:
    import pandas

    from harness.grids.file import Overrides
    from harness.inputs.options import Places

PathLike = str | Path


@entering()
def run(
    method: PathLike,
    bench: PathLike,
    *,
    device: str = "auto",
    data_dir: PathLike | None = None,
    out: PathLike = "runs",
    quiet: bool = False,
    fresh: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Runs, resumes or looks up one run, and returns its record. `options` are the flags of `harness run`."""
    from harness.engine import runner
    from harness.inputs.options import Options
    from harness.inputs.values import convert

    chosen = convert({"method": method, "bench": bench, **options}, Options, "", noun="option")
    return runner.run(chosen, _places(device, data_dir, out), quiet, fresh)[0].to_dict()


@entering()
def grid(
    name: PathLike,
    *,
    devices: Sequence[str | int] = (),
    only: Sequence[str] = (),
    insist: bool = False,
    slurm: dict[str, Any] | None = None,
    data_dir: PathLike | None = None,
    out: PathLike = "runs",
    quiet: bool = False,
    **overrides: Any,
) -> pandas.DataFrame:
    """Runs what is missing of a grid, and returns `load_records` for it. If a run fails, the others finish first."""
    from harness.grids.definition import load_grid
    from harness.grids.launch import Launcher, failure_message
    from harness.grids.slurm import Slurm
    from harness.inputs.values import convert

    launcher = Launcher(
        load_grid(str(name), _overrides(overrides)),
        convert(only, list[str], "only"),
        _places("auto", data_dir, out),
        [str(device) for device in convert(devices, list[Any], "devices")],
        None if slurm is None else convert(slurm, Slurm, "slurm"),
        silence if quiet else say,
    )
    if failed := launcher.launch(insist):
        raise RunError(failure_message(failed))
    return load_records(out, grid=name)


@entering()
def report(
    name: PathLike, *, against: str | None = None, figures: bool = True, out: PathLike = "runs", **overrides: Any
) -> Path:
    """Writes a grid's tables and figures, and returns their folder."""
    from harness.reports.report import gather, write_report

    return write_report(gather(str(name), _overrides(overrides), str(out)), str(out), against, figures).folder


@entering()
def load_records(out: PathLike = "runs", *, grid: PathLike | None = None) -> pandas.DataFrame:
    """A row for each run under `out`, or for each usable one of a grid, which adds `row` and `column`."""
    import pandas

    from harness import records

    if grid is not None:
        from harness.reports.report import gather

        pools = gather(str(grid), _overrides({}), str(out)).pools.items()
        rows = [{"row": row, "column": column} | run.to_dict() for (row, column), pool in pools for run in pool.runs]
        if absent := [f"{row} on {column} ({pool.absences()})" for (row, column), pool in pools if pool.absent]:
            warnings.warn(f"left out of {grid}: {some(absent)}. `harness grid` runs them", stacklevel=3)
    elif (folder := Path(out).expanduser()).is_dir():
        found = (records.read_record(path.parent) for path in sorted(folder.glob(f"*/{records.RECORD}")))
        rows = [record.to_dict() for record in {record.context.hash: record for record in found}.values()]
    else:
        raise UsageError(f"the folder {out} does not exist")
    return pandas.DataFrame(rows)


@entering()
def diff(first: PathLike, second: PathLike, *, out: PathLike = "runs") -> dict[str, dict[str, tuple[Any, Any]]]:
    """For each section in which two runs differ, the fields with both values."""
    from harness.finished.comparison import compare_records
    from harness.records import read_record, run_folder

    return compare_records(read_record(run_folder(first, out)), read_record(run_folder(second, out)))


@entering()
def predict(
    run: PathLike,
    images: PathLike | Sequence[PathLike],
    *,
    top: int = 1,
    backbone: PathLike | None = None,
    device: str = "auto",
    data_dir: PathLike | None = None,
    out: PathLike = "runs",
) -> list[dict[str, Any]]:
    """For each image file: its path as `image`, and the `top` best `classes` with their `scores`."""
    from harness.finished.prediction import image_paths, predict_files
    from harness.planning.resources import Resources
    from harness.records import run_folder

    folder, paths = run_folder(run, out), image_paths([images] if isinstance(images, str | Path) else images)
    resources = Resources(_places(device, data_dir, out).data_dir, say)
    return predict_files(folder, paths, top, resources, str(backbone) if backbone else None, device)


@entering()
def check(method: PathLike, *, set: dict[str, Any] | None = None) -> dict[str, str | None]:
    """For each rule of the contract, how the method broke it, or None."""
    from harness.checking.contract import check_contract
    from harness.checking.miniature import miniature_learner, small_settings
    from harness.planning.settings import find_method

    entry = find_method(str(method))
    settings = small_settings(entry, set or {})
    return check_contract(lambda: miniature_learner(entry, settings))


@entering()
def speed(*, quiet: bool = False, **options: Any) -> dict[str, Any]:
    """The figures of `harness speed`. `options` are its flags."""
    from harness.inputs.values import convert
    from harness.measuring.benchmark import SpeedOptions, measure_speed

    return measure_speed(convert(options, SpeedOptions, "", noun="option"), silence if quiet else say)


def _places(device: str, data_dir: PathLike | None, out: PathLike) -> Places:
    from harness.inputs.options import Places

    return Places(device=str(device), data_dir=str(data_dir) if data_dir else None, out=str(out))


def _overrides(given: dict[str, Any]) -> Overrides:
    from harness.grids.file import overrides_from

    return overrides_from(given)
