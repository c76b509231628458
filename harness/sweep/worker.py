"""Runs cells for a grid. As a program, it reads one assignment a line, and answers each with an exit status.

The program imports the libraries once, and then forks a process for each cell. So no cell pays for the imports, and
nothing that a cell does, be it to torch's settings or to the GPU's context, reaches the next.
"""

import importlib
import multiprocessing
import os
import sys
import traceback
from contextlib import redirect_stdout
from multiprocessing.connection import wait
from pathlib import Path

import msgspec

from harness import records
from harness.errors import RunError, UsageError, as_usage_error
from harness.spec.options import Options, Places


class Assignment(msgspec.Struct, frozen=True):
    """One run that a grid hands to a worker or to a SLURM job."""

    name: str
    options: Options
    places: Places
    folder: str
    hash: str

    def path(self, file: str) -> Path:
        return Path(self.folder, file)

    def clear_failure(self) -> None:
        Path(self.folder).mkdir(parents=True, exist_ok=True)
        for file in (records.FAILURE, records.DIVERGED):
            self.path(file).unlink(missing_ok=True)

    def note_failure(self, text: str) -> None:
        for file, mode in ((records.LOG, "a"), (records.FAILURE, "w")):
            with self.path(file).open(mode, encoding="utf-8", errors="backslashreplace") as stream:
                print(text.rstrip(), file=stream)


def fulfil(assignment: Assignment) -> bool:
    """Run one cell in this process, and return whether it finished."""
    from harness.engine import machine, runner
    from harness.spec.devices import find_device
    from harness.spec.folders import Runs
    from harness.spec.job import make_job
    from harness.spec.plan import Planner
    from harness.spec.resources import Resources

    machine.keep_freed_memory()
    try:
        with as_usage_error():
            resources = Resources(assignment.places.data_dir, print)
            job = make_job(
                Planner(find_device(assignment.places.device)).plan(assignment.options),
                resources,
                Runs(assignment.places.out),
            )
            if job.hash != assignment.hash:
                raise RunError("its method, data or weights changed after the grid started; run the grid again")
            runner.run_job(job, resources, Path(assignment.folder), quiet=True)
    except Exception as error:
        assignment.note_failure(str(error) if isinstance(error, UsageError | RunError) else traceback.format_exc())
        return False
    return True


def _run_cell(assignment: Assignment) -> None:
    with assignment.path(records.LOG).open("ab") as log:
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    sys.exit(0 if fulfil(assignment) else 1)


def _serve() -> None:
    # A process cannot use CUDA if it was forked from one that has. With this, asking for a GPU does not start CUDA.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    with redirect_stdout(sys.stderr):  # the launcher reads each line of output as an answer
        importlib.import_module("harness.engine.runner")
    # The system libraries of macOS do not survive a fork, so there each cell pays for the imports.
    context = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")
    # A child closes sys.stdin, which it could not do while the loop below held that object's lock.
    with open(os.dup(sys.stdin.fileno()), "rb") as assignments:  # noqa: PTH123
        for line in assignments:
            cell = context.Process(target=_run_cell, args=[msgspec.json.decode(line, type=Assignment)])
            cell.start()
            # The launcher writes nothing while a cell runs, so its pipe stirs only if it has ended, however it did.
            if cell.sentinel not in wait([cell.sentinel, assignments.fileno()]):
                cell.kill()
                return
            cell.join()
            print(cell.exitcode, flush=True)


if __name__ == "__main__":
    _serve()
