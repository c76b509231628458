"""A timm transformer block's arithmetic, with products in a chosen precision and the residual stream in fp32.

The stream stays in fp32 because an adapter's early output is far below bf16's resolution of the tokens it joins.
"""

from typing import Any

import torch
from timm.layers import GELU
from torch import Tensor, nn
from torch.nn import functional as F

from methods.vit.adapter import Hooks
from methods.vit.linear import FrozenLinear


class Block:
    """Reads the timm block's parameters in each pass, so they can be trained."""

    def __init__(self, layers: Any, dtype: torch.dtype) -> None:
        self.layers, self.dtype = layers, dtype

    def __call__(self, tokens: Tensor, hooks: Hooks, class_token_only: bool) -> Tensor:
        return with_adapter(*self.without_adapter(tokens, hooks, class_token_only), hooks)

    def without_adapter(self, tokens: Tensor, hooks: Hooks, class_token_only: bool) -> tuple[Tensor, Tensor]:
        """Return the tokens after attention, and after the MLP."""
        attended, branch = self._fork(self._attended(tokens, hooks, class_token_only))
        return attended, attended + self._mlp(branch, hooks)

    def _attended(self, tokens: Tensor, hooks: Hooks, class_token_only: bool) -> Tensor:
        tokens, branch = self._fork(hooks.before(tokens) if hooks.before else tokens)
        qkv = self._qkv(branch, hooks)
        if hooks.beside_qkv:
            qkv = (qkv + hooks.beside_qkv(self._norms(hooks)[0](tokens))).to(self.dtype)
        mixed = attend(qkv, self.layers.attn.num_heads, class_token_only, hooks.prefix)
        return (tokens[:, :1] if class_token_only else tokens) + self._project(mixed)

    def _fork(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return the residual stream, and what the attention or the MLP reads."""
        return tokens, tokens

    def _norms(self, hooks: Hooks) -> tuple[nn.Module, nn.Module]:
        return hooks.norms or (self.layers.norm1, self.layers.norm2)

    def _qkv(self, tokens: Tensor, hooks: Hooks) -> Tensor:
        return self._linear(self.layers.attn.qkv, self._norms(hooks)[0](tokens.float()), hooks.qkv_change)

    def _project(self, mixed: Tensor) -> Tensor:
        return self.layers.ls1(self._linear(self.layers.attn.proj, mixed))

    def _mlp(self, tokens: Tensor, hooks: Hooks) -> Tensor:
        mlp, normed = self.layers.mlp, self._norms(hooks)[1](tokens.float())
        return self.layers.ls2(self._linear(mlp.fc2, mlp.act(self._linear(mlp.fc1, normed))))

    def _linear(self, layer: nn.Linear, inputs: Tensor, change: Tensor | None = None) -> Tensor:
        # Added before the weight is rounded, or a small change would be lost.
        weight = layer.weight if change is None else layer.weight + change
        bias = None if layer.bias is None else layer.bias.to(self.dtype)
        return F.linear(inputs.to(self.dtype), weight.to(self.dtype), bias)


class FrozenBlock(Block):
    """Has LayerNorm's affine part and LayerScale folded into its weights, which are stored in the working precision."""

    def __init__(self, layers: Any, dtype: torch.dtype, linear: type[FrozenLinear]) -> None:
        super().__init__(layers, dtype)
        self._to_qkv = linear(*_after_norm(layers.attn.qkv, layers.norm1), dtype)
        self._from_heads = linear(*_before_scale(layers.attn.proj, layers.ls1), dtype)
        self._expand = linear(*_after_norm(layers.mlp.fc1, layers.norm2), dtype)
        self._contract = linear(*_before_scale(layers.mlp.fc2, layers.ls2), dtype)
        self._exact_gelu = (
            type(layers.mlp.act) in (nn.GELU, GELU) and getattr(layers.mlp.act, "approximate", "none") == "none"
        )

    def _qkv(self, tokens: Tensor, hooks: Hooks) -> Tensor:
        if hooks.norms or hooks.qkv_change is not None:
            return super()._qkv(tokens, hooks)
        return self._to_qkv(self._standardise(tokens))

    def _project(self, mixed: Tensor) -> Tensor:
        return self._from_heads(mixed)

    def _mlp(self, tokens: Tensor, hooks: Hooks) -> Tensor:
        if hooks.norms:
            return super()._mlp(tokens, hooks)
        normed = self._standardise(tokens)
        hidden = self._expand.then_gelu(normed) if self._exact_gelu else self.layers.mlp.act(self._expand(normed))
        return self._contract(hidden)

    def _standardise(self, tokens: Tensor) -> Tensor:
        return F.layer_norm(tokens.to(self.dtype), tokens.shape[-1:], eps=self.layers.norm1.eps)


def with_adapter(attended: Tensor, output: Tensor, hooks: Hooks) -> Tensor:
    if hooks.beside_mlp:
        output = output + hooks.beside_mlp(attended)
    return hooks.after(output) if hooks.after else output


def _weight_and_bias(layer: nn.Linear) -> tuple[Tensor, Tensor]:
    return layer.weight, layer.weight.new_zeros(layer.out_features) if layer.bias is None else layer.bias


def _after_norm(layer: nn.Linear, norm: nn.LayerNorm) -> tuple[Tensor, Tensor]:
    weight, bias = _weight_and_bias(layer)
    return weight * norm.weight, bias + weight @ norm.bias


def _before_scale(layer: nn.Linear, layer_scale: Any) -> tuple[Tensor, Tensor]:
    weight, bias = _weight_and_bias(layer)
    if isinstance(layer_scale, nn.Identity):
        return weight, bias
    return weight * layer_scale.gamma[:, None], bias * layer_scale.gamma


def attend(qkv: Tensor, heads: int, class_token_only: bool, prefix: tuple[Tensor, Tensor] | None = None) -> Tensor:
    """Self-attention from the joint projection [batch, tokens, 3 × width]."""
    split = qkv.unflatten(-1, (3, heads, -1))
    # On the CPU the fused kernel is several times slower in bf16 than two products.
    slow_when_fused = not qkv.is_cuda and qkv.dtype == torch.bfloat16
    if slow_when_fused:
        query, key, value = split.permute(2, 0, 3, 1, 4).contiguous().unbind(0)
    else:
        query, key, value = (part.transpose(1, 2) for part in split.unbind(2))
    if prefix is not None:
        key, value = _prefixed(prefix[0], key), _prefixed(prefix[1], value)
    if class_token_only:
        query = query[:, :, :1]
    # cuDNN's fused kernel has given wrong outputs and NaN for a query of one token.
    if slow_when_fused or (qkv.is_cuda and class_token_only):
        mixed = ((query * query.shape[-1] ** -0.5) @ key.mT).softmax(-1) @ value
    else:
        mixed = F.scaled_dot_product_attention(query, key, value)
    return mixed.transpose(1, 2).flatten(2)


def _prefixed(prefix: Tensor, own: Tensor) -> Tensor:
    batch, heads, _, head_width = own.shape
    by_head = prefix.to(own.dtype).unflatten(-1, (heads, head_width)).transpose(1, 2)
    return torch.cat([by_head.expand(batch, -1, -1, -1), own], 2)
