"""A pass through timm's own modules, for ViTs that our blocks do not cover and for copies that a method has altered."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from methods.core.errors import SetupError
from methods.vit.adapter import Hooks

_PRE_NORM_BLOCKS = ("Block", "EvaBlock")


class TimmPath:
    def __init__(self, vit: Any, dtype: torch.dtype, save_memory: bool = False) -> None:
        self._vit, self._dtype, self._save_memory = vit, dtype, save_memory

    def features(self, pixels: Any, hooks: Sequence[Hooks]) -> Tensor:
        with self._attached(hooks, pixels.device):
            return self._vit(pixels).float()

    def features_and_tokens(self, pixels: Any, hooks: Sequence[Hooks]) -> tuple[Tensor, Tensor]:
        with self._attached(hooks, pixels.device):
            tokens = self._vit.forward_features(pixels)
            return self._vit.forward_head(tokens).float(), tokens.float()

    @contextmanager
    def _attached(self, hooks: Sequence[Hooks], device: torch.device) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(torch.autocast(device.type, self._dtype, enabled=self._dtype != torch.float32))
            for block, entry in zip(self._vit.blocks, hooks, strict=True):
                self._refuse_what_cannot_enter(block, entry)
                forward = partial(_forward_with, entry, block, block.forward)
                if self._save_memory and torch.is_grad_enabled():
                    forward = partial(checkpoint, forward, use_reentrant=False)
                stack.enter_context(_forward_replaced(block, forward))
            yield

    def _refuse_what_cannot_enter(self, block: Any, hooks: Hooks) -> None:
        barred = ["prefix", "norms", "final_norm"]
        if getattr(self._vit, "rope", None) is not None:
            barred.append("before")  # rotary positions leave no room for more tokens
        if type(block).__name__ not in _PRE_NORM_BLOCKS:
            barred += ["beside_mlp", "beside_qkv", "qkv_change"]
        for name in barred:
            if getattr(hooks, name) is not None:
                raise _cannot_enter(name)


@contextmanager
def _forward_replaced(block: Any, forward: Callable[..., Tensor]) -> Iterator[None]:
    own = vars(block).get("forward")
    block.forward = forward
    try:
        yield
    finally:
        del block.forward
        if own:
            block.forward = own


def _forward_with(hooks: Hooks, block: Any, forward: Callable[..., Tensor], tokens: Tensor, **more: Any) -> Tensor:
    seen: dict[str, Tensor] = {}

    def change_qkv(layer: Any, inputs: tuple[Tensor], qkv: Tensor) -> Tensor:
        seen["normed"] = inputs[0]
        if hooks.qkv_change is not None:
            qkv = qkv + F.linear(inputs[0], hooks.qkv_change)
        return (qkv + _in_fp32(hooks.beside_qkv, inputs[0])).to(qkv.dtype) if hooks.beside_qkv else qkv

    enters_qkv = hooks.beside_qkv or hooks.qkv_change is not None
    with ExitStack() as stack:
        if enters_qkv and getattr(block.attn, "qkv", None) is not None:
            stack.enter_context(block.attn.qkv.register_forward_hook(change_qkv))
        if hooks.beside_mlp:
            stack.enter_context(
                block.norm2.register_forward_pre_hook(lambda _, inputs: seen.update(attended=inputs[0]))
            )
        output = forward(_in_fp32(hooks.before, tokens) if hooks.before else tokens.float(), **more)
    # Some attention modules read their projection's weight without calling it.
    if enters_qkv and "normed" not in seen:
        raise _cannot_enter("beside_qkv" if hooks.beside_qkv else "qkv_change")
    if hooks.beside_mlp:
        output = output + _in_fp32(hooks.beside_mlp, seen["attended"])
    return _in_fp32(hooks.after, output) if hooks.after else output


def _in_fp32(hook: Callable[[Tensor], Tensor], tokens: Tensor) -> Tensor:
    with torch.autocast(tokens.device.type, enabled=False):
        return hook(tokens.float())


def _cannot_enter(hook: str) -> SetupError:
    return SetupError(
        f"this method needs Hooks.{hook}, which cannot enter this backbone's blocks; use a plain ViT or DINOv2"
    )
