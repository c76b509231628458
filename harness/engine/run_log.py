"""A run's words, on stderr and in its log file: one changing line on a terminal, and else a line now and then."""

import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.terminal import duration

_SECONDS_BETWEEN_LINES = 10.0
_SECONDS_BETWEEN_REDRAWS = 0.2
_CLEAR_LINE = "\r\x1b[K"


class RunLog:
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

    def start(self, images_by_task: Sequence[int]) -> None:
        self._images, self._seconds_per_image = images_by_task, 0.0

    def begin_task(self, index: int) -> None:
        self._task, self._started, self._line_at = index, time.perf_counter(), 0.0

    def show(self, status: str, phase_left: float) -> None:
        now = time.perf_counter()
        if now - self._line_at >= _SECONDS_BETWEEN_LINES:
            self._line_at = now
            self.say(self._line(status, phase_left), on_screen=not self._redraws)
        if self._redraws and now - self._redrawn_at >= _SECONDS_BETWEEN_REDRAWS:
            self._redrawn_at = now
            line = self._line(status, phase_left)[: shutil.get_terminal_size().columns - 1]
            print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)

    def end_task(self, result: str) -> None:
        self._seconds_per_image = 0.0
        self.say(self._line(result, 0.0))
        self._seconds_per_image = (time.perf_counter() - self._started) / self._images[self._task]

    def _line(self, status: str, phase_left: float) -> str:
        """The pace is that of the last task, or of this one if it is slower."""
        spent, (own, *later) = time.perf_counter() - self._started, self._images[self._task :]
        pace = max(self._seconds_per_image, (spent + phase_left) / own)
        left = f", about {duration(pace * (own + sum(later)) - spent)} left at this pace" if later or phase_left else ""
        return f"task {self._task + 1}/{len(self._images)}: {status}{left}"
