"""A frozen block for half precision on a GPU, where moving the fp32 residual stream costs as much as the products."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from methods.vit.adapter import Bottleneck, Hooks
from methods.vit.blocks import FrozenBlock

_ALIGNMENT = 8  # tensor cores work on multiples of it


class LeanBlock(FrozenBlock):
    def __call__(self, tokens: Tensor, hooks: Hooks, class_token_only: bool) -> Tensor:
        adapter = hooks.beside_mlp
        if not isinstance(adapter, Bottleneck) or _starts_the_gradient(adapter, tokens):
            return super().__call__(tokens, hooks, class_token_only)
        attended = self._attended(tokens, hooks, class_token_only)
        attended, branch, narrow = _Fork.apply(attended, self.dtype, adapter.down)
        # Columns of ones carry the bias, so one product does it all.
        hidden = F.pad(adapter.activate(narrow + adapter.down_bias), (0, _ALIGNMENT), value=1.0)
        weight = F.pad(torch.cat([adapter.up, adapter.up_bias[:, None]], 1), (0, _ALIGNMENT - 1))
        output = _AddProduct.apply((attended + self._mlp(branch, hooks)).contiguous(), hidden, weight)
        return hooks.after(output) if hooks.after else output

    def _fork(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return _Fork.apply(tokens, self.dtype, None)[:2]


def _starts_the_gradient(adapter: Bottleneck, tokens: Tensor) -> bool:
    """There the fork would send autograd back through the MLP for nothing."""
    return torch.is_grad_enabled() and adapter.down.requires_grad and not tokens.requires_grad


class _Fork(torch.autograd.Function):
    """The stream, its copy in half precision, and its product with an adapter's `down`.

    Their gradients meet in one pass over the stream, where autograd would take three.
    """

    @staticmethod
    def forward(ctx: Any, tokens: Tensor, dtype: torch.dtype, down: Tensor | None) -> tuple[Tensor | None, ...]:
        if down is not None:
            ctx.save_for_backward(tokens, down)
        return tokens.view_as(tokens), tokens.to(dtype, copy=True), None if down is None else F.linear(tokens, down)

    @staticmethod
    def backward(ctx: Any, of_stream: Tensor, of_branch: Tensor, of_narrow: Tensor | None) -> tuple[Tensor | None, ...]:
        of_tokens, of_down = (of_stream + of_branch).contiguous(), None
        if of_narrow is not None:
            tokens, down = ctx.saved_tensors
            _add_product(of_tokens, of_narrow, down)
            of_down = _of_weight(of_narrow, tokens) if ctx.needs_input_grad[2] else None
        return of_tokens, None, of_down


class _AddProduct(torch.autograd.Function):
    """`output += hidden @ weight.T`, without the product being written anywhere else first."""

    @staticmethod
    def forward(ctx: Any, output: Tensor, hidden: Tensor, weight: Tensor) -> Tensor:
        ctx.mark_dirty(output)
        ctx.save_for_backward(hidden, weight)
        _add_product(output, hidden, weight.T)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, Tensor | None]:
        hidden, weight = ctx.saved_tensors
        of_hidden = gradient @ weight if ctx.needs_input_grad[1] else None
        return gradient, of_hidden, _of_weight(gradient, hidden) if ctx.needs_input_grad[2] else None


def _add_product(total: Tensor, left: Tensor, right: Tensor) -> None:
    rows = total.view(-1, total.shape[-1])
    torch.addmm(rows, left.flatten(0, 1), right, out=rows)


def _of_weight(of_outputs: Tensor, inputs: Tensor) -> Tensor:
    return of_outputs.flatten(0, 1).T @ inputs.flatten(0, 1)
