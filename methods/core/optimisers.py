"""Optimisers that update all parameters in one kernel, and that a CUDA graph can hold."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

ParameterGroups = list[dict[str, Any]]
MakeOptimiser = Callable[[ParameterGroups], torch.optim.Optimizer]


@dataclass(frozen=True)
class Group:
    """A module, a parameter or several parameters to train, with their rates."""

    module: nn.Module | Tensor | Iterable[Tensor]
    lr: float
    weight_decay: float = 0.0
    final_lr: float = 0.0
    """The schedule moves the rate from `lr`, at a factor of 1, to this, at a factor of 0."""

    def __post_init__(self) -> None:
        if not isinstance(self.module, nn.Module):
            object.__setattr__(self, "module", [self.module] if isinstance(self.module, Tensor) else list(self.module))

    def trainable(self) -> dict[str, Tensor]:
        """By names for messages."""
        if isinstance(self.module, nn.Module):
            named = [(f"{type(self.module).__name__}.{name}", p) for name, p in self.module.named_parameters()]
        else:
            named = [(f"parameter {n + 1}, of shape {list(p.shape)}", p) for n, p in enumerate(self.module)]  # type: ignore[misc]
        return {name: parameter for name, parameter in named if parameter.requires_grad}

    def set_mode(self, training: bool) -> None:
        if isinstance(self.module, nn.Module):
            self.module.train(training)


def momentum_sgd(groups: ParameterGroups, momentum: float = 0.9) -> torch.optim.Optimizer:
    optimizer = torch.optim.SGD(groups, momentum=momentum, fused=True)
    # The fused step fails if some buffers exist and others don't. Zeros give the same first step.
    for parameter in _parameters(groups):
        optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimizer


def adam(groups: ParameterGroups, **options: Any) -> torch.optim.Optimizer:
    return torch.optim.Adam(groups, fused=True, capturable=_parameters(groups)[0].is_cuda, **options)


def adamw(groups: ParameterGroups, **options: Any) -> torch.optim.Optimizer:
    return torch.optim.AdamW(groups, fused=True, capturable=_parameters(groups)[0].is_cuda, **options)


def _parameters(groups: ParameterGroups) -> list[Tensor]:
    return [parameter for group in groups for parameter in group["params"]]
