"""One training step: the loss, its gradients and the update."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any

import torch
from torch import Tensor

from methods.core.cuda_graphs import ReplayedStep, StepResult
from methods.core.interface import Task
from methods.core.mistakes import described, mistake
from methods.core.optimisers import Group, MakeOptimiser

Terms = Mapping[str, Tensor | tuple[float, Tensor]]
"""Named loss terms, each a scalar or (weight, scalar). Their weighted sum is minimised; curves show them unweighted."""
Loss = Callable[..., Terms | Tensor]
"""A loss takes the inputs and the labels. If it takes the epoch as well, a CUDA graph lasts only one epoch."""

# Far below torch's default, since each halving costs a step, and a phase may have only a few dozen.
FP16_LOSS_SCALE = 1024.0


class Step:
    """Takes the steps of one phase, with an optimiser of its own."""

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
        self._names: list[str] = []
        self.parameters: list[Tensor] = []
        parameter_groups = []
        for group in groups:
            trainable = group.trainable()
            self._names.extend(trainable)
            self.parameters.extend(trainable.values())
            parameter_groups.append(
                {"params": [*trainable.values()], "lr": group.lr, "weight_decay": group.weight_decay}
            )
        if not self.parameters:
            raise mistake(
                f"the phase {phase!r} has no trainable parameter; call requires_grad_(True) on what it trains"
            )
        self._idle = list(range(len(self.parameters)))
        """The positions of the parameters that have had no gradient so far."""
        self.device = self.parameters[0].device
        self.optimiser = optimizer(parameter_groups)
        in_fp16 = getattr(task, "dtype", None) == torch.float16
        self._scaler = torch.amp.GradScaler(self.device.type, FP16_LOSS_SCALE, enabled=in_fp16)
        self._takes_epoch = _takes_epoch(loss)
        self._baked_in: object = None
        self._replayed: ReplayedStep | None = None
        if task.cuda_graphs and self.optimiser.defaults.get("fused"):
            # A graph reads a tensor anew in each replay, so it outlasts a change of rate.
            for rates in self.optimiser.param_groups:
                rates["lr"] = torch.zeros((), device=self.device)

    def set_rates(self, factor: float) -> None:
        for group, rates in zip(self._groups, self.optimiser.param_groups, strict=True):
            rate = group.final_lr + (group.lr - group.final_lr) * factor
            if isinstance(rates["lr"], Tensor):
                rates["lr"].fill_(rate)
            else:
                rates["lr"] = rate

    def __call__(self, inputs: Tensor, labels: Tensor, epoch: int) -> StepResult:
        if not self._task.cuda_graphs:
            return self._take(inputs, labels, epoch)
        plain_rates = [rates["lr"] for rates in self.optimiser.param_groups if not isinstance(rates["lr"], Tensor)]
        baked_in = (plain_rates, epoch if self._takes_epoch else None)
        if self._replayed is None or baked_in != self._baked_in:
            self._baked_in, self._replayed = baked_in, ReplayedStep(partial(self._take, epoch=epoch))
        return self._replayed(inputs, labels)

    def _take(self, inputs: Tensor, labels: Tensor, epoch: int) -> StepResult:
        self.optimiser.zero_grad(set_to_none=True)
        returned = self._loss(inputs, labels, epoch) if self._takes_epoch else self._loss(inputs, labels)
        values, total = _values_and_total(returned)
        self._scaler.scale(total).backward()
        with torch.no_grad():
            self._scaler.unscale_(self.optimiser)
            self._before_update()
            self._idle = [position for position in self._idle if self.parameters[position].grad is None]
            if self._clip_norm is not None:
                torch.nn.utils.clip_grad_norm_(self.parameters, self._clip_norm)
            self._scaler.step(self.optimiser)
            self._scaler.update()
            self._after_update()
            return (*values, "total"), torch.stack([*values.values(), total])

    def state(self, is_finished: bool) -> dict[str, Any]:
        """Return what one step hands to the next, apart from the parameters. A finished phase needs no optimiser."""
        optimiser = None if is_finished else self.optimiser.state_dict()
        return {"optimiser": optimiser, "scaler": self._scaler.state_dict(), "idle": self._idle}

    def restore(self, state: dict[str, Any]) -> None:
        self._idle = state["idle"]
        self._scaler.load_state_dict(state["scaler"])
        if state["optimiser"] is not None:
            # Each epoch sets the rates anew. A CUDA graph needs them to stay the tensors that they are.
            rates = [group["lr"] for group in self.optimiser.param_groups]
            self.optimiser.load_state_dict(state["optimiser"])
            for group, rate in zip(self.optimiser.param_groups, rates, strict=True):
                group["lr"] = rate

    def finish(self, any_taken: bool) -> None:
        self.optimiser.zero_grad(set_to_none=True)
        self._replayed = None  # frees the graph's memory at once
        if self._idle and any_taken:
            self._task.monitor.found_idle({self._names[position]: self.parameters[position] for position in self._idle})
        if self._scaler.is_enabled() and self._scaler.get_scale() < FP16_LOSS_SCALE:
            self._task.note("gradients overflowed in fp16, so some steps were skipped")


def _takes_epoch(loss: Loss) -> bool:
    if not callable(loss):
        raise mistake(f"train's `loss` must be a function of (inputs, labels), not {described(loss)}")
    parameters = signature(loss, follow_wrapped=False)
    for arguments in (("inputs", "labels", "epoch"), ("inputs", "labels")):
        try:
            parameters.bind(*arguments)
        except TypeError:
            continue
        return "epoch" in arguments
    raise mistake(f"train calls loss(inputs, labels) or loss(inputs, labels, epoch), and this loss takes {parameters}")


def _values_and_total(returned: object) -> tuple[dict[str, Tensor], Tensor]:
    """Return each term's unweighted value, and the weighted sum of the terms."""
    terms = {"loss": returned} if isinstance(returned, Tensor) else returned
    if not isinstance(terms, Mapping) or not terms:
        raise mistake(
            f"the loss returned {described(returned)}. Return a scalar tensor, or a dict of terms such as "
            '{"cls": cls, "distil": (0.5, distil)}'
        )
    values, weighted = {}, []
    for name, term in terms.items():
        has_weight = isinstance(term, tuple) and len(term) == 2
        values[name] = _checked_term(name, term[1] if has_weight else term)
        weighted.append(term[0] * term[1] if has_weight else term)
    total = sum(weighted[1:], weighted[0])
    if not total.requires_grad:
        raise mistake(
            "the loss has no gradient. Compute it from what the groups train, as in self.backbone(pixels, adapter); "
            "images.features(), .detach() and torch.no_grad() give none"
        )
    return values, total


def _checked_term(name: str, value: object) -> Tensor:
    if name == "total":
        raise mistake("leave the term 'total' out of the loss: train adds up all terms itself, under that name")
    if not isinstance(value, Tensor):
        raise mistake(
            f"the loss term {name!r} is {described(value)}. Give a scalar tensor or (weight, scalar tensor), "
            "without .item(), and leave out a term that does not apply"
        )
    if value.ndim:
        raise mistake(f"the loss term {name!r} is {described(value)}. Reduce it to a scalar, for example with .mean()")
    return value
