"""The public functions. Each imports what it needs when it is called, so that `import harness` is instant."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.engine.listening import Listener
from harness.errors import RunError, UsageError, public_entry
from harness.terminal import first_few, say, silence

if TYPE_CHECKING:
    import pandas

    from harness.records import RunReference
    from harness.reports.results import Results
    from harness.use.classifier import Classifier
    from harness.use.labelled_images import LabelledImages

PathLike = str | Path


@public_entry()
def run(
    method: PathLike | type,
    bench: PathLike,
    *,
    quiet: bool = False,
    fresh: bool = False,
    listeners: Sequence[Listener] = (),
    **options: Any,
) -> dict[str, Any]:
    """Run, resume or look up one run, and return its record. `options` are the flags of `harness run`."""
    from harness.engine import runner
    from harness.spec.options import Options, Places
    from harness.spec.values import convert

    places = Places(**_take_places(options))
    method_class = None if isinstance(method, str | Path) else method
    name = method if method_class is None else getattr(method_class, "__name__", "")
    chosen = convert({"method": name, "bench": bench, **options}, Options, "", noun="option")
    if options.get("order_seed") is not None and chosen.class_order:
        raise UsageError("--order-seed and --class-order both decide the class order; give one")
    return runner.run(chosen, places, quiet, fresh, listeners, method_class).located()


@public_entry()
def extend(
    run: "RunReference", bench: PathLike, *, quiet: bool = False, fresh: bool = False, **options: Any
) -> dict[str, Any]:
    """Learn the new classes of `bench` from a finished run, and return the new record. `options` are the flags."""
    from harness.records import run_folder
    from harness.spec.options import Places
    from harness.spec.values import convert
    from harness.use import extending

    places = Places(**_take_places(options))
    chosen = convert({"bench": bench, **options}, extending.ExtendOptions, "", noun="option")
    return extending.extend(run_folder(run, places.out), chosen, places, quiet, fresh).located()


@public_entry()
def check(method: PathLike | type, *, set: dict[str, Any] | None = None, quick: bool = False) -> dict[str, str | None]:
    """Return, for each rule of the contract, how the method broke it, or None. `quick` leaves out device placement."""
    from harness.checking.rules import check_method

    return check_method(str(method) if isinstance(method, Path) else method, set or {}, quick)


@public_entry()
def speed(*, quiet: bool = False, **options: Any) -> dict[str, Any]:
    """Return the figures of `harness speed`. `options` are its flags."""
    from harness.checking.speed import SpeedOptions, measure_speed
    from harness.spec.values import convert

    return measure_speed(convert(options, SpeedOptions, "", noun="option"), silence if quiet else say)


def _take_places(options: dict[str, Any]) -> dict[str, str]:
    given = {name: options.pop(name, None) for name in ("device", "data_dir", "out")}
    return {name: str(value) for name, value in given.items() if value is not None}


@public_entry()
def grid(name: PathLike, **options: Any) -> "pandas.DataFrame":
    """Run what is missing of a grid, and return `load_records` for it. `options` are the flags of `harness grid`."""
    from harness.sweep.definition import load_grid
    from harness.sweep.launch import Launcher, failure_message, launch_and_overrides

    launch, overrides = launch_and_overrides(options)
    if failed := Launcher(load_grid(str(name), overrides), launch).launch():
        raise RunError(failure_message(failed))
    return load_records(launch.out, grid=name)


@public_entry()
def tune(name: PathLike, *, trials: int | None = None, **options: Any) -> "pandas.DataFrame":
    """Tune a grid's rows on validation images, run it with the winners, and return `load_records` for it."""
    from harness.sweep.launch import launch_and_overrides
    from harness.sweep.tuning.tuner import Tuner

    launch, overrides = launch_and_overrides(options)
    tuner = Tuner(str(name), overrides, trials, launch)
    tuner.choose()
    tuner.test()
    tuner.raise_if_failed()
    return load_records(launch.out, grid=name)


@public_entry()
def report(name: PathLike, *, figures: bool = True, out: PathLike = "runs", **options: Any) -> Path:
    """Write a grid's tables and figures, and return their folder. `options` are the flags of `harness report`."""
    from harness.reports.report import report_on

    written = report_on(str(name), str(out), figures, options)
    _warn(written.results.warnings)
    return written.folder


@public_entry()
def load_records(
    out: PathLike = "runs", *, grid: PathLike | None = None, scored_on: str | None = "test"
) -> "pandas.DataFrame":
    """Return a line for each run under `out` that was scored on test images, or for each usable run of a grid.

    With `scored_on="validation"` the lines are the tuning trials and other validation runs, and with None all runs.
    """
    import pandas

    from harness import records
    from harness.reports.gather import gather
    from harness.spec.matching import choose
    from harness.sweep.file import Overrides

    if grid is not None:
        results = gather(str(grid), Overrides(), str(out))
        _warn([*results.warnings, *_absences(results)])
        return pandas.DataFrame(results.frame.to_dict("records"))
    if not (folder := Path(out).expanduser()).is_dir():
        raise UsageError(f"the folder {out} does not exist")
    wanted = scored_on and choose("value of scored_on", scored_on, ["test", "validation"])
    found = [records.read_record(path.parent) for path in sorted(folder.glob(f"*/{records.RECORD}"))]
    chosen = {record.context.hash: record for record in found if wanted in (None, record.identity.scored_on)}
    if found and not chosen:
        _warn([f"no run under {out} was scored on {wanted} images; scored_on=None gives all {len(found)}"])
    return pandas.DataFrame([record.located() for record in chosen.values()])


def _absences(results: "Results") -> list[str]:
    absent = [f"{row} on {column} ({pool.absences()})" for (row, column), pool in results.pools.items() if pool.absent]
    return [f"left out of {results.manifest.name}: {first_few(absent)}. `harness grid` runs them"] if absent else []


def _warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=4)


@public_entry()
def pack(name: PathLike, file: PathLike, *, allow_names: bool = False, out: PathLike = "runs", **changes: Any) -> Path:
    """Write all that stands behind a grid's report into a zip file, and return its path."""
    from harness.reports.packs.packing import pack_grid
    from harness.sweep.file import overrides_from

    pack_grid(str(name), overrides_from(changes), str(out), path := Path(file).expanduser(), allow_names)
    return path


@public_entry()
def verify(file: PathLike, **options: Any) -> dict[str, Any]:
    """Return a pack's `problems`, its `findings`, what stays `unchecked`, its `report`, and a `rerun`'s figures."""
    from harness.reports.findings import finding_notes
    from harness.reports.packs.verifying import Request, verify_file
    from harness.spec.values import convert

    found = verify_file(Path(file).expanduser(), convert(options, Request, "", noun="option"))
    made = {"report": found.report and found.report.folder, "rerun": found.rerun and found.rerun.data}
    return {"problems": found.problems, "unchecked": found.unchecked, "findings": finding_notes(found.results)} | made


@public_entry()
def pool(sources: Sequence[PathLike], *, grid: str | None = None, figures: bool = True, out: PathLike = "runs") -> Path:
    """Make one report from packs and folders of runs, and return its folder."""
    from harness.reports.packs.pooling import pool_sources
    from harness.reports.report import write_report

    results = pool_sources(sources, grid, Path(out).expanduser())
    folder = write_report(results, out, figures=figures).folder
    _warn(results.warnings)
    return folder


@public_entry()
def diff(
    first: "RunReference", second: "RunReference", *, out: PathLike = "runs"
) -> dict[str, dict[str, tuple[Any, Any]]]:
    """Return, for each section in which two runs differ, the fields with both values."""
    from harness.records import read_record, run_folder
    from harness.use.comparison import compare_records

    return compare_records(read_record(run_folder(first, out)), read_record(run_folder(second, out)))


@public_entry()
def predict(
    run: "RunReference", images: PathLike | Sequence[PathLike], *, top: int = 1, device: str = "auto", **where: Any
) -> list[dict[str, Any]]:
    """Return, for each image file, its path as `image`, and the `top` best `classes` with their `scores`."""
    from harness.spec.devices import find_device
    from harness.use.prediction import image_paths, predict_files
    from harness.use.restoring import find_run

    paths = image_paths(_as_texts(images))
    return predict_files(find_run(run, **where), paths, top, find_device(str(device)))


@public_entry()
def load(run: "RunReference", *, device: str = "auto", **where: Any) -> "Classifier":
    """Return a finished run as a classifier of PIL images and tensors. With `after`, it is as after that many tasks."""
    from harness.spec.devices import find_device
    from harness.use.classifier import Classifier
    from harness.use.restoring import find_run

    return Classifier(find_run(run, **where), find_device(str(device)))


@public_entry()
def export(run: "RunReference", file: PathLike, **where: Any) -> Path:
    """Write a program from pixels in [0, 1] to scores, which `torch.export.load` reads, and return its path."""
    from harness.use.exporting import export_run
    from harness.use.restoring import find_run

    export_run(find_run(run, **where), path := Path(file).expanduser())
    return path


@public_entry()
def predictions(run: "RunReference", after: int | None = None, *, out: PathLike = "runs") -> "pandas.DataFrame":
    """Return a line for each test image, as the run scored it after this many tasks, or after its last."""
    from harness.records import read_record, run_folder
    from harness.reports.prediction_frame import prediction_frame

    return prediction_frame(read_record(run_folder(run, out)), after)


@public_entry()
def test_images(
    run: "RunReference",
    after: int | None = None,
    *,
    bench: PathLike | Sequence[PathLike] = (),
    data_dir: PathLike | None = None,
    out: PathLike = "runs",
) -> "LabelledImages":
    """Return the images behind the lines of `predictions(run, after)`. `bench` is the data, if it has moved."""
    from harness.records import read_record, run_folder
    from harness.spec.resources import Resources
    from harness.use.labelled_images import labelled_images

    resources = Resources(str(data_dir) if data_dir else None, say)
    return labelled_images(read_record(run_folder(run, out)), after, _as_texts(bench), resources)


@public_entry()
def mistakes(
    run: "RunReference",
    file: PathLike | None = None,
    *,
    after: int | None = None,
    count: int = 24,
    bench: PathLike | Sequence[PathLike] = (),
    data_dir: PathLike | None = None,
    out: PathLike = "runs",
) -> Path:
    """Draw a run's most confident errors as one sheet of images, and return its path."""
    from harness.records import read_record, run_folder
    from harness.spec.resources import Resources
    from harness.use.mistakes import draw_mistakes

    record, resources = read_record(run_folder(run, out)), Resources(str(data_dir) if data_dir else None, say)
    return draw_mistakes(record, after, count, Path(file).expanduser() if file else None, _as_texts(bench), resources)


def _as_texts(paths: PathLike | Sequence[PathLike]) -> list[str]:
    return [str(paths)] if isinstance(paths, str | Path) else [str(path) for path in paths]
