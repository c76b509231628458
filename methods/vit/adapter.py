"""Small sets of weights that attach to the frozen ViT for one pass."""

from collections.abc import Callable, Sequence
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
    prefix: tuple[Tensor, Tensor] | None = None
    """More keys and values for the attention, each [batch or 1, length, width]."""
    after: Callable[[Tensor], Tensor] | None = None
    """Replaces the block's output. The last block has just the class token."""
    qkv_change: Tensor | None = None
    """[3 × width, width], added to the weight of the joint projection."""
    norms: tuple[nn.Module, nn.Module] | None = None
    """Used in place of the block's two LayerNorms."""
    final_norm: nn.Module | None = None
    """In the last block's entry: used in place of the ViT's final LayerNorm."""
    read_out: Callable[[Tensor], Tensor] | None = None
    """In the last block's entry: from all tokens after the final LayerNorm to the features."""

    @property
    def changes_the_block(self) -> bool:
        """Return whether the attention or the MLP gives something else than in the plain ViT."""
        return any(h is not None for h in (self.before, self.beside_qkv, self.prefix, self.qkv_change, self.norms))


class Attachment(nn.Module):
    def hooks(self) -> Sequence[Hooks]:
        """Return one entry for each block. It is called anew for each pass."""
        raise NotImplementedError(f"{type(self).__name__} must define hooks(self)")


class QueriedAttachment(Attachment):
    """An attachment that differs from image to image, as prompts chosen from a pool do."""

    def hooks_for(self, query: Tensor) -> Sequence[Hooks]:
        """Return one entry for each block. `query` is [batch, width], the plain backbone's feature of each image."""
        raise NotImplementedError(f"{type(self).__name__} must define hooks_for(self, query)")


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
        """Return this adapter's hooks for other values of its tensors."""
        blocks = zip(down_weight, down_bias, self.scale * up_weight, self.scale * up_bias, strict=True)
        dropout = self.dropout if self.training else 0.0
        # mypy does not see that a named tuple can be callable.
        return [
            Hooks(beside_mlp=Bottleneck(down, bias, up, up_bias, dropout))  # type: ignore[arg-type]
            for down, bias, up, up_bias in blocks
        ]


class Bottleneck(NamedTuple):
    """One block's part of an adapter."""

    down: Tensor
    down_bias: Tensor
    up: Tensor
    up_bias: Tensor
    dropout: float

    def __call__(self, tokens: Tensor) -> Tensor:
        return F.linear(self.activate(F.linear(tokens, self.down, self.down_bias)), self.up, self.up_bias)

    def activate(self, narrow: Tensor) -> Tensor:
        hidden = F.relu(narrow)
        return _dropout(hidden, self.dropout) if self.dropout else hidden


def _dropout(values: Tensor, rate: float) -> Tensor:
    if values.is_cuda:
        return F.dropout(values, rate)
    # On the CPU, uniform numbers are drawn faster than Bernoulli ones.
    return values * torch.rand_like(values).ge_(rate).div_(1 - rate)
