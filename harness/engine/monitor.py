"""Hears all that a run reports, and passes it on: to its history, to its log and to the listeners."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from harness.engine.history import History
from harness.engine.listening import Listener, RunInfo
from harness.engine.machine import synchronize
from harness.engine.randomness import generators_kept
from harness.records import LossCurve, Measurements
from harness.terminal import first_few, silence


class RunMonitor:
    def __init__(
        self,
        device: torch.device,
        history: History,
        say: Callable[[str], None] = silence,
        show: Callable[[str, float], None] = lambda status, seconds_left: None,
    ) -> None:
        self.device, self._history, self._say, self._show = device, history, say, show
        self._listeners: list[Listener] = []
        self._phase, self._since = "learn", time.perf_counter()
        self._task = 0
        self.idle: list[str] = []

    @contextmanager
    def telling(self, listeners: Sequence[Listener], run: RunInfo, stored: Measurements | None) -> Iterator[None]:
        """Open the listeners, tell them what is stored of the run, and close them at the end."""
        self._listeners, finished = list(listeners), False
        try:
            self._tell("start", run)
            if stored and self._listeners:
                self._replay(stored)
            self._since = time.perf_counter()
            yield
            finished = True
        finally:
            self._tell("close", finished)

    def time_as(self, phase: str) -> None:
        """Charge the time from now on to this phase. Every second belongs to exactly one."""
        synchronize(self.device)
        now, seconds = time.perf_counter(), self._history.seconds_by_phase
        seconds[self._phase] = seconds.get(self._phase, 0.0) + now - self._since
        self._phase, self._since = phase, now

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Keep the time that saving takes out of the phase that it interrupts."""
        interrupted = self._phase
        self.time_as("save")
        yield
        self.time_as(interrupted)

    def charge(self, seconds: float) -> None:
        """Add to the current phase the seconds that an earlier attempt spent on work which is now read back."""
        self._since -= seconds

    def begin_task(self, index: int) -> None:
        self._task = index
        self.time_as("learn")

    def end_task(self, measured: Measurements, index: int) -> None:
        scores = {
            "accuracy": measured.accuracy[index],
            "top5_accuracy": measured.top5_accuracy[index],
            "average_accuracy": fmean(measured.accuracy[: index + 1]),
        }
        reported = {f"reported/{name}": values[index] for name, values in measured.reported.items()}
        self._tell("task_ended", index + 1, scores | _present(reported))

    def note(self, text: str) -> None:
        if text not in self._history.notes:
            self._history.notes.append(text)
            self._say(f"Note: {text}")

    def found_idle(self, parameters: Mapping[str, Tensor]) -> None:
        self.idle.append(f"in the phase {self._curve.phase!r}, no gradient reached {first_few(list(parameters), 4)}")
        self.note(self.idle[-1])

    def begin_phase(self, name: str, parameters: Sequence[Tensor], epochs: int, steps_per_epoch: int) -> None:
        self.time_as(f"train {name}")
        self._seconds_before_phase = self._history.seconds_by_phase.get(self._phase, 0.0)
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
        self._tell_epoch(self._curve, self._epoch)
        self._losses.clear()
        self._epoch += 1
        return False

    def end_phase(self) -> None:
        self.time_as("learn")

    def phase_state(self) -> dict[str, Any]:
        """Return what the running phase has added to the history. Call it within `saving`, which stops its clock."""
        seconds = self._history.seconds_by_phase[f"train {self._curve.phase}"] - self._seconds_before_phase
        return {"terms": self._curve.terms, "notes": self._history.notes, "seconds": seconds}

    def restore_phase(self, state: dict[str, Any]) -> None:
        """Take back what `phase_state` gave, and tell the listeners of those epochs."""
        self._history.seconds_by_phase[f"train {self._curve.phase}"] += state["seconds"]
        self._started -= state["seconds"]
        self._curve.terms = state["terms"]
        self._epoch = len(self._curve.terms["total"])
        for epoch in range(self._epoch):
            self._tell_epoch(self._curve, epoch)
        for note in state["notes"]:
            self.note(note)

    def _replay(self, stored: Measurements) -> None:
        for task in range(len(stored.accuracy)):
            for curve in (curve for curve in stored.loss_curves if curve.task == task):
                for epoch in range(len(curve.terms.get("total", ()))):
                    self._tell_epoch(curve, epoch)
            self.end_task(stored, task)

    def _tell_epoch(self, curve: LossCurve, epoch: int) -> None:
        if losses := _present({term: values[epoch] for term, values in curve.terms.items()}):
            self._tell("epoch_ended", curve.task + 1, curve.phase, epoch + 1, losses)

    def _tell(self, event: str, *details: object) -> None:
        """A listener can neither fail the run, nor move the generators that methods draw from."""
        for listener in list(self._listeners):
            try:
                with generators_kept():
                    getattr(listener, event)(*map(copy, details))
            except Exception as error:
                self._listeners.remove(listener)
                self._say(f"The run goes on without {type(listener).__name__}, which failed: {error!r}")


def _present(values: dict[str, float | None]) -> dict[str, float]:
    return {name: value for name, value in values.items() if value is not None}


def unwatched(device: torch.device) -> RunMonitor:
    return RunMonitor(device, History())
