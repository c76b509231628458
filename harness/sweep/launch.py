"""`harness grid`: checks a grid, then runs what is missing."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import torch
from msgspec.structs import replace

from harness import records
from harness.engine.runner import finished_record, tell_again
from harness.engine.trackers import trackers
from harness.errors import UsageError, writing
from harness.spec.devices import find_devices_for_workers
from harness.spec.options import Places
from harness.spec.plan import Planner
from harness.spec.receipts import leave_receipt, receipt_for
from harness.spec.resources import Resources
from harness.sweep.definition import Grid
from harness.sweep.estimating.estimate import Estimator
from harness.sweep.local import run_locally
from harness.sweep.manifest import earlier_receipts, update_manifest
from harness.sweep.needs import needs
from harness.sweep.slurm import Slurm, require_slurm, run_on_slurm
from harness.sweep.survey import State, Surveyed, Surveyor
from harness.sweep.worker import Assignment
from harness.terminal import duration, say, silence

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

    def preview(self) -> list[tuple[Surveyed, float | None]]:
        """Each cell with its estimated seconds: 0 if it needs no run of its own, None if that is unknown."""
        return self._estimates(self._surveyor.survey(self._cells, fetch=False, dry_run=True))

    def needs(self, previewed: list[tuple[Surveyed, float | None]]) -> list[str]:
        """Sentences on the disk, memory and GPU memory of the runs that are still to do."""
        return needs([item for item, _ in previewed], self._estimator, self._resources, self._launch.out)

    def launch(self) -> list[Assignment]:
        """Returns the runs that failed."""
        if self._launch.slurm:
            require_slurm(self._launch.slurm)
        earlier_receipts(self._launch.out, self._grid)  # refuses another grid's name before anything is fetched
        for fetch in (False, True):
            surveyed = self._surveyor.survey(self._cells, fetch=fetch)
            if self.devices[0].type == "cpu" and not (self._launch.insist or self._launch.slurm):
                self._refuse_days_of_work(surveyed)
        runs = {item.key: item for item in reversed(surveyed)}
        self._write_manifest(surveyed)
        missing = [item for item in reversed(runs.values()) if item.state != State.DONE]
        missing.sort(key=lambda item: -self._estimator.rough_flops(item.plan, item.sizes()))
        self._say(f"{self._grid.name}: {len(surveyed)} cells in {len(runs)} runs, of which {len(missing)} are to do")
        for item in runs.values():
            self._track_finished(item)
        return self._run([self._assignment(item) for item in missing]) if missing else []

    def _track_finished(self, item: Surveyed) -> None:
        """A run is sent once to each tracker that it was made without, or that failed."""
        assert item.job
        lacking = [tracker for tracker in trackers(item.cell.options.track) if not tracker.has_run(item.job.folder)]
        if lacking and (record := finished_record(item.job, item.job.folder)):
            tell_again(item.job, record, lacking, self._say)

    def _estimates(self, surveyed: list[Surveyed]) -> list[tuple[Surveyed, float | None]]:
        first = {item.key: item for item in reversed(surveyed)}
        return [
            (
                item,
                self._estimator.seconds(item.plan, item.sizes())
                if first[item.key] is item and item.state != State.DONE
                else 0,
            )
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

    def _write_manifest(self, surveyed: list[Surveyed]) -> None:
        folders, receipts = dict[str, str](), []
        for item in surveyed:
            assert item.job
            receipt = receipt_for(item.job, item.cell.definition)
            receipts.append(replace(receipt, slot=item.cell.slot, run=folders.setdefault(item.key, receipt.run)))
        with writing(self._launch.out):
            update_manifest(self._launch.out, self._grid, receipts)
        for receipt in receipts:
            leave_receipt(receipt, Path(self._launch.out).expanduser())

    def _assignment(self, item: Surveyed) -> Assignment:
        assert item.job
        options = replace(item.cell.options, precision=item.plan.precision)
        places = Places(device=self.devices[0].type, data_dir=self._launch.data_dir, out=self._launch.out)
        return Assignment(item.cell.name, options, places, str(item.job.folder), item.key)

    def _run(self, assignments: list[Assignment]) -> list[Assignment]:
        outcomes: list[tuple[Assignment, bool]] = []

        def ended(assignment: Assignment, succeeded: bool) -> None:
            outcomes.append((assignment, succeeded))
            if succeeded:
                measured = records.read_record(Path(assignment.folder)).measured
                result = f"Ā {measured.average_accuracy:.2f}, A_B {measured.last_accuracy:.2f}"
                result += f" in {duration(measured.seconds)}"
            else:
                outcome = "diverged" if assignment.path(records.DIVERGED).exists() else "FAILED"
                result = f"{outcome}; see {assignment.path(records.LOG)}"
            self._say(f"[{len(outcomes)}/{len(assignments)}] {assignment.name}: {result}")

        if self._launch.slurm:
            run_on_slurm(assignments, self._launch.slurm, ended, self._say)
        else:
            run_locally(assignments, [str(device) for device in self.devices], ended, self._say)
        return [assignment for assignment, succeeded in outcomes if not succeeded]


def failure_message(failed: list[Assignment]) -> str:
    lines = [f"{len(failed)} of the runs failed. The same command tries only these again."]
    for assignment in failed:
        with suppress(OSError, IndexError):
            lines.append(
                f"- {assignment.name}: {assignment.path(records.FAILURE).read_text('utf-8').strip().splitlines()[-1]}"
            )
        lines.append(f"  log: {assignment.path(records.LOG)}")
    return "\n".join(lines)


def _find_devices(names: list[Any], on_slurm: bool) -> list[torch.device]:
    names = [str(name).strip().lower() for name in names] or ["auto"]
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
