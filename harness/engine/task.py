"""One task as a method sees it, with the rules of the exemplar memory."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, SupportsFloat

import numpy as np
import torch
from torch import Tensor

from benchmarks.scenarios import TaskData
from harness.engine.images import Lease, RuleError, TrainingSet, row_numbers
from harness.engine.saved_phase import SavedPhase
from harness.engine.trained_parameters import TrainedParameters
from harness.engine.training_mode import require_training_mode
from methods.core.errors import NonFiniteError
from methods.core.interface import Monitor
from methods.core.mistakes import described, mistake
from methods.core.phase import Phase, PhaseProgress


class RunningTask:
    """The `Task` that a run hands to its method. The lease holds the task's samples, followed by the exemplars."""

    def __init__(
        self,
        index: int,
        data: TaskData,
        names: list[str],
        lease: Lease,
        *,
        budget: int,
        seed_of: Callable[[str], int],
        monitor: Monitor,
        cuda_graphs: bool,
    ) -> None:
        self.index, self.classes, self.names, self.domain = index, data.labels, names, data.domain
        self.monitor, self.cuda_graphs = monitor, cuda_graphs
        self.dtype = lease.cache.backbone.dtype
        self._lease, self._budget, self._seed_of = lease, budget, seed_of
        self._streams: dict[str, Random] = {}
        self.images = TrainingSet(lease, np.arange(len(data.train)), self._stream)
        self.kept: list[int] = []
        self.reported: dict[str, float] = {}
        self.trained_parameters = TrainedParameters()

    def with_exemplars(self) -> TrainingSet:
        return TrainingSet(self._lease, np.arange(len(self._lease.cache.samples)), self._stream)

    def keep(self, rows: Tensor | Sequence[int]) -> None:
        samples = self._lease.cache.samples
        try:
            kept = list(dict.fromkeys([*self.kept, *row_numbers(rows, len(self.images)).tolist()]))
        except RuleError as error:
            raise RuleError(f"task.keep takes only rows of the current task's images: {error}") from None
        for label, count in Counter(samples[row].label for row in kept).items():
            if count > self._budget:
                raise RuleError(
                    f"task {self.index + 1}: the method asked to keep {count} images of class {label}, "
                    f"and its budget (exemplars_per_class) is {self._budget}"
                )
        self.kept = kept

    def generator(self, stream: str, device: torch.device | str = "cpu") -> torch.Generator:
        return torch.Generator(device).manual_seed(self._seed_of(stream))

    def report(self, name: str, value: float) -> None:
        if not isinstance(name, str):
            raise mistake('task.report takes a name and then a number, as in task.report("gap", 0.25)')
        if not isinstance(value, SupportsFloat) or math.prod(getattr(value, "shape", ())) != 1:
            raise mistake(
                f"task.report takes one number, and {name!r} is {described(value)}. Report a summary such as the mean, "
                "or each number under a name of its own. For text there is task.note"
            )
        value = float(value.item() if isinstance(value, Tensor | np.ndarray) else value)
        if not math.isfinite(value):
            raise NonFiniteError(f"task {self.index + 1}: the reported value {name!r} is {value}")
        self.reported[name] = value

    def note(self, text: str) -> None:
        self.monitor.note(str(text))

    def open_phase(self, phase: Phase) -> PhaseProgress:
        """Hear from `train` that a phase begins, and resume it if it was saved."""
        require_training_mode(phase)
        self.trained_parameters.watch(phase.step.parameters)
        progress = self._lease.cache.progress
        return SavedPhase(phase, self, progress) if progress else PhaseProgress()

    def state(self) -> dict[str, Any]:
        """Return all that a training phase can change in the task."""
        streams = {name: stream.getstate() for name, stream in self._streams.items()}
        return {"streams": streams, "kept": self.kept, "reported": self.reported}

    def restore(self, state: dict[str, Any]) -> None:
        self.kept, self.reported = state["kept"], state["reported"]
        for name, position in state["streams"].items():
            self._stream(name).setstate(position)

    def _stream(self, name: str) -> Random:
        if name not in self._streams:
            self._streams[name] = Random(self._seed_of(name))
        return self._streams[name]
