"""What a tracker implements. It imports nothing heavy, since `import harness` offers it."""

from pathlib import Path
from typing import Any, NamedTuple


class RunInfo(NamedTuple):
    name: str
    folder: Path
    config: dict[str, Any]
    """The record's description and identity: method, benchmark, seeds, settings and so on."""
    tasks_done: int
    """Over 0 if the run is resumed, or had finished."""


class Listener:
    """Hears a run from its first epoch: of a resumed or finished run, the stored part comes first, at once.

    Tasks and epochs count from 1. A listener that raises is dropped, and the run goes on.
    """

    def start(self, run: RunInfo) -> None:
        """Before all else."""

    def epoch_ended(self, task: int, phase: str, epoch: int, losses: dict[str, float]) -> None:
        """Hear the mean of each loss term, and their weighted sum as `total`."""

    def task_ended(self, task: int, scores: dict[str, float]) -> None:
        """`accuracy`, `top5_accuracy`, `average_accuracy` so far, and `reported/<name>` for the method's own."""

    def close(self, finished: bool) -> None:
        """Hear that the run has ended. After a failure or Ctrl-C, `finished` is false."""
