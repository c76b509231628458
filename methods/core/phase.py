"""One call of `train` as the harness sees it, so that the harness can check it, save it and resume it."""

from collections.abc import Sequence
from typing import NamedTuple

from methods.core.interface import Task
from methods.core.optimisers import Group
from methods.core.step import Step


class Phase(NamedTuple):
    name: str
    epochs: int
    groups: Sequence[Group]
    step: Step
    parts: Sequence[object]
    """All else that the loop calls, such as the batches and the loss. An epoch changes only what these can reach."""


class PhaseProgress:
    """Says at which epoch a phase starts, and hears when each one ends. This base class saves nothing."""

    epochs_done = 0

    def end_epoch(self) -> None:
        """Save the phase if that is due."""


def open_phase(task: Task, phase: Phase) -> PhaseProgress:
    """Tell the harness that a phase begins. A task that a test or a notebook made need not listen."""
    if listen := getattr(task, "open_phase", None):
        return listen(phase)
    return PhaseProgress()
