"""The public functions. Each imports what it needs when it is called, so that `import harness` is instant."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.errors import RunError, UsageError, entering
from harness.terminal import say, silence, some

if TYPE_CHECKING:
    import pandas

    from harness.engine.listening import Listener
    from harness.finished.classifier import Classifier
    from harness.finished.restoring import FinishedRun
    from harness.grids.file import Overrides
    from harness.grids.slurm import Slurm
    from harness.inputs.options import Places
    from harness.reports.collect import Results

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
    listeners: Sequence[Listener] = (),
    **options: Any,
) -> dict[str, Any]:
    """Runs, resumes or looks up one run, and returns its record. `options` are the flags of `harness run`."""
    from harness.engine import runner
    from harness.inputs.options import Options
    from harness.inputs.values import convert

    chosen = convert({"method": method, "bench": bench, **options}, Options, "", noun="option")
    return runner.run(chosen, _places(device, data_dir, out), quiet, fresh, listeners)[0].to_dict()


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

    launcher = Launcher(
        load_grid(str(name), _overrides(overrides)), *_launching(only, devices, slurm, data_dir, out, quiet)
    )
    if failed := launcher.launch(insist):
        raise RunError(failure_message(failed))
    return load_records(out, grid=name)


@entering()
def tune(
    name: PathLike,
    *,
    trials: int | None = None,
    devices: Sequence[str | int] = (),
    only: Sequence[str] = (),
    insist: bool = False,
    slurm: dict[str, Any] | None = None,
    data_dir: PathLike | None = None,
    out: PathLike = "runs",
    quiet: bool = False,
    **overrides: Any,
) -> pandas.DataFrame:
    """Tunes a grid's rows on validation images, runs it with the winners, and returns `load_records` for it."""
    from harness.tuning.tuner import Tuner

    tuner = Tuner(str(name), _overrides(overrides), trials, *_launching(only, devices, slurm, data_dir, out, quiet))
    chosen = tuner.choose(insist)
    if problems := chosen.problems + (tuner.test(chosen, insist) if chosen.results else []):
        raise RunError("\n".join(problems))
    return load_records(out, grid=name)


@entering()
def report(
    name: PathLike, *, against: str | None = None, figures: bool = True, out: PathLike = "runs", **overrides: Any
) -> Path:
    """Writes a grid's tables and figures, and returns their folder."""
    from harness.reports.report import write_report

    return write_report(_results(name, overrides, out), str(out), against, figures).folder


@entering()
def load_records(out: PathLike = "runs", *, grid: PathLike | None = None) -> pandas.DataFrame:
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
    from harness.planning.devices import find_device

    paths = image_paths([images] if isinstance(images, str | Path) else images)
    return predict_files(_finished(run, backbone, data_dir, out), paths, top, find_device(str(device)))


@entering()
def load(
    run: PathLike,
    *,
    backbone: PathLike | None = None,
    device: str = "auto",
    data_dir: PathLike | None = None,
    out: PathLike = "runs",
) -> Classifier:
    """A finished run as a classifier of PIL images and tensors."""
    from harness.finished.classifier import Classifier
    from harness.planning.devices import find_device

    return Classifier(_finished(run, backbone, data_dir, out), find_device(str(device)))


@entering()
def export(
    run: PathLike,
    file: PathLike,
    *,
    backbone: PathLike | None = None,
    data_dir: PathLike | None = None,
    out: PathLike = "runs",
) -> Path:
    """Writes a program from pixels in [0, 1] to scores, which `torch.export.load` reads, and returns its path."""
    from harness.finished.exporting import export_run

    export_run(_finished(run, backbone, data_dir, out), path := Path(file).expanduser())
    return path


@entering()
def extend(
    run: PathLike,
    bench: PathLike,
    *,
    device: str = "auto",
    data_dir: PathLike | None = None,
    out: PathLike = "runs",
    quiet: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Learns the new classes of `bench` from a finished run, and returns the new record. `options` are the flags."""
    from harness.finished import extending
    from harness.inputs.values import convert
    from harness.records import run_folder

    chosen = convert({"bench": bench, **options}, extending.ExtendOptions, "", noun="option")
    return extending.extend(run_folder(run, out), chosen, _places(device, data_dir, out), quiet)[0].to_dict()


@entering()
def check(method: PathLike, *, set: dict[str, Any] | None = None, quick: bool = False) -> dict[str, str | None]:
    """For each rule of the contract, how the method broke it, or None. `quick` leaves out device placement."""
    from harness.checking.rules import check_method

    return check_method(str(method), set or {}, quick)


@entering()
def speed(*, quiet: bool = False, **options: Any) -> dict[str, Any]:
    """The figures of `harness speed`. `options` are its flags."""
    from harness.inputs.values import convert
    from harness.measuring.benchmark import SpeedOptions, measure_speed

    return measure_speed(convert(options, SpeedOptions, "", noun="option"), silence if quiet else say)


def _finished(run: PathLike, backbone: PathLike | None, data_dir: PathLike | None, out: PathLike) -> FinishedRun:
    from harness.finished.restoring import open_run
    from harness.planning.resources import Resources
    from harness.records import run_folder

    resources = Resources(str(data_dir) if data_dir else None, say)
    return open_run(run_folder(run, out), resources, str(backbone) if backbone else None)


def _results(grid: PathLike, overrides: dict[str, Any], out: PathLike) -> Results:
    from harness.reports.gather import gather

    results = gather(str(grid), _overrides(overrides), str(out))
    for warning in results.warnings:
        warnings.warn(warning, stacklevel=4)
    return results


def _launching(
    only: Sequence[str], devices: Sequence[str | int], slurm: Any, data_dir: PathLike | None, out: PathLike, quiet: bool
) -> tuple[list[str], Places, list[str], Slurm | None, Callable[[str], None]]:
    from harness.grids.slurm import Slurm
    from harness.inputs.values import convert

    return (
        convert(only, list[str], "only"),
        _places("auto", data_dir, out),
        [str(device) for device in convert(devices, list[Any], "devices")],
        None if slurm is None else convert(slurm, Slurm, "slurm"),
        silence if quiet else say,
    )


def _places(device: str, data_dir: PathLike | None, out: PathLike) -> Places:
    from harness.inputs.options import Places

    return Places(device=str(device), data_dir=str(data_dir) if data_dir else None, out=str(out))


def _overrides(given: dict[str, Any]) -> Overrides:
    from harness.grids.file import overrides_from

    return overrides_from(given)
