"""Checks that a method which is stopped within a task resumes to the result of an unbroken run."""

import math
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.checking.contract import Skipped, restore, save
from harness.engine.content import content_digest
from harness.engine.history import History
from harness.engine.learner import Learner
from harness.engine.monitor import RunMonitor
from harness.engine.progress import Progress

_TASKS = 2
"""Many methods treat their first task apart, and all later ones alike."""
_STOPS = {"first": "after the first epoch of a phase", "last": "at the end of a phase"}


def try_resuming(new_learner: Callable[[], Learner]) -> str | None:
    """Return how a resumed task differs from the unbroken one, if it does, or else why it could not be saved."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            return _try_resuming(new_learner, Path(folder))
        except Exception:
            return traceback.format_exc().rstrip()


def _try_resuming(new_learner: Callable[[], Learner], folder: Path) -> str | None:
    unbroken, checkpoint, obstacles = new_learner(), folder / "checkpoint", []
    for task in range(min(_TASKS, len(unbroken.sequence.tasks))):
        if task:
            save(unbroken, checkpoint)
        recorder = _Recorder(folder, task, _monitor(unbroken, history := History()))
        expected = _learn(unbroken, recorder, history)
        obstacles += recorder.obstacles
        for stop, when in _STOPS.items() if recorder.names else ():
            resumed = restore(new_learner(), checkpoint, task) if task else new_learner()
            player = _Player(folder / stop, task, _monitor(resumed, history := History()))
            if _learn(resumed, player, history) != expected:
                return (
                    f"resumed {when} in task {task + 1}, it learns differently. Its training changes something that "
                    "the harness cannot see, such as a file or a library's own state; keep that in a tensor"
                )
            if player.names != recorder.names:
                obstacles.append("a phase starts again, because it holds a tensor that differs from run to run")
    return Skipped(f"the result is the same, but {obstacles[0]}") if obstacles else None


def _monitor(learner: Learner, history: History) -> RunMonitor:
    return RunMonitor(learner.backbone.device, history)


def _learn(learner: Learner, progress: Progress, history: History) -> tuple[Any, ...]:
    """Learn one task, and return all that a record or a checkpoint would keep of it."""
    reported = learner.learn_next_task(progress.monitor, progress)
    state = {
        name: content_digest(value) if hasattr(value, "shape") else value
        for name, value in learner.method.state().items()
    }
    return state, reported, list(learner.memory), learner.trained_parameters, history.loss_curves, history.notes


class _Recorder(Progress):
    """Saves after every epoch, and keeps each phase's first and last save, as two stopped runs would have left them."""

    def __init__(self, folder: Path, task: int, monitor: RunMonitor) -> None:
        super().__init__(folder / "last", task, 0, monitor)
        self._first = Progress(folder / "first", task, 0, monitor)
        self.names: set[str] = set()

    def write(self, name: str, content: dict[str, Any]) -> None:
        if name not in self.names:
            self._first.write(name, content)
        super().write(name, content)
        self.names.add(name)


class _Player(Progress):
    """Saves nothing, and notes which saves were used."""

    def __init__(self, folder: Path, task: int, monitor: RunMonitor) -> None:
        super().__init__(folder, task, math.inf, monitor)
        self.names: set[str] = set()

    def is_due(self, piece_is_finished: bool) -> bool:
        return False

    def read(self, name: str) -> dict[str, Any] | None:
        if content := super().read(name):
            self.names.add(name)
        return content
