"""Launches a grid's runs as SLURM job arrays, and waits for them."""

import importlib.util
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from harness import records
from harness.errors import UsageError
from harness.grids.worker import PACKAGES_DIR, Assignment, fulfil

_SECONDS_BETWEEN_POLLS = 5
_ARRAY_SIZE = 1000
_MOST_REQUEUES = 20


class Slurm(msgspec.Struct, frozen=True):
    partition: str | None = None
    account: str | None = None
    time_limit: Annotated[int, msgspec.Meta(ge=1)] = 240
    cpus: Annotated[int, msgspec.Meta(ge=1)] = 8
    setup: list[str] = []
    sbatch: dict[str, str] = {}


class _Job:
    def __call__(self, assignment: bytes) -> bool:
        return fulfil(msgspec.json.decode(assignment, type=Assignment))

    def checkpoint(self, assignment: bytes) -> Any:
        """submitit calls this before a requeue. The run's own checkpoint does the resuming."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, assignment)


def require_slurm() -> None:
    if importlib.util.find_spec("submitit") is None:
        raise UsageError('--slurm needs submitit: run `pip install ".[slurm]"` in the checkout')
    if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
        raise UsageError("--slurm needs sbatch, srun and squeue, which are not on PATH; run it on a login node")


def run_on_slurm(
    assignments: Sequence[Assignment],
    slurm: Slurm,
    ended: Callable[[Assignment, bool], None],
    say: Callable[[str], None],
) -> None:
    import submitit

    logs = Path(assignments[0].places.out).expanduser() / "slurm"
    executor = submitit.AutoExecutor(folder=logs, cluster="slurm", slurm_max_num_timeout=_MOST_REQUEUES)
    executor.update_parameters(
        name="harness",
        timeout_min=slurm.time_limit,
        cpus_per_task=slurm.cpus,
        slurm_gres=None if assignments[0].places.device == "cpu" else "gpu:1",
        slurm_partition=slurm.partition,
        slurm_account=slurm.account,
        slurm_setup=[
            *slurm.setup,
            f"export PYTHONSAFEPATH=1 PYTHONPATH={shlex.quote(PACKAGES_DIR)}${{PYTHONPATH:+:$PYTHONPATH}}",
        ],
        slurm_additional_parameters=slurm.sbatch,
    )
    pending: dict[str, Assignment] = {}
    try:
        for start in range(0, len(assignments), _ARRAY_SIZE):
            batch = assignments[start : start + _ARRAY_SIZE]
            for assignment in batch:
                assignment.clear_failure()
            try:
                jobs = executor.map_array(_Job(), [msgspec.json.encode(assignment) for assignment in batch])
            except submitit.core.utils.FailedJobError as error:
                raise UsageError(f"sbatch refused the jobs: {error}") from None
            pending |= {job.job_id: assignment for job, assignment in zip(jobs, batch, strict=True)}
        say(f"Submitted {len(pending)} jobs; SLURM's own logs are in {logs}. Ctrl-C cancels them")
        while pending:
            time.sleep(_SECONDS_BETWEEN_POLLS)
            _collect(pending, logs, ended)
    finally:
        if pending:
            subprocess.run(["scancel", *pending], check=False)


def _collect(pending: dict[str, Assignment], logs: Path, ended: Callable[[Assignment, bool], None]) -> None:
    """A job's outcome is read from its run's folder, since many clusters keep no accounting."""
    queue = subprocess.run(["squeue", "--me", "--noheader", "--array", "--format=%i"], capture_output=True, text=True)
    if queue.returncode:
        return
    for job_id in sorted(set(pending) - set(queue.stdout.split())):
        assignment = pending.pop(job_id)
        finished = assignment.path(records.RECORD).exists()
        if not finished and not assignment.path(records.FAILURE).exists():
            assignment.note_failure(f"SLURM job {job_id} ended with no result; see {logs}/{job_id}_0_log.err")
        ended(assignment, finished)
