"""The one training loop."""

from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from typing import Literal

import torch
from torch import Tensor

from methods.core.errors import NonFiniteError
from methods.core.interface import Batches, Task
from methods.core.mistakes import described, mistake
from methods.core.optimisers import Group, MakeOptimiser, momentum_sgd
from methods.core.phase import Phase, open_phase
from methods.core.schedules import Schedule, cosine_schedule
from methods.core.step import Loss, Step

# Reading a loss makes the host wait for the GPU, so it is done for several steps at once.
GPU_STEPS_PER_READ = 16


def train(
    task: Task,
    phase: str,
    *,
    groups: Sequence[Group],
    batches: Batches,
    loss: Loss,
    epochs: int,
    schedule: Schedule = cosine_schedule,
    schedule_by: Literal["epoch", "step"] = "epoch",
    optimizer: MakeOptimiser = momentum_sgd,
    clip_norm: float | None = None,
    before_update: Callable[[], None] = lambda: None,
    after_update: Callable[[], None] = lambda: None,
) -> None:
    """Minimise `loss(inputs, labels)` with a new optimiser. The groups are in training mode only meanwhile."""
    _check_arguments(groups, batches, epochs, schedule, schedule_by, optimizer)
    step = Step(task, phase, groups, loss, optimizer, clip_norm, before_update, after_update)
    losses = _LossReader(task, phase, GPU_STEPS_PER_READ if step.device.type == "cuda" else 1)
    steps = len(batches)
    task.monitor.begin_phase(phase, step.parameters, epochs, steps)
    with _training_mode(groups, step.device, task.generator(f"dropout/{phase}").initial_seed()):
        parts = (batches, loss, schedule, before_update, after_update)
        progress = open_phase(task, Phase(phase, epochs, groups, step, parts))
        for epoch in range(progress.epochs_done, epochs):
            number = None
            for number, (inputs, labels) in enumerate(batches):
                if schedule_by == "step":
                    step.set_rates(schedule(epoch * steps + number, epochs * steps))
                elif number == 0:
                    step.set_rates(schedule(epoch, epochs))
                losses.add(epoch, *step(inputs, labels, epoch))
            losses.read(epoch)
            if number is None or task.monitor.end_epoch():
                break
            progress.end_epoch()
    step.finish(any_taken=epochs * steps > 0)
    task.monitor.end_phase()


def _check_arguments(
    groups: object, batches: object, epochs: object, schedule: object, schedule_by: str, optimizer: object
) -> None:
    if not isinstance(groups, Sequence) or not all(isinstance(group, Group) for group in groups):
        raise mistake("train's `groups` must be a list of Group(module, lr), such as [Group(self.head, 0.01)]")
    if not isinstance(batches, Sized):
        raise mistake(
            f"train's `batches` is {described(batches)}. It needs a length, and is gone through once in each epoch: "
            "give task.images.batches(batch_size), or a list of (inputs, labels) pairs"
        )
    if not hasattr(epochs, "__index__"):
        raise mistake(f"train's `epochs` must be a whole number, not {described(epochs)}")
    if not callable(schedule):
        raise mistake(f"train's `schedule` must be a function such as cosine_schedule, not {described(schedule)}")
    if schedule_by not in ("epoch", "step"):
        raise mistake(f"train's `schedule_by` is 'epoch' or 'step', not {schedule_by!r}")
    if not callable(optimizer):
        raise mistake(f"train makes its own optimiser: give a function such as adam, not {described(optimizer)}")


@contextmanager
def _training_mode(groups: Sequence[Group], device: torch.device, dropout_seed: int) -> Iterator[None]:
    """Put the groups in training mode, and lend the global generator, which dropout draws from, its own stream."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
        torch.manual_seed(dropout_seed)
        for group in groups:
            group.set_mode(training=True)
        try:
            yield
        finally:
            for group in groups:
                group.set_mode(training=False)


class _LossReader:
    """Brings losses from the device to the monitor, and stops the run at the first that is not finite."""

    def __init__(self, task: Task, phase: str, steps_per_read: int) -> None:
        self._task, self._phase, self._steps_per_read = task, phase, steps_per_read
        self._terms: tuple[str, ...] = ()
        self._unread: list[Tensor] = []

    def add(self, epoch: int, terms: tuple[str, ...], values: Tensor) -> None:
        if terms != self._terms:
            self.read(epoch)
            self._terms = terms
        self._unread.append(values)
        if len(self._unread) >= self._steps_per_read:
            self.read(epoch)

    def read(self, epoch: int) -> None:
        if not self._unread:
            return
        losses = torch.stack(self._unread).cpu()
        self._unread = []
        for step, term in (~losses.isfinite()).nonzero().tolist():
            raise NonFiniteError(
                f"task {self._task.index + 1}, phase {self._phase!r}, epoch {epoch + 1}: loss term "
                f"{self._terms[term]!r} is {losses[step, term].item()}. A lower learning rate or weight may help."
            )
        self._task.monitor.add_steps(self._terms, losses)
