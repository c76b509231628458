"""Optimisers that update all parameters in one kernel, and that a CUDA graph can hold."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from methods.core.mistakes import described, mistake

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
    train_mode: nn.Module | Literal[False] | None = None
    """The module that is in training mode meanwhile, or False for none. By default it is `module`, if that is one."""

    def __post_init__(self) -> None:
        if not (self.train_mode is None or self.train_mode is False or isinstance(self.train_mode, nn.Module)):
            raise mistake(f"a Group's `train_mode` is a module or False, not {described(self.train_mode)}")
        if not isinstance(self.module, nn.Module):
            object.__setattr__(self, "module", _as_parameters(self.module))
        elif self.train_mode is None:
            object.__setattr__(self, "train_mode", self.module)

    def trainable(self) -> dict[str, Tensor]:
        """Return the parameters that need a gradient, under the names that messages give them."""
        if isinstance(self.module, nn.Module):
            named: dict[str, Tensor] = dict(self.module.named_parameters(type(self.module).__name__))
        else:
            named = {f"parameter {n}, of shape {list(p.shape)}": p for n, p in enumerate(self.module, 1)}
        return {name: parameter for name, parameter in named.items() if parameter.requires_grad}

    def set_mode(self, training: bool) -> None:
        if isinstance(self.train_mode, nn.Module):
            self.train_mode.train(training)


def _as_parameters(given: object) -> list[Tensor]:
    items: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, Tensor) else [given]
    for item in items:
        if not isinstance(item, Tensor):
            raise mistake(
                f"a Group holds one module, or parameters, and this one was given {described(item)} as a parameter. "
                "Make a Group for each module, or call .parameters()"
            )
        if not item.is_leaf:
            raise mistake("a Group was given a slice or a product of a parameter; give the whole nn.Parameter")
    return items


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
