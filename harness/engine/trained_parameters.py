"""Counts the parameters that a task really trains, whether in `train` or in a loop of the method's own."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from harness.engine.content import sum_of_bits


class TrainedParameters:
    """A parameter counts, with all its elements, if it takes gradients and its values change during the task."""

    def __init__(self) -> None:
        self._at_first_sight: dict[Tensor, Tensor] = {}
        self.count = 0

    def watch(self, parameters: Iterable[Tensor]) -> None:
        for parameter in parameters:
            if parameter.requires_grad and parameter not in self._at_first_sight:
                self._at_first_sight[parameter] = sum_of_bits(parameter)

    @contextmanager
    def counting(self, method: nn.Module) -> Iterator[None]:
        """Watch the method's own parameters, and any that an optimiser gets, such as those of a throwaway head."""
        self.watch(method.parameters())
        with register_optimizer_step_pre_hook(self._watch_optimiser):
            yield
        for parameter, before in self._at_first_sight.items():
            if int(sum_of_bits(parameter)) != int(before):
                self.count += parameter.numel()
        self._at_first_sight.clear()

    def _watch_optimiser(self, optimiser: torch.optim.Optimizer, *arguments: Any) -> None:
        for group in optimiser.param_groups:
            self.watch(group["params"])
