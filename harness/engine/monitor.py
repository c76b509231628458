"""Takes the training loop's reports, and turns them into loss curves, times and progress."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import torch
from torch import Tensor

from harness.engine.history import History
from harness.engine.machine import synchronize
from harness.records import LossCurve
from harness.terminal import silence, some


class Clock:
    """Charges every second to exactly one phase."""

    def __init__(self, seconds: dict[str, float], device: torch.device) -> None:
        self._seconds, self._device = seconds, device
        self._phase, self._since = "learn", time.perf_counter()

    def switch(self, phase: str) -> None:
        synchronize(self._device)
        now = time.perf_counter()
        self._seconds[self._phase] = self._seconds.get(self._phase, 0.0) + now - self._since
        self._phase, self._since = phase, now


class TaskMonitor:
    def __init__(
        self,
        task: int,
        history: History,
        clock: Clock,
        show: Callable[[str, float], None] = lambda status, seconds_left: None,
        say: Callable[[str], None] = silence,
        epoch_ended: Callable[[LossCurve, int], None] = lambda curve, epoch: None,
    ) -> None:
        self._task, self._history, self._clock, self._show, self._say = task, history, clock, show, say
        self._epoch_ended = epoch_ended
        self._trained: dict[int, Tensor] = {}
        self.idle: list[str] = []

    def note(self, text: str) -> None:
        if text not in self._history.notes:
            self._history.notes.append(text)
            self._say(f"Note: {text}")

    def found_idle(self, parameters: Mapping[str, Tensor]) -> None:
        for parameter in parameters.values():
            self._of_phase.pop(id(parameter), None)
        self.idle.append(f"in the phase {self._curve.phase!r}, no gradient reached {some(list(parameters), 4)}")
        self.note(self.idle[-1])

    def begin_phase(self, name: str, parameters: Sequence[Tensor], epochs: int, steps_per_epoch: int) -> None:
        self._clock.switch(f"train {name}")
        self._of_phase = {id(parameter): parameter for parameter in parameters}
        self._curve = LossCurve(self._task, name, {})
        self._history.loss_curves.append(self._curve)
        self._epoch, self._epochs, self._steps, self._started = 0, epochs, steps_per_epoch, time.perf_counter()
        self._losses: dict[str, list[float]] = defaultdict(list)

    def add_steps(self, terms: Sequence[str], losses: Tensor) -> None:
        for term, values in zip(terms, losses.T.tolist(), strict=True):
            self._losses[term] += values
        totals = self._losses["total"]
        position = f"epoch {self._epoch + 1}/{self._epochs}, step {len(totals)}/{self._steps}"
        done = self._epoch * self._steps + len(totals)
        left = (time.perf_counter() - self._started) * (self._epochs * self._steps - done) / done
        self._show(f"{self._curve.phase}, {position}, loss {sum(totals) / len(totals):.3f}", left)

    def end_epoch(self) -> bool:
        for term in dict.fromkeys([*self._curve.terms, *self._losses]):
            values = self._losses.get(term)
            curve = self._curve.terms.setdefault(term, [None] * self._epoch)
            curve.append(float(f"{fmean(values):.6g}") if values else None)
        self._epoch_ended(self._curve, self._epoch)
        self._losses.clear()
        self._epoch += 1
        return False

    def end_phase(self) -> None:
        self._trained |= self._of_phase
        count = sum(parameter.numel() for parameter in self._trained.values())
        self._history.trained_parameters = max(self._history.trained_parameters, count)
        self._clock.switch("learn")


def unwatched(device: torch.device) -> TaskMonitor:
    return TaskMonitor(0, History(), Clock({}, device))
