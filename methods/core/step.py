"""One training step: the loss, its gradients and the update."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import signature

import torch
from torch import Tensor

from methods.core.cuda_graphs import ReplayedStep, StepResult
from methods.core.interface import Task
from methods.core.optimisers import Group, MakeOptimiser

Terms = Mapping[str, Tensor | tuple[float, Tensor]]
"""Named loss terms, each a scalar or (weight, scalar). Their weighted sum is minimised; curves show them unweighted."""
Loss = Callable[..., Terms | Tensor]
"""Of the inputs, the labels and, if it takes a third argument, the epoch. A CUDA graph then lasts only an epoch."""

# Far below torch's default, since each halving costs a step, and a phase may have only a few dozen.
FP16_LOSS_SCALE = 1024.0


class Step:
    def __init__(
        self,
        task: Task,
        phase: str,
        groups: Sequence[Group],
        loss: Loss,
        optimizer: MakeOptimiser,
        clip_norm: float | None,
        before_update: Callable[[], None],
        after_update: Callable[[], None],
    ) -> None:
        self._task, self._groups, self._loss, self._clip_norm = task, groups, loss, clip_norm
        self._before_update, self._after_update = before_update, after_update
        trained = [group.trainable() for group in groups]
        self._idle = [item for part in trained for item in part.items()]
        self.parameters = [parameter for _, parameter in self._idle]
        if not self.parameters:
            raise ValueError(f"phase {phase!r} has no trainable parameter")
        self.device = self.parameters[0].device
        pairs = zip(groups, trained, strict=True)
        self._updater = optimizer(
            [{"params": [*p.values()], "lr": g.lr, "weight_decay": g.weight_decay} for g, p in pairs]
        )
        in_fp16 = getattr(task, "dtype", None) == torch.float16
        self._scaler = torch.amp.GradScaler(self.device.type, FP16_LOSS_SCALE, enabled=in_fp16)
        self._takes_epoch = _takes_epoch(loss)
        self._baked_in: object = None
        self._replayed: ReplayedStep | None = None
        if task.cuda_graphs and self._updater.defaults.get("fused"):
            # A graph reads a tensor anew in each replay, so it outlasts a change of rate.
            for rates in self._updater.param_groups:
                rates["lr"] = torch.zeros((), device=self.device)

    def set_rates(self, factor: float) -> None:
        for group, rates in zip(self._groups, self._updater.param_groups, strict=True):
            rate = group.final_lr + (group.lr - group.final_lr) * factor
            if isinstance(rates["lr"], Tensor):
                rates["lr"].fill_(rate)
            else:
                rates["lr"] = rate

    def __call__(self, inputs: Tensor, labels: Tensor, epoch: int) -> StepResult:
        if not self._task.cuda_graphs:
            return self._take(inputs, labels, epoch)
        plain_rates = [rates["lr"] for rates in self._updater.param_groups if not isinstance(rates["lr"], Tensor)]
        baked_in = (plain_rates, epoch if self._takes_epoch else None)
        if self._replayed is None or baked_in != self._baked_in:
            self._baked_in, self._replayed = baked_in, ReplayedStep(partial(self._take, epoch=epoch))
        return self._replayed(inputs, labels)

    def _take(self, inputs: Tensor, labels: Tensor, epoch: int) -> StepResult:
        self._updater.zero_grad(set_to_none=True)
        terms = self._loss(inputs, labels, epoch) if self._takes_epoch else self._loss(inputs, labels)
        if isinstance(terms, Tensor):
            terms = {"loss": terms}
        values = [term[1] if isinstance(term, tuple) else term for term in terms.values()]
        weighted = [term[0] * term[1] if isinstance(term, tuple) else term for term in terms.values()]
        total = sum(weighted[1:], weighted[0])
        self._scaler.scale(total).backward()
        with torch.no_grad():
            self._scaler.unscale_(self._updater)
            self._before_update()
            self._idle = [(name, parameter) for name, parameter in self._idle if parameter.grad is None]
            if self._clip_norm is not None:
                torch.nn.utils.clip_grad_norm_(self.parameters, self._clip_norm)
            self._scaler.step(self._updater)
            self._scaler.update()
            self._after_update()
            return (*terms, "total"), torch.stack([*values, total])

    def finish(self, any_taken: bool) -> None:
        self._updater.zero_grad(set_to_none=True)
        self._replayed = None  # frees the graph's memory at once
        if self._idle and any_taken:
            self._task.monitor.found_idle(dict(self._idle))
        if self._scaler.is_enabled() and self._scaler.get_scale() < FP16_LOSS_SCALE:
            self._task.note("gradients overflowed in fp16, so some steps were skipped")


def _takes_epoch(loss: Loss) -> bool:
    try:
        signature(loss, follow_wrapped=False).bind("inputs", "labels", "epoch")
    except TypeError:
        return False
    return True
