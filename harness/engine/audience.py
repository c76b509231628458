"""Tells the listeners about a run, in such a way that they can neither fail it nor change its result."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import methodcaller
from statistics import fmean
from typing import Self

import numpy as np
import torch

from harness.engine.listening import Listener, RunInfo
from harness.records import LossCurve, Measurements


class Audience:
    def __init__(self, listeners: Sequence[Listener], device: torch.device, say: Callable[[str], None]) -> None:
        self._listeners, self._device, self._say = list(listeners), device, say
        self._started = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *details: object) -> None:
        if self._started:
            self._tell(methodcaller("close", failure is None))

    def start(self, run: RunInfo, stored: Measurements | None) -> None:
        self._started = True
        self._tell(methodcaller("start", run))
        if stored is None or not self._listeners:
            return
        for task in range(len(stored.accuracy)):
            for curve in stored.loss_curves:
                if curve.task == task:
                    for epoch in range(len(curve.terms.get("total", ()))):
                        self.epoch_ended(curve, epoch)
            self.task_ended(stored, task)

    def epoch_ended(self, curve: LossCurve, epoch: int) -> None:
        losses = {term: loss for term, values in curve.terms.items() if (loss := values[epoch]) is not None}
        if losses:
            self._tell(lambda listener: listener.epoch_ended(curve.task + 1, curve.phase, epoch + 1, dict(losses)))

    def task_ended(self, measured: Measurements, task: int) -> None:
        scores = {
            "accuracy": measured.accuracy[task],
            "top5_accuracy": measured.top5_accuracy[task],
            "average_accuracy": fmean(measured.accuracy[: task + 1]),
        }
        for name, values in measured.reported.items():
            if (value := values[task]) is not None:
                scores[f"reported/{name}"] = value
        self._tell(lambda listener: listener.task_ended(task + 1, dict(scores)))

    def _tell(self, event: Callable[[Listener], None]) -> None:
        for listener in list(self._listeners):
            try:
                with _own_randomness(self._device):
                    event(listener)
            except Exception as error:
                self._listeners.remove(listener)
                self._say(f"The run goes on without {type(listener).__name__}, which failed: {error!r}")


@contextmanager
def _own_randomness(device: torch.device) -> Iterator[None]:
    """Methods draw from the global generators, so a listener's draws must not move them."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
