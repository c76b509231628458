"""`harness extend`: a finished run goes on with new classes, in a folder of its own."""

import dataclasses
import shutil
from pathlib import Path

import msgspec

from benchmarks.dataset import Dataset
from benchmarks.scenarios import with_classes
from harness import records
from harness.engine import runner
from harness.engine.checkpoint import save_checkpoint
from harness.engine.guards import locked, saving
from harness.errors import UsageError
from harness.records import Record
from harness.spec.benches import find_bench, shipped_spec
from harness.spec.devices import find_device
from harness.spec.folders import Runs
from harness.spec.identity import PROTOCOL_VERSION
from harness.spec.options import Name, Options, Places, Positive, Seed
from harness.spec.plan import Plan
from harness.spec.recipes import RecipeFile, layers_for
from harness.spec.resources import Data, Resources
from harness.spec.scenario import ClassScenario, class_scenario
from harness.terminal import first_few, say, silence
from harness.use.extension import Extension
from harness.use.old_images import old_test_images
from harness.use.restoring import FinishedRun, open_run

_NEEDS = {"total_tasks": "the number of tasks", "total_classes": "the number of classes"}


class ExtendOptions(msgspec.Struct, frozen=True, kw_only=True):
    bench: Name
    old_test: list[Name] = []
    split: Name | list[int] | None = None
    order_seed: Seed | None = None
    class_order: Name | None = None
    names: Name | None = None
    max_per_class: Positive | None = None
    backbone: Name | None = None
    save_memory: bool = False
    track: Name | None = None


def extend(folder: Path, options: ExtendOptions, places: Places, quiet: bool = False, fresh: bool = False) -> Record:
    tell = silence if quiet else say
    resources = Resources(places.data_dir, tell)
    run = open_run(folder, resources, options.backbone)
    _check_extensible(run)
    job = _job(run, _plan(run, options, places), options, resources, Path(places.out).expanduser())
    if not fresh and (record := runner.finished_record(job, job.folder)):
        tell("This extension had finished, so nothing was trained. To train it again, add --fresh.")
        return record
    checkpoint = job.folder / records.CHECKPOINT
    if fresh or not checkpoint.exists():
        earlier = run.checkpoint()
        with locked(job.folder, tell), saving(job.folder):
            if fresh:
                runner.start_over(job.folder)
            if not checkpoint.exists():
                save_checkpoint(checkpoint, earlier._replace(run_hash=job.hash))
    try:
        return runner.run_job(job, resources, job.folder, quiet)
    except RuntimeError as error:
        # This is how load_state_dict tells of a layer whose size depends on the total.
        if "size mismatch for" not in str(error):
            raise
        shutil.rmtree(job.folder)
        raise UsageError(
            f"this run cannot be extended: the layers of {run.entry.title} are sized for its first classes, so it "
            "needs the number of classes or tasks before its first task. Use `harness run` on all the classes"
        ) from error


def _check_extensible(run: FinishedRun) -> None:
    method, identity = run.entry.method, run.record.identity
    needs = " and ".join(_NEEDS[need] for need in method.needs)
    obstacles = {
        f"{run.entry.title} needs {needs} before its first task": needs,
        f"{run.entry.title} needs the training images of all classes at once": method.all_at_once,
        f"{run.entry.title} needs its exemplars, which are old training images": run.record.measured.exemplars,
        "its tasks are domains, not classes": identity.domains,
        "its long tail was drawn over all its classes": identity.imbalance,
        "it was scored on held-out training images": identity.scored_on != "test",
        "it was made by another version of its method or of the protocol": (
            (identity.method_version, identity.protocol_version) != (run.entry.version, PROTOCOL_VERSION)
        ),
    }
    if found := [obstacle for obstacle, applies in obstacles.items() if applies]:
        raise UsageError(f"this run cannot be extended: {'; '.join(found)}. Use `harness run` on all the classes")


def _plan(run: FinishedRun, given: ExtendOptions, places: Places) -> Plan:
    """Return a plan with the run's own choices, and the new classes' split and order."""
    if given.order_seed is not None and given.class_order:
        raise UsageError("--order-seed and --class-order both decide the class order; give one")
    identity, bench, device = run.record.identity, find_bench(given.bench), find_device(places.device)
    options = Options(
        method=identity.method,
        bench=given.bench,
        split=given.split,
        order_seed=run.record.description.order_seed if given.order_seed is None else given.order_seed,
        class_order=given.class_order,
        names=given.names,
        seed=identity.seed,
        image_size=identity.image_size,
        compile=identity.compile,
        cuda_graphs=identity.cuda_graphs and device.type == "cuda",
        save_memory=given.save_memory,
        track=given.track,
        **identity.options,
    )
    scenario = class_scenario(options, bench.spec, run.entry.method)
    if scenario.imbalance or scenario.shots not in (None, identity.shots) or bench.spec.domains:
        raise UsageError(f"{given.bench} sets a scenario of its own, and an extension keeps its run's")
    layers = layers_for(options, bench, identity.method, RecipeFile(), RecipeFile())
    backbone, precision = run.weights.files.name, identity.precision
    return Plan(options, run.entry, identity.edits, layers, run.settings, bench, scenario, backbone, device, precision)


def _job(run: FinishedRun, plan: Plan, options: ExtendOptions, resources: Resources, out: Path) -> Extension:
    def read(reference: str) -> Dataset:
        dataset = resources.data(find_bench(reference), options.max_per_class, untrained_ok=True).dataset
        if dataset.split_here and out.resolve().is_relative_to(dataset.source.location):
            raise UsageError(f"{out} is among the class folders, and would be taken for a class; choose another --out")
        if (bits := dataset.pixel_bits) != run.record.context.pixel_bits:
            raise UsageError(
                f"images with deep pixels span {bits} bits in {reference} and {run.record.context.pixel_bits} in the "
                "run, so they would be scaled differently; save them with 8 bits"
            )
        return dataclasses.replace(dataset, class_names=_as_the_run_names(run, dataset.class_names))

    arrived, earlier = read(options.bench), run.record.description.bench
    new = _new_classes(run, arrived, options.bench)
    given = [read(reference) for reference in options.old_test]
    is_at_hand = not given and shipped_spec(earlier) and resources.has_data(find_bench(earlier))
    old_test = old_test_images(run, [*given, arrived, *([read(earlier)] if is_at_hand else [])])
    for reference, dataset in zip(options.old_test, given, strict=True):
        if not any(part.source is dataset.source for part in old_test):
            raise UsageError(
                f"{reference} adds no test image of the run's classes ({first_few(run.class_names, 3)}). "
                "Give the run's own data, or a folder that has them in test/<class>/"
            )
    assert isinstance(plan.scenario, ClassScenario)
    table = with_classes(arrived, sorted(new))
    old_benches = [find_bench(reference) for reference in ([earlier] if is_at_hand else options.old_test)]
    job = Extension(plan, Data(table, None, table), run.weights, Runs(out), run, old_test, old_benches, plan.scenario)
    if not any(task.test for task in job.sequence.tasks[: len(run.tasks) + 1]):
        raise UsageError("neither the old classes nor those of the first new task have an image to score; add some")
    return job


def _as_the_run_names(run: FinishedRun, names: list[str]) -> list[str]:
    """Numbers in a list of labels are padded to one width, so class 3 is called 03 once there is a class 10."""
    numbered = {int(name): name for name in run.class_names if name.isdecimal() and name not in names}
    return [
        numbered.pop(int(name), name) if name.isdecimal() and name not in run.class_names else name for name in names
    ]


def _new_classes(run: FinishedRun, dataset: Dataset, reference: str) -> set[str]:
    trained = {dataset.class_names[sample.label] for sample in dataset.train}
    old, new = {name.lower(): name for name in run.class_names}, trained - set(run.class_names)
    if not new:
        raise UsageError(f"{reference} has no training image of a class that the run has not learned")
    if strays := sorted(set(dataset.class_names) - trained - set(run.class_names)):
        raise UsageError(
            f"{reference} has test images of {first_few(strays)}, which neither it nor the run has trained"
        )
    for name in sorted(new):
        if (known := old.get(name.lower())) and known not in dataset.class_names:
            raise UsageError(f"the new class {name} differs from the run's {known} only in letter case; rename it")
    return new
