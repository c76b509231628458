"""Runs cells for a grid. As a program it reads one assignment a line, and answers each with its exit status."""

import os
import queue
import sys
import threading
import traceback
from pathlib import Path

import msgspec

from harness import records
from harness.errors import RunError, UsageError, as_usage_error
from harness.spec.options import Options, Places


class Assignment(msgspec.Struct, frozen=True):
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


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    assignments: queue.Queue[bytes] = queue.Queue()

    def listen() -> None:
        """The pipe closes however the parent ends, so no worker outlives it."""
        with os.fdopen(os.dup(0), "rb") as lines:
            for line in lines:
                assignments.put(line)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        assignment = msgspec.json.decode(assignments.get(), type=Assignment)
        with assignment.path(records.LOG).open("ab") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        succeeded = fulfil(assignment)
        sys.stdout.flush()
        print(int(not succeeded), file=answers)


if __name__ == "__main__":
    _serve()
