"""The public functions. Each imports what it needs when it is called, so that `import harness` is instant."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.engine.listening import Listener
from harness.errors import RunError, UsageError, entering
from harness.terminal import say, silence, some

if TYPE_CHECKING:
    import pandas

    from harness.reports.collect import Results
    from harness.sweep.file import Overrides
    from harness.sweep.launch import Launch
    from harness.use.classifier import Classifier

PathLike = str | Path


@entering()
def run(
    method: PathLike,
    bench: PathLike,
    *,
    quiet: bool = False,
    fresh: bool = False,
    listeners: Sequence[Listener] = (),
    **options: Any,
) -> dict[str, Any]:
    """Runs, resumes or looks up one run, and returns its record. `options` are the flags of `harness run`."""
    from harness.engine import runner
    from harness.spec.options import Options, Places
    from harness.spec.values import convert

    places = Places(**_take_places(options))
    chosen = convert({"method": method, "bench": bench, **options}, Options, "", noun="option")
    return runner.run(chosen, places, quiet, fresh, listeners).to_dict()


@entering()
def extend(
    run: PathLike, bench: PathLike, *, quiet: bool = False, fresh: bool = False, **options: Any
) -> dict[str, Any]:
    """Learns the new classes of `bench` from a finished run, and returns the new record. `options` are the flags."""
    from harness.records import run_folder
    from harness.spec.options import Places
    from harness.spec.values import convert
    from harness.use import extending

    places = Places(**_take_places(options))
    chosen = convert({"bench": bench, **options}, extending.ExtendOptions, "", noun="option")
    return extending.extend(run_folder(run, places.out), chosen, places, quiet, fresh).to_dict()


@entering()
def check(method: PathLike, *, set: dict[str, Any] | None = None, quick: bool = False) -> dict[str, str | None]:
    """For each rule of the contract, how the method broke it, or None. `quick` leaves out device placement."""
    from harness.checking.rules import check_method

    return check_method(str(method), set or {}, quick)


@entering()
def speed(*, quiet: bool = False, **options: Any) -> dict[str, Any]:
    """The figures of `harness speed`. `options` are its flags."""
    from harness.checking.speed import SpeedOptions, measure_speed
    from harness.spec.values import convert

    return measure_speed(convert(options, SpeedOptions, "", noun="option"), silence if quiet else say)


def _take_places(options: dict[str, Any]) -> dict[str, str]:
    given = {name: options.pop(name, None) for name in ("device", "data_dir", "out")}
    return {name: str(value) for name, value in given.items() if value is not None}


@entering()
def grid(name: PathLike, **options: Any) -> "pandas.DataFrame":
    """Runs what is missing of a grid, and returns `load_records` for it. `options` are the flags of `harness grid`."""
    from harness.sweep.definition import load_grid
    from harness.sweep.launch import Launcher, failure_message

    launch, overrides = _sorted_out(options)
    if failed := Launcher(load_grid(str(name), overrides), launch).launch():
        raise RunError(failure_message(failed))
    return load_records(launch.out, grid=name)


@entering()
def tune(name: PathLike, *, trials: int | None = None, **options: Any) -> "pandas.DataFrame":
    """Tunes a grid's rows on validation images, runs it with the winners, and returns `load_records` for it."""
    from harness.sweep.tuning.tuner import Tuner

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
    from harness.reports.gather import gather
    from harness.sweep.file import overrides_from

    results = gather(str(grid), overrides_from(overrides), str(out))
    for warning in results.warnings:
        warnings.warn(warning, stacklevel=4)
    return results


def _sorted_out(options: dict[str, Any]) -> tuple["Launch", "Overrides"]:
    from harness.spec.values import convert
    from harness.sweep.file import overrides_from
    from harness.sweep.launch import Launch

    launching = {name: options.pop(name) for name in Launch.__struct_fields__ if name in options}
    return convert(launching, Launch, ""), overrides_from(options)


@entering()
def pack(name: PathLike, file: PathLike, *, allow_names: bool = False, out: PathLike = "runs", **changes: Any) -> Path:
    """Writes all that stands behind a grid's report into a zip file, and returns its path."""
    from harness.reports.packs.packing import pack_grid
    from harness.sweep.file import overrides_from

    pack_grid(str(name), overrides_from(changes), str(out), path := Path(file).expanduser(), allow_names)
    return path


@entering()
def verify(file: PathLike, **options: Any) -> dict[str, Any]:
    """The pack's `problems`, what stays `unchecked`, the `report`'s folder, and the figures of a `rerun`."""
    from harness.reports.packs.verifying import Request, verify_file
    from harness.spec.values import convert

    found = verify_file(Path(file).expanduser(), convert(options, Request, "", noun="option"))
    made = {"report": found.report and found.report.folder, "rerun": found.rerun and found.rerun.data}
    return {"problems": found.problems, "unchecked": found.unchecked} | made


@entering()
def pool(sources: Sequence[PathLike], *, grid: str | None = None, figures: bool = True, out: PathLike = "runs") -> Path:
    """Makes one report from packs and folders of runs, and returns its folder."""
    from harness.reports.packs.pooling import pool_sources
    from harness.reports.report import write_report

    results = pool_sources(sources, grid, Path(out).expanduser())
    for warning in results.warnings:
        warnings.warn(warning, stacklevel=3)
    return write_report(results, str(out), figures=figures).folder


@entering()
def diff(first: PathLike, second: PathLike, *, out: PathLike = "runs") -> dict[str, dict[str, tuple[Any, Any]]]:
    """For each section in which two runs differ, the fields with both values."""
    from harness.records import read_record, run_folder
    from harness.use.comparison import compare_records

    return compare_records(read_record(run_folder(first, out)), read_record(run_folder(second, out)))


@entering()
def predict(
    run: PathLike, images: PathLike | Sequence[PathLike], *, top: int = 1, device: str = "auto", **where: Any
) -> list[dict[str, Any]]:
    """For each image file: its path as `image`, and the `top` best `classes` with their `scores`."""
    from harness.spec.devices import find_device
    from harness.use.prediction import image_paths, predict_files
    from harness.use.restoring import find_run

    paths = image_paths([images] if isinstance(images, str | Path) else images)
    return predict_files(find_run(run, **where), paths, top, find_device(str(device)))


@entering()
def load(run: PathLike, *, device: str = "auto", **where: Any) -> "Classifier":
    """A finished run as a classifier of PIL images and tensors."""
    from harness.spec.devices import find_device
    from harness.use.classifier import Classifier
    from harness.use.restoring import find_run

    return Classifier(find_run(run, **where), find_device(str(device)))


@entering()
def export(run: PathLike, file: PathLike, **where: Any) -> Path:
    """Writes a program from pixels in [0, 1] to scores, which `torch.export.load` reads, and returns its path."""
    from harness.use.exporting import export_run
    from harness.use.restoring import find_run

    export_run(find_run(run, **where), path := Path(file).expanduser())
    return path
