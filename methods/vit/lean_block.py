"""A frozen block for half precision on a GPU, where moving the fp32 residual stream costs as much as the products."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from methods.vit.adapter import Bottleneck, Hooks
from methods.vit.blocks import FrozenBlock, with_adapter

_ALIGNMENT = 8  # tensor cores work on multiples of it


class LeanBlock(FrozenBlock):
    def __call__(self, tokens: Tensor, hooks: Hooks, class_token_only: bool) -> Tensor:
        attended, output = self.without_adapter(tokens, hooks, class_token_only)
        if isinstance(adapter := hooks.beside_mlp, Bottleneck):
            # Columns of ones carry the bias, so one product does it all.
            hidden = F.pad(adapter.hidden(attended), (0, _ALIGNMENT), value=1.0)
            weight = F.pad(torch.cat([adapter.up, adapter.up_bias[:, None]], 1), (0, _ALIGNMENT - 1))
            output, hooks = _AddProduct.apply(output.contiguous(), hidden, weight), hooks._replace(beside_mlp=None)
        return with_adapter(attended, output, hooks)

    def _fork(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return _Fork.apply(tokens, self.dtype)


class _Fork(torch.autograd.Function):
    """Autograd would first widen the branch's gradient, and add it in a second pass."""

    @staticmethod
    def forward(ctx: Any, tokens: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        return tokens.view_as(tokens), tokens.to(dtype, copy=True)

    @staticmethod
    def backward(ctx: Any, of_stream: Tensor, of_branch: Tensor) -> tuple[Tensor, None]:
        return of_stream + of_branch, None


class _AddProduct(torch.autograd.Function):
    """`output += hidden @ weight.T`, without the product being written anywhere else first."""

    @staticmethod
    def forward(ctx: Any, output: Tensor, hidden: Tensor, weight: Tensor) -> Tensor:
        ctx.mark_dirty(output)
        ctx.save_for_backward(hidden, weight)
        rows = output.view(-1, output.shape[-1])
        torch.addmm(rows, hidden.flatten(0, 1), weight.T, out=rows)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, Tensor | None]:
        hidden, weight = ctx.saved_tensors
        of_hidden = gradient @ weight if ctx.needs_input_grad[1] else None
        of_weight = gradient.flatten(0, 1).T @ hidden.flatten(0, 1) if ctx.needs_input_grad[2] else None
        return gradient, of_hidden, of_weight
