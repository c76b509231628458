"""Launches a grid's runs on this machine, with one child process for each device."""

import os
import select
import signal
import subprocess
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from harness import children, records
from harness.engine.machine import RUNS_ON_DEVICE
from harness.sweep.worker import Assignment

_SECONDS_BETWEEN_UPDATES = 15


class _Worker:
    """The process that runs one cell after another on one device."""

    def __init__(self, device: str, threads: int, runs_on_device: int) -> None:
        self.device, self._variables = device, {"OMP_NUM_THREADS": str(threads), RUNS_ON_DEVICE: str(runs_on_device)}
        self._process: subprocess.Popen[bytes] | None = None

    def begin(self, assignment: Assignment) -> None:
        self.assignment, self._said = assignment, ""
        assignment.clear_failure()
        if self._process is None:
            self._process = subprocess.Popen(
                children.command("harness.sweep.worker"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env=self._variables | children.environment(),
                start_new_session=True,
            )
        assert self._process.stdin
        # A child that has died is noticed when its answer is read.
        with suppress(BrokenPipeError):
            sent = replace(assignment, places=replace(assignment.places, device=self.device))
            self._process.stdin.write(msgspec.json.encode(sent) + b"\n")

    def fileno(self) -> int:
        assert self._process and self._process.stdout
        return self._process.stdout.fileno()

    def finish(self) -> bool:
        """Wait for the cell's end, and return whether it finished."""
        status = self._exit_status()
        if status != 0:
            # The cell may have left processes behind.
            self.stop()
            with suppress(OSError):
                if not self.assignment.path(records.FAILURE).exists():
                    hint = ", perhaps for lack of memory; try --save-memory" if status == -signal.SIGKILL else ""
                    self.assignment.note_failure(f"the process ended with status {status}{hint}")
        return status == 0

    def _exit_status(self) -> int:
        assert self._process and self._process.stdout
        answer = self._process.stdout.readline()
        return int(answer) if answer else self._process.wait() or 1

    def news(self) -> str | None:
        """Return the last line of the running cell's log, unless it was returned before."""
        with suppress(OSError, IndexError):
            line = self.assignment.path(records.LOG).read_text("utf-8", "replace").splitlines()[-1]
            if line != self._said:
                self._said = line
                return line
        return None

    def stop(self) -> None:
        if self._process is not None:
            with self._process, suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process = None


def run_locally(
    assignments: Sequence[Assignment],
    devices: Sequence[str],
    ended: Callable[[Assignment, bool], None],
    say: Callable[[str], None],
) -> None:
    workers = _workers(devices[: len(assignments)])
    waiting, busy = deque(assignments), list[_Worker]()
    try:
        while waiting or busy:
            for worker in workers:
                if waiting and worker not in busy:
                    worker.begin(waiting.popleft())
                    busy.append(worker)
                    say(f"started on {worker.device}: {worker.assignment.name}")
            answered = select.select(busy, [], [], _SECONDS_BETWEEN_UPDATES)[0]
            for worker in answered:
                busy.remove(worker)
                ended(worker.assignment, worker.finish())
            if not answered:
                _show_progress(busy, say)
    finally:
        for worker in workers:
            worker.stop()


def _workers(devices: Sequence[str]) -> list[_Worker]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return [_Worker(device, max(1, cores // len(devices)), devices.count(device)) for device in devices]


def _show_progress(busy: Sequence[_Worker], say: Callable[[str], None]) -> None:
    for worker in busy:
        if words := worker.news():
            say(f"  {worker.assignment.name}: {words}")
