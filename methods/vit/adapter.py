"""Small sets of weights that attach to the frozen ViT for one pass."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Hooks(NamedTuple):
    """Where an attachment enters one block. Tensors are [batch, tokens, width], in fp32."""

    before: Callable[[Tensor], Tensor] | None = None
    """Replaces the block's input tokens, as prompts do. The class token stays first."""
    beside_qkv: Callable[[Tensor], Tensor] | None = None
    """Reads the normalised tokens and is added to the joint query, key and value projection, as LoRA is."""
    beside_mlp: Callable[[Tensor], Tensor] | None = None
    """Reads the tokens after attention and is added to the block's output. The last block has just the class token."""


class Attachment(nn.Module):
    def hooks(self) -> Sequence[Hooks]:
        """One entry a block, made anew for each pass."""
        raise NotImplementedError


class Shape(Protocol):
    depth: int
    width: int


class Adapter(Attachment):
    """A bottleneck beside each block's MLP. It starts as a no-op. Each tensor is stacked over the blocks."""

    def __init__(self, backbone: Shape, bottleneck: int = 64, dropout: float = 0.1, scale: float = 0.1) -> None:
        super().__init__()
        depth, width = backbone.depth, backbone.width
        self.dropout, self.scale = dropout, scale
        self.down_weight = nn.Parameter(torch.empty(depth, bottleneck, width).uniform_(-(width**-0.5), width**-0.5))
        self.down_bias = nn.Parameter(torch.zeros(depth, bottleneck))
        self.up_weight = nn.Parameter(torch.zeros(depth, width, bottleneck))
        self.up_bias = nn.Parameter(torch.zeros(depth, width))

    def hooks(self) -> list[Hooks]:
        return self.hooks_with(*self.parameters())

    def hooks_with(self, down_weight: Tensor, down_bias: Tensor, up_weight: Tensor, up_bias: Tensor) -> list[Hooks]:
        """This adapter's computation on other values of its tensors."""
        blocks = zip(down_weight, down_bias, self.scale * up_weight, self.scale * up_bias, strict=True)
        return [Hooks(beside_mlp=partial(self._bottleneck, *tensors)) for tensors in blocks]

    def _bottleneck(self, down: Tensor, down_bias: Tensor, up: Tensor, up_bias: Tensor, tokens: Tensor) -> Tensor:
        hidden = F.relu(F.linear(tokens, down, down_bias))
        if self.training and self.dropout:
            hidden = _dropout(hidden, self.dropout)
        return F.linear(hidden, up, up_bias)


def _dropout(values: Tensor, rate: float) -> Tensor:
    if values.is_cuda:
        return F.dropout(values, rate)
    # On the CPU, uniform numbers are drawn faster than Bernoulli ones.
    return values * torch.rand_like(values).ge_(rate).div_(1 - rate)
