"""A pass through a plain ViT on our own blocks, which skip what the class token does not need."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from timm.layers import Mlp
from timm.models.vision_transformer import Block as TimmBlock
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from methods.vit.adapter import Hooks
from methods.vit.blocks import Block, FrozenBlock, with_adapter
from methods.vit.lean_block import LeanBlock
from methods.vit.linear import FrozenLinear, linear_for


class Stem(NamedTuple):
    """The start of a pass, up to where the first adapter enters."""

    tokens: Tensor
    attended: Tensor
    output: Tensor


def is_plain(vit: Any) -> bool:
    """Return whether it has a class token, LayerNorms and two-layer MLPs, and nothing that our blocks would miss."""
    if type(vit) is not VisionTransformer or vit.cls_token is None or vit.global_pool != "token":
        return False
    block = vit.blocks[0]
    if type(block) is not TimmBlock or type(block.mlp) is not Mlp:
        return False
    extras = [block.attn.q_norm, block.attn.norm, block.mlp.norm, getattr(block.attn, "gate", None), vit.fc_norm]
    plain_norms = isinstance(block.norm1, nn.LayerNorm) and isinstance(vit.norm, nn.LayerNorm)
    return plain_norms and all(extra is None or isinstance(extra, nn.Identity) for extra in extras)


def frozen_blocks(vit: Any, device: torch.device, dtype: torch.dtype, traced: bool) -> list[Block]:
    """A compiler or an exporter, which `traced` announces, needs plain operators."""
    lean = device.type == "cuda" and dtype != torch.float32 and not traced
    linear = FrozenLinear if traced else linear_for(device, dtype)
    return [(LeanBlock if lean else FrozenBlock)(layers, dtype, linear) for layers in vit.blocks]


class FastPath:
    def __init__(self, vit: Any, blocks: Sequence[Block], compile: bool = False, save_memory: bool = False) -> None:
        self._vit, self._blocks, self._save_memory = vit, blocks, save_memory
        self._run: Callable[[Block, Tensor, Hooks, bool], Tensor] = torch.compile(_run) if compile else _run

    def stem(self, pixels: Tensor) -> Stem:
        tokens = self._embed(pixels)
        return Stem(tokens, *self._blocks[0].without_adapter(tokens, Hooks(), False))

    def features(self, images: Tensor | Stem, hooks: Sequence[Hooks]) -> Tensor:
        return (hooks[-1].final_norm or self._vit.norm)(self._through_blocks(images, hooks, True)[:, 0])

    def features_and_tokens(self, images: Tensor | Stem, hooks: Sequence[Hooks]) -> tuple[Tensor, Tensor]:
        tokens = (hooks[-1].final_norm or self._vit.norm)(self._through_blocks(images, hooks, False))
        return tokens[:, 0], tokens

    def _through_blocks(self, images: Tensor | Stem, hooks: Sequence[Hooks], class_token_only: bool) -> Tensor:
        if isinstance(images, Stem) and not hooks[0].changes_the_block:
            tokens, first = with_adapter(images.attended, images.output, hooks[0]), 1
        else:
            tokens, first = images.tokens if isinstance(images, Stem) else self._embed(images), 0
        for index in range(first, len(hooks)):
            arguments = (self._blocks[index], tokens, hooks[index], class_token_only and index == len(hooks) - 1)
            if self._save_memory and torch.is_grad_enabled():
                tokens = checkpoint(self._run, *arguments, use_reentrant=False)
            else:
                tokens = self._run(*arguments)
        return tokens

    def _embed(self, pixels: Tensor) -> Tensor:
        return self._vit.norm_pre(self._vit._pos_embed(self._vit.patch_embed(pixels)))


def _run(block: Block, tokens: Tensor, hooks: Hooks, class_token_only: bool) -> Tensor:
    return block(tokens, hooks, class_token_only)
