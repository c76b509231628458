"""The frozen ViT that all of a run's adapters share, and trainable copies of it."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from methods.core.cuda_graphs import with_each_step
from methods.vit.adapter import Attachment, Hooks
from methods.vit.blocks import Block, FrozenBlock
from methods.vit.linear import FrozenLinear, PackedLinear


class PassCounter:
    """Images sent through a backbone or any copy of it."""

    def __init__(self) -> None:
        self.images = 0
        self.work = 0
        """In the units of `Work`, where backward passes count too."""

    def add(self, features: Tensor, backward_cost: int) -> None:
        with_each_step(partial(self._count, len(features), 1 + backward_cost * features.requires_grad))

    def _count(self, images: int, work_each: int) -> None:
        self.images += images
        self.work += images * work_each

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class Stem(NamedTuple):
    """The start of a pass, up to where the first adapter enters."""

    tokens: Tensor
    attended: Tensor
    output: Tensor


class Backbone:
    """Maps pixels in [0, 1] to the class token after the final LayerNorm, in fp32."""

    def __init__(
        self, vit: Any, device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32, compile: bool = False
    ) -> None:
        self.device, self.dtype = torch.device(device), dtype
        self.vit = vit.to(self.device).eval().requires_grad_(False)
        self.width: int = vit.embed_dim
        self.depth = len(vit.blocks)
        self.image_size: int = vit.patch_embed.img_size[0]
        self.token_count: int = vit.patch_embed.num_patches + vit.num_prefix_tokens
        self.passes = PassCounter()
        linear = PackedLinear if PackedLinear.supports(self.device, dtype) and not compile else FrozenLinear
        self._blocks = [FrozenBlock(layers, dtype, linear) for layers in vit.blocks]
        self._run_block: Callable[[Block, Tensor, Hooks, bool], Tensor] = (
            torch.compile(Block.__call__) if compile else Block.__call__
        )

    def __call__(self, images: Tensor | Stem, attachment: Attachment | None = None) -> Tensor:
        hooks: Sequence[Hooks] = [Hooks()] * self.depth if attachment is None else attachment.hooks()
        if len(hooks) != self.depth:
            raise ValueError(f"the attachment has hooks for {len(hooks)} blocks, and the backbone has {self.depth}")
        if isinstance(images, Stem) and not (hooks[0].before or hooks[0].beside_qkv):
            adapter = hooks[0].beside_mlp
            tokens, first = images.output + adapter(images.attended) if adapter else images.output, 1
        else:
            tokens, first = images.tokens if isinstance(images, Stem) else _embed(self.vit, images), 0
        for index in range(first, self.depth):
            tokens = self._run_block(self._blocks[index], tokens, hooks[index], index == self.depth - 1)
        self.passes.add(tokens, backward_cost=1)
        return self.vit.norm(tokens[:, 0])

    def stem(self, pixels: Tensor) -> Stem:
        """Stands in for `pixels` in several passes, which then share their first block."""
        tokens = _embed(self.vit, pixels)
        return Stem(tokens, *self._blocks[0].without_adapter(tokens, Hooks(), self.depth == 1))

    def copy(self) -> "TunedViT":
        """A trainable copy, for a method that tunes the whole backbone."""
        return TunedViT(copy.deepcopy(self.vit).requires_grad_(True), self.dtype, self.passes)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class TunedViT(nn.Module):
    """A ViT with its own fp32 weights, which computes in the backbone's precision."""

    def __init__(self, vit: Any, dtype: torch.dtype, passes: PassCounter) -> None:
        super().__init__()
        self.vit, self._dtype, self._passes = vit, dtype, passes

    def forward(self, pixels: Tensor) -> Tensor:
        return self._encode(pixels, class_token_only=True)[:, 0]

    def class_and_patch_tokens(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self._encode(pixels, class_token_only=False)
        return tokens[:, 0], tokens[:, self.vit.num_prefix_tokens :]

    def _encode(self, pixels: Tensor, class_token_only: bool) -> Tensor:
        tokens = _embed(self.vit, pixels)
        for layers in self.vit.blocks:
            tokens = Block(layers, self._dtype)(tokens, Hooks(), class_token_only and layers is self.vit.blocks[-1])
        self._passes.add(tokens, backward_cost=2)
        return self.vit.norm(tokens)


Encoder = Attachment | TunedViT | None


def _embed(vit: Any, pixels: Tensor) -> Tensor:
    return vit.norm_pre(vit._pos_embed(vit.patch_embed(pixels)))
