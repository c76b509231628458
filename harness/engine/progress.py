"""Progress on stderr and in the run's log: one changing line on a terminal, and else a plain line now and then."""

import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.terminal import duration
from methods.vit.backbone import PassCounter

_SECONDS_BETWEEN_LINES = 10.0
_SECONDS_BETWEEN_REDRAWS = 0.2
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    def __init__(self, log: Path, quiet: bool) -> None:
        self._log, self._quiet = log, quiet
        self._redraws = sys.stderr.isatty() and not quiet
        self._line_at = self._redrawn_at = 0.0

    def say(self, message: str, on_screen: bool = True) -> None:
        if on_screen and not self._quiet:
            print(_CLEAR_LINE + message if self._redraws else message, file=sys.stderr, flush=True)
        # A full disk is reported where it matters, at the checkpoint.
        with suppress(OSError), self._log.open("a", encoding="utf-8", errors="backslashreplace") as file:
            print(message, file=file)

    def start(self, passes_by_task: Sequence[float], tasks_done: int, counter: PassCounter) -> None:
        self._passes, self._first_task, self._counter = passes_by_task, tasks_done, counter
        self._started = time.perf_counter()

    def begin_task(self, index: int) -> None:
        self._task, self._work_before, self._line_at = index, self._counter.work, 0.0

    def show(self, status: str) -> None:
        now = time.perf_counter()
        if now - self._line_at >= _SECONDS_BETWEEN_LINES:
            self._line_at = now
            self.say(self._line(status), on_screen=not self._redraws)
        if self._redraws and now - self._redrawn_at >= _SECONDS_BETWEEN_REDRAWS:
            self._redrawn_at = now
            line = self._line(status)[: shutil.get_terminal_size().columns - 1]
            print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)

    def end_task(self, result: str) -> None:
        self.say(self._line(result, task_finished=True))

    def _line(self, status: str, task_finished: bool = False) -> str:
        expected = self._passes[self._task]
        in_task = expected if task_finished else min(self._counter.work - self._work_before, expected)
        done = sum(self._passes[self._first_task : self._task]) + in_task
        left = sum(self._passes[self._task :]) - in_task
        estimate = f", about {duration((time.perf_counter() - self._started) * left / done)} left" if done else ""
        return f"task {self._task + 1}/{len(self._passes)}: {status}{estimate if left else ''}"
