"""The files that let a run resume within a task. They are removed once the task's checkpoint is written."""

import pickle
import shutil
import time
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from benchmarks.files import digest_of, remove_unfinished, replacing
from harness.engine.guards import saving
from harness.terminal import silence

if TYPE_CHECKING:
    from harness.engine.monitor import RunMonitor

PROGRESS = "progress"
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, pickle.UnpicklingError)


def remove_progress(run_folder: Path) -> None:
    shutil.rmtree(run_folder / PROGRESS, ignore_errors=True)


class Progress:
    """Keeps the long pieces of one task's work, which are its training phases and its passes for features.

    A resumed task calls the method's `learn` from its beginning. Each piece is named after its position in the task
    and the tensors that it starts from, so it finds its file only if all before it went as it did the first time.
    """

    def __init__(
        self, run_folder: Path, task: int, minutes: float, monitor: "RunMonitor", say: Callable[[str], None] = silence
    ) -> None:
        self.monitor, self.say = monitor, say
        self._run_folder, self._task, self._interval = run_folder, task, 60 * minutes
        self._folder = run_folder / PROGRESS
        self._saved_at = time.monotonic()
        self._counts: dict[str, int] = {}
        self.obstacles: list[str] = []
        """Why some phases could not be saved."""
        remove_unfinished(self._folder)
        self._has_files = any(self._folder.glob(f"task-{task + 1}-*"))

    def name_next(self, kind: str, start: Any) -> str:
        """Return the name of the task's next piece of this kind. `start` says, as JSON values, what it starts from."""
        self._counts[kind] = self._counts.get(kind, 0) + 1
        return f"task-{self._task + 1}-{kind}-{self._counts[kind]}-{digest_of(start)[:24]}"

    def is_due(self, piece_is_finished: bool) -> bool:
        """Return whether to save now. Once a task has proved long, each piece is saved at its end too."""
        return time.monotonic() - self._saved_at >= self._interval or (piece_is_finished and self._has_files)

    def write(self, name: str, content: dict[str, Any]) -> None:
        with saving(self._run_folder), replacing(self._folder / name) as temporary, temporary.open("wb") as file:
            torch.save(content, file)
        self._saved_at, self._has_files = time.monotonic(), True

    def read(self, name: str) -> dict[str, Any] | None:
        """Return what was saved under this name, on the CPU. A missing or damaged file only costs time."""
        path = self._folder / name
        if not path.exists():
            return None
        try:
            with zipfile.ZipFile(path) as archive:  # torch itself ignores the checksums that it wrote
                if archive.testzip() is None:
                    return torch.load(path, "cpu", weights_only=True)
        except _DAMAGE:
            pass
        self.say(f"{path} cannot be read, so that work is done again")
        return None

    def note_obstacle(self, text: str) -> None:
        if text not in self.obstacles:
            self.obstacles.append(text)
            self.say(f"If the run is stopped, {text}")
