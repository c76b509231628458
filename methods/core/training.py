"""The one training loop."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from methods.core.cuda_graphs import ReplayedStep
from methods.core.errors import NonFiniteError
from methods.core.interface import Batches, Task

Terms = Mapping[str, Tensor | tuple[float, Tensor]]
"""Named loss terms, each a scalar or (weight, scalar). Their weighted sum is minimised; curves show them unweighted."""

# Reading a loss makes the host wait for the GPU, so it is done for several steps at once.
GPU_STEPS_PER_READ = 16


@dataclass(frozen=True)
class Group:
    """A module to train, with its rates."""

    module: nn.Module
    lr: float
    weight_decay: float = 0.0


def cosine_schedule(epoch: int, epochs: int) -> float:
    return (1 + math.cos(math.pi * epoch / epochs)) / 2


def constant_schedule(epoch: int, epochs: int) -> float:
    return 1.0


def momentum_sgd(groups: list[dict[str, Any]]) -> torch.optim.Optimizer:
    optimizer = torch.optim.SGD(groups, momentum=0.9, fused=True)
    # The fused step fails if some buffers exist and others don't. Zeros give the same first step.
    for group in optimizer.param_groups:
        for parameter in group["params"]:
            optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimizer


def train(
    task: Task,
    phase: str,
    *,
    groups: Sequence[Group],
    batches: Batches,
    loss: Callable[[Tensor, Tensor, int], Terms],
    epochs: int,
    schedule: Callable[[int, int], float] = cosine_schedule,
    optimizer: Callable[[list[dict[str, Any]]], torch.optim.Optimizer] = momentum_sgd,
    before_update: Callable[[], None] = lambda: None,
    after_update: Callable[[], None] = lambda: None,
) -> None:
    """Minimise `loss(inputs, labels, epoch)` with a new optimiser. The groups are in train mode only meanwhile."""
    trained = [[p for p in group.module.parameters() if p.requires_grad] for group in groups]
    parameters = [parameter for part in trained for parameter in part]
    if not parameters:
        raise ValueError(f"phase {phase!r} has no trainable parameter")
    updater = optimizer(
        [{"params": p, "lr": g.lr, "weight_decay": g.weight_decay} for g, p in zip(groups, trained, strict=True)]
    )
    device = parameters[0].device
    losses = _LossReader(task, phase, GPU_STEPS_PER_READ if device.type == "cuda" else 1)

    def step(inputs: Tensor, labels: Tensor, epoch: int) -> tuple[tuple[str, ...], Tensor]:
        updater.zero_grad(set_to_none=True)
        terms = loss(inputs, labels, epoch)
        values = [term[1] if isinstance(term, tuple) else term for term in terms.values()]
        weighted = [term[0] * term[1] if isinstance(term, tuple) else term for term in terms.values()]
        total = sum(weighted[1:], weighted[0])
        total.backward()
        with torch.no_grad():
            before_update()
            updater.step()
            after_update()
            return (*terms, "total"), torch.stack([*values, total])

    task.monitor.begin_phase(phase, parameters, epochs, len(batches))
    with _training_mode(groups, device, task.generator(f"dropout/{phase}").initial_seed()):
        for epoch in range(epochs):
            for group, rates in zip(groups, updater.param_groups, strict=True):
                rates["lr"] = group.lr * schedule(epoch, epochs)
            this_epoch = partial(step, epoch=epoch)
            take_step = ReplayedStep(this_epoch) if task.cuda_graphs else this_epoch
            for inputs, labels in batches:
                losses.add(epoch, *take_step(inputs, labels))
            losses.read(epoch)
            task.monitor.end_epoch()
    updater.zero_grad(set_to_none=True)
    task.monitor.end_phase()


@contextmanager
def _training_mode(groups: Sequence[Group], device: torch.device, dropout_seed: int) -> Iterator[None]:
    """Dropout draws from the global generator, which is lent its own stream and then put back."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
        torch.manual_seed(dropout_seed)
        for group in groups:
            group.module.train()
        try:
            yield
        finally:
            for group in groups:
                group.module.eval()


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
