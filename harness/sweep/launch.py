"""`harness grid`: checks a grid, then runs what is missing."""

import dataclasses
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import torch
from msgspec.structs import replace

from harness import migrate, records
from harness.engine.runner import finished_record, tell_again
from harness.engine.trackers import trackers
from harness.errors import UsageError, writing
from harness.scored_images import write_scored_images
from harness.spec.devices import find_devices_for_workers
from harness.spec.identity import differences, in_words
from harness.spec.job import Job
from harness.spec.options import Places
from harness.spec.plan import Planner
from harness.spec.recipes import recipe_paths
from harness.spec.resources import Resources
from harness.spec.roles import Role
from harness.spec.seal import ROOT, source_digest
from harness.spec.values import convert
from harness.sweep.definition import Cell, Grid
from harness.sweep.estimating.estimate import Estimator
from harness.sweep.file import Overrides, overrides_from
from harness.sweep.local import run_locally
from harness.sweep.manifest import Launched, Restated, earlier_runs, update_manifest
from harness.sweep.needs import needs
from harness.sweep.slurm import Slurm, require_slurm, run_on_slurm
from harness.sweep.survey import State, Surveyed, Surveyor
from harness.sweep.users_files import users_data_digest, users_files_digest
from harness.sweep.worker import Assignment
from harness.terminal import duration, say, silence
from methods.core.registry import Entry

MOST_CPU_HOURS = 24
# Below this, even a slow CPU is done within that limit, so there is no need to measure.
_FLOPS_WORTH_MEASURING = 2e14


class Launch(msgspec.Struct, frozen=True, kw_only=True):
    """Where and how a grid is run, from flags or from Python. None of it changes a result."""

    only: list[str] = []
    devices: list[Any] = []
    slurm: Slurm | None = None
    insist: bool = False
    data_dir: str | None = None
    out: str = "runs"
    quiet: bool = False


def launch_and_overrides(options: dict[str, Any]) -> tuple[Launch, Overrides]:
    """Sort the flags of a launch into how it is run, and what it changes in the grid."""
    launching = {name: value for name, value in options.items() if name in Launch.__struct_fields__}
    changes = {name: value for name, value in options.items() if name not in launching}
    return convert(launching, Launch, ""), overrides_from(changes)


class Estimated(NamedTuple):
    item: Surveyed
    seconds: float | None
    """It is 0 if the cell needs no run of its own, and None if the time is not known."""


class Launcher:
    def __init__(self, grid: Grid, launch: Launch) -> None:
        self._grid, self._cells, self._launch = grid, grid.select(launch.only), launch
        self._say = silence if launch.quiet else say
        for track in {cell.options.track for cell in self._cells}:
            trackers(track)
        self.devices = _find_devices(launch.devices, launch.slurm is not None)
        self._resources = Resources(launch.data_dir, self._say)
        self._surveyor = Surveyor(Planner(self.devices[0]), self._resources, launch.out)
        self._estimator = Estimator()
        self.jobs: dict[str, Job] = {}
        """After a launch, the job of each cell by the cell's name."""

    def preview(self, cells: list[Cell] | None = None, as_if_missing: bool = False) -> list[Estimated]:
        """Return the state and the time of these cells, or of all. It fetches and writes nothing."""
        surveyed = self._surveyor.survey(self._cells if cells is None else cells, fetch=False, dry_run=True)
        if as_if_missing:
            surveyed = [dataclasses.replace(item, state=State.MISSING) if item.job else item for item in surveyed]
        return self._estimates(surveyed)

    def needs(self, previewed: list[Estimated]) -> list[str]:
        """Return sentences on the disk, memory and GPU memory of the runs that are still to do."""
        return needs([item for item, _ in previewed], self._estimator, self._resources, self._launch.out)

    def launch(self) -> list[Assignment]:
        """Run what is missing, and return the runs that failed."""
        surveyed = self._checked_cells()
        self.jobs = {item.cell.name: item.job for item in surveyed if item.job}
        with writing(self._launch.out):
            data = {bench: users_data_digest(bench) for bench in {item.cell.options.bench for item in surveyed}}
            launched = {item.cell.request: _launched(self.jobs[item.cell.name], data) for item in surveyed}
            update_manifest(self._launch.out, self._grid, launched)
        runs = _first_of_each_run(surveyed)
        missing = [item for item in runs if item.state != State.DONE]
        self._say(f"{self._grid.name}: {len(surveyed)} cells in {len(runs)} runs, of which {len(missing)} are to do")
        for message in [*_equal_orders(surveyed), *self._near_misses(missing)]:
            self._say(message)
        for item in runs:
            self._catch_up(self.jobs[item.cell.name])
        missing.sort(key=lambda item: -self._estimator.rough_flops(item.plan, item.sizes()))
        return self._run([self._assignment(item) for item in missing]) if missing else []

    def _checked_cells(self) -> list[Surveyed]:
        """Check all that can be checked before anything is fetched, and then once more with the data and weights."""
        if self._launch.slurm:
            require_slurm(self._launch.slurm)
        earlier_runs(self._launch.out, self._grid)  # this refuses the name of another grid
        for fetch in (False, True):
            surveyed = self._surveyor.survey(self._cells, fetch=fetch)
            if self.devices[0].type == "cpu" and not (self._launch.insist or self._launch.slurm):
                self._refuse_days_of_work(surveyed)
        return surveyed

    def _catch_up(self, job: Job) -> None:
        """Give a finished run what it was made without: the list of its test images, and each tracker."""
        if record := finished_record(job, job.folder):
            write_scored_images(job.folder, job.scored_images())
            if lacking := [tracker for tracker in trackers(job.plan.options.track) if not tracker.has_run(job.folder)]:
                tell_again(job, record, lacking, self._say)

    def _near_misses(self, missing: list[Surveyed]) -> list[str]:
        """Return a line for each missing run that is here from another kind of machine, such as a colleague's."""
        finished = list(records.readable_records(Path(self._launch.out).expanduser())) if missing else []
        lines = []
        for item in missing:
            wanted = self.jobs[item.cell.name].identity
            for run in finished:
                if run.identity.seed == wanted.seed and not differences(run.identity, wanted, [Role.MACHINE]):
                    unlike = in_words(differences(run.identity, wanted))
                    cause = f"differs in {unlike}" if unlike else "did not keep its states"
                    lines.append(f"{item.cell.name}: {run.folder.name} {cause}, so the cell is trained again")
        return lines

    def _estimates(self, surveyed: list[Surveyed]) -> list[Estimated]:
        to_do = {item.cell.name for item in _first_of_each_run(surveyed) if item.state != State.DONE}
        return [
            Estimated(item, self._estimator.seconds(item.plan, item.sizes()) if item.cell.name in to_do else 0)
            for item in surveyed
        ]

    def _refuse_days_of_work(self, surveyed: list[Surveyed]) -> None:
        to_do = [item for item in surveyed if item.state != State.DONE]
        if sum(self._estimator.rough_flops(item.plan, item.sizes()) for item in to_do) < _FLOPS_WORTH_MEASURING:
            return
        seconds = sum(estimate or 0 for _, estimate in self._estimates(surveyed))
        if seconds > 3600 * MOST_CPU_HOURS:
            raise UsageError(
                f"with no GPU in use, {self._grid.name} would take an estimated {duration(seconds)} here, "
                "so it was not started.\n"
                "  A few minutes, on bundled data:  make demo   (or: harness grid demo)\n"
                "  To start it all the same:        add --insist   (with make: INSIST=1)"
            )

    def _assignment(self, item: Surveyed) -> Assignment:
        options = replace(item.cell.options, precision=item.plan.precision)
        places = Places(device=self.devices[0].type, data_dir=self._launch.data_dir, out=self._launch.out)
        return Assignment(item.cell.name, options, places, str(self.jobs[item.cell.name].folder), item.key)

    def _run(self, assignments: list[Assignment]) -> list[Assignment]:
        outcomes: list[tuple[Assignment, bool]] = []

        def ended(assignment: Assignment, succeeded: bool) -> None:
            outcomes.append((assignment, succeeded))
            self._say(f"[{len(outcomes)}/{len(assignments)}] {assignment.name}: {_outcome(assignment, succeeded)}")

        if self._launch.slurm:
            run_on_slurm(assignments, self._launch.slurm, ended, self._say)
        else:
            run_locally(assignments, [str(device) for device in self.devices], ended, self._say)
        return [assignment for assignment, succeeded in outcomes if not succeeded]


def _first_of_each_run(surveyed: list[Surveyed]) -> list[Surveyed]:
    first: dict[str, Surveyed] = {}
    for item in surveyed:
        first.setdefault(item.key, item)
    return list(first.values())


def _equal_orders(surveyed: list[Surveyed]) -> list[str]:
    """Return a line for each pair of order seeds that give one order, since they count as one in the tables."""
    first: dict[tuple[str, str, str], int] = {}
    lines = []
    for item in surveyed:
        cell = item.cell
        earlier = first.setdefault((cell.row, cell.column, item.key), cell.order_seed)
        if earlier != cell.order_seed:
            lines.append(
                f"On {cell.column}, the order seeds {earlier} and {cell.order_seed} give one order, so they count once"
            )
    return list(dict.fromkeys(lines))


def _launched(job: Job, data_digests: dict[str, str | None]) -> Launched:
    now, stored = job.identity, job.name.identity
    restated = {
        name: getattr(now, name) for name in migrate.RESTATED_FIELDS if getattr(now, name) != getattr(stored, name)
    }
    method_files = _files_of(job.plan.entry)
    return Launched(
        hash=job.hash,
        findings=job.data_findings(),
        origin=job.description.origin,
        restated=Restated(**restated),
        method_files=method_files,
        users_files=users_files_digest(job.plan.options, method_files),
        users_data=data_digests[job.plan.options.bench],
        harness=source_digest()[:16],
    )


def _files_of(method: Entry) -> list[str]:
    """Return the code and the recipes of a user's method, from its folder."""
    if not method.files:
        return []
    paths = [file.path for file in method.files.values()]
    for file in method.files.values():  # a helper may hold the method that this one builds on
        paths += recipe_paths(file.path)
    return [os.path.relpath(path, method.path.parent) for path in paths if path.parent != ROOT / "methods"]


def _outcome(assignment: Assignment, succeeded: bool) -> str:
    if not succeeded:
        outcome = "diverged" if assignment.path(records.DIVERGED).exists() else "FAILED"
        return f"{outcome}; see {assignment.path(records.LOG)}"
    record = records.read_record(Path(assignment.folder))
    measured = record.measured
    result = f"Ā {measured.average_accuracy:.2f}, A_B {measured.last_accuracy:.2f} in {duration(measured.seconds)}"
    return f"{result}, with warnings that the report gives" if record.findings else result


def failure_message(failed: list[Assignment]) -> str:
    lines = [f"{len(failed)} of the runs failed. The same command tries only these again."]
    for assignment in failed:
        with suppress(OSError, IndexError):
            cause = assignment.path(records.FAILURE).read_text("utf-8").strip().splitlines()[-1]
            lines.append(f"- {assignment.name}: {cause}")
        lines.append(f"  log: {assignment.path(records.LOG)}")
    return "\n".join(lines)


def _find_devices(typed: list[Any], on_slurm: bool) -> list[torch.device]:
    names = [str(name).strip().lower() for name in typed] or ["auto"]
    if on_slurm:
        if names not in (["auto"], ["cuda"], ["cpu"]):
            raise UsageError("with --slurm each job gets one GPU; leave out --devices, or give `--devices cpu`")
        return [torch.device("cpu" if names == ["cpu"] else "cuda")]
    if names == ["auto"]:
        names = [str(index) for index in range(torch.cuda.device_count())] or ["cpu"]
    devices = find_devices_for_workers(names)
    if len({device.type for device in devices}) > 1:
        raise UsageError("--devices must be all GPUs or all cpu, since their results are not pooled")
    return devices
