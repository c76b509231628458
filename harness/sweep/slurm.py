"""Launches a grid's runs as SLURM job arrays, and waits for them."""

import importlib.util
import math
import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec

from harness import records
from harness.children import PACKAGES_DIR
from harness.errors import RunError, UsageError
from harness.sweep.worker import Assignment, fulfil
from harness.terminal import duration

_SECONDS_BETWEEN_POLLS = 5
_MOST_SECONDS_WITHOUT_QUEUE = 1800
_MOST_SECONDS_FOR_FILES = 60
"""NFS may show a new file that much later on another machine."""
_ARRAY_SIZE = 1000
_TIME = re.compile(r"(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?")
_MOST_REQUEUES = 20
_FLAGS = {"partition": "partition", "account": "account", "time": "time_limit", "cpus-per-task": "cpus"}
_NEEDED_BY_US = ("array", "output", "error", "open-mode", "signal", "wrap", "ntasks", "ntasks-per-node")
# In sbatch, these variables of the environment beat the job's script.
_VARIABLES = {"partition": "PARTITION", "account": "ACCOUNT", "time": "TIMELIMIT", "gres": "GRES", "qos": "QOS"}
# SLURM describes a running job in variables with these prefixes, and srun reads them back as requests.
_JOBS_PREFIXES = ("SLURM_", "SLURMD_", "SRUN_", "SUBMITIT_")
_CLUSTERS_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")


class Slurm(msgspec.Struct, frozen=True):
    partition: str | None = None
    account: str | None = None
    time_limit: Annotated[int, msgspec.Meta(ge=1)] | None = None
    cpus: Annotated[int, msgspec.Meta(ge=1)] | None = None
    setup: list[str] = []
    sbatch: dict[str, str] = {}

    def options(self, gpu: bool) -> dict[str, str]:
        """Return sbatch's options by their long names. What the user asked for wins over our defaults."""
        asked = {key.lstrip("-").replace("_", "-").lower(): value for key, value in self.sbatch.items()}
        if taken := [key for key in asked if key in _NEEDED_BY_US]:
            raise UsageError(f"--sbatch cannot set {taken[0]}, which the launcher needs for itself")
        for key, field in _FLAGS.items():
            value, read = getattr(self, field), _minutes if key == "time" else str
            if value is not None and read(asked.setdefault(key, str(value))) != read(str(value)):
                raise UsageError(f"--{field.replace('_', '-')} {value} and --sbatch {key}={asked[key]} disagree")
        defaults = {"job-name": "harness", "time": "240"}
        if "cpus-per-gpu" not in asked:
            defaults["cpus-per-task"] = "8"
        if gpu and not asked.keys() & {"gpus", "gpus-per-node", "gpus-per-task"}:
            defaults["gres"] = "gpu:1"
        return defaults | asked


def _minutes(limit: str) -> int:
    """Return the minutes of a time in any of sbatch's forms, and 0 for no limit."""
    if limit.lower() in ("unlimited", "infinite"):
        return 0
    if not (match := _TIME.fullmatch(limit)):
        raise UsageError(f"--sbatch time={limit} is not a time; give minutes, hours:minutes:seconds or days-hours")
    days, *clock = match.groups()
    units = (3600, 60, 1) if days or clock[2] else (60, 1, 0)
    seconds = sum(unit * int(count or 0) for unit, count in zip(units, clock, strict=True))
    return 24 * 60 * int(days or 0) + math.ceil(seconds / 60)


class _Job:
    def __call__(self, assignment: bytes) -> bool:
        return fulfil(msgspec.json.decode(assignment, type=Assignment))

    def checkpoint(self, assignment: bytes) -> Any:
        """submitit calls this before a requeue. The run's own checkpoint does the resuming."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, assignment)


def require_slurm(slurm: Slurm) -> None:
    options = slurm.options(gpu=True)
    _minutes(options["time"])
    if importlib.util.find_spec("submitit") is None:
        raise UsageError('--slurm needs submitit: run `pip install ".[slurm]"` in the checkout')
    if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
        raise UsageError("--slurm needs sbatch, srun and squeue, which are not on PATH; run it on a login node")
    if (queue := _queue(options)).returncode:
        raise UsageError(f"squeue fails here, so the jobs could not be followed: {queue.stderr.strip()}")


def run_on_slurm(
    assignments: Sequence[Assignment],
    slurm: Slurm,
    ended: Callable[[Assignment, bool], None],
    say: Callable[[str], None],
) -> None:
    from submitit.core.utils import FailedJobError

    logs = Path(assignments[0].places.out).expanduser() / "slurm"
    options = slurm.options(gpu=assignments[0].places.device != "cpu")
    pending: dict[str, Assignment] = {}
    left_queue: dict[str, float] = {}
    try:
        size = min(len(assignments), _ARRAY_SIZE)
        while batch := assignments[len(pending) :][:size]:
            try:
                pending |= _submit(batch, options, slurm.setup, logs)
            except FailedJobError as error:
                if size == 1 or "job array" not in str(error).lower():
                    raise UsageError(f"sbatch refused the jobs: {error}") from None
                size //= 2  # until it is within the cluster's MaxArraySize
        say(f"Submitted {len(pending)} jobs; SLURM's own logs are in {logs}. Ctrl-C cancels them")
        while pending:
            time.sleep(_SECONDS_BETWEEN_POLLS)
            if (queued := _queued_jobs(options, say)) is None:
                pending.clear()
                raise RunError(
                    f"squeue has failed for {duration(_MOST_SECONDS_WITHOUT_QUEUE)}. The jobs were left to run; "
                    "when they have ended, run the same command for the report"
                )
            for job_id in sorted(set(pending) - queued):
                # The outcome is read from the run's folder, since many clusters keep no accounting.
                assignment, since = pending[job_id], left_queue.setdefault(job_id, time.monotonic())
                files = {path.name for path in Path(assignment.folder).glob("*")}  # a listing renews NFS's view
                if not files & {records.RECORD, records.FAILURE}:
                    if time.monotonic() - since < _MOST_SECONDS_FOR_FILES:
                        continue
                    assignment.note_failure(f"SLURM job {job_id} ended with no result; see {logs}/{job_id}_0_log.err")
                ended(pending.pop(job_id), records.RECORD in files)
    finally:
        if pending:
            _call(["scancel", *pending], options)


def _submit(
    batch: Sequence[Assignment], options: dict[str, str], setup: list[str], logs: Path
) -> dict[str, Assignment]:
    import submitit

    executor = submitit.SlurmExecutor(logs, max_num_timeout=_MOST_REQUEUES)
    path = f"export PYTHONSAFEPATH=1 PYTHONPATH={shlex.quote(PACKAGES_DIR)}${{PYTHONPATH:+:$PYTHONPATH}}"
    executor.update_parameters(
        setup=[*setup, path],
        # submitit spells its own with underscores, and would write both.
        additional_parameters={key.replace("-", "_"): value or True for key, value in options.items()},
        # In SLURM 22.05, srun does not inherit it.
        srun_args=[f"--{key}={value}" for key, value in options.items() if key == "cpus-per-task"],
        # submitit tells a time-out from a pre-emption by this. In SLURM, 0 means no limit.
        time=_minutes(options["time"]) or 10**6,
    )
    for assignment in batch:
        assignment.clear_failure()
    with _environment_for_sbatch(options):
        jobs = executor.map_array(_Job(), [msgspec.json.encode(assignment) for assignment in batch])
    return {job.job_id: assignment for job, assignment in zip(jobs, batch, strict=True)}


@contextmanager
def _environment_for_sbatch(options: dict[str, str]) -> Iterator[None]:
    """Hide the allocation that we may be running in, whose CPU binding and memory the new jobs would inherit."""
    usual = dict(os.environ)
    for name in usual:
        if name.startswith(_JOBS_PREFIXES) and name not in _CLUSTERS_VARIABLES:
            del os.environ[name]
    os.environ.update({f"SBATCH_{name}": options[key] for key, name in _VARIABLES.items() if key in options})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(usual)


def _call(command: list[str], options: dict[str, str]) -> subprocess.CompletedProcess[str]:
    """Run a SLURM command without the user's filters, such as SQUEUE_STATES, which would hide our jobs."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    cluster = [f"--clusters={options['clusters']}"] if "clusters" in options else []
    return subprocess.run([*command, *cluster], env=environment, capture_output=True, text=True, errors="replace")


def _queue(options: dict[str, str]) -> subprocess.CompletedProcess[str]:
    return _call(["squeue", "--me", "--all", "--noheader", "--array", "--format=%i"], options)


def _queued_jobs(options: dict[str, str], say: Callable[[str], None]) -> set[str] | None:
    """Return the ids in the queue, or None if squeue keeps failing for longer than a controller takes to restart."""
    deadline, said = time.monotonic() + _MOST_SECONDS_WITHOUT_QUEUE, None
    while (queue := _queue(options)).returncode:
        if queue.stderr != said:
            said = queue.stderr
            say(f"squeue failed, and is tried again for {duration(_MOST_SECONDS_WITHOUT_QUEUE)}: {said.strip()}")
        if time.monotonic() > deadline:
            return None
        time.sleep(_SECONDS_BETWEEN_POLLS)
    return set(queue.stdout.split())
