"""Linear layers whose weights never change, prepared once for the device."""

from functools import cache, cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


class FrozenLinear:
    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        self.weight, self.bias = weight.to(dtype), bias.to(dtype)

    def __call__(self, inputs: Tensor) -> Tensor:
        return F.linear(inputs, self.weight, self.bias)

    def then_gelu(self, inputs: Tensor) -> Tensor:
        return F.gelu(self(inputs))


class PackedLinear(FrozenLinear):
    """On CPUs with AVX-512: weights laid out once for oneDNN, which otherwise does that in every product."""

    _TYPICAL_ROWS = 1536

    @staticmethod
    def supports(device: torch.device, dtype: torch.dtype) -> bool:
        # With AVX2 alone, plain products were measured to be faster.
        wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
        return device.type == "cpu" and wide and dtype in _packed_dtypes()

    @cached_property
    def packed(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight, self._TYPICAL_ROWS)

    @cached_property
    def packed_transpose(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight.T.contiguous(), self._TYPICAL_ROWS)

    def __call__(self, inputs: Tensor) -> Tensor:
        return _PackedProduct.apply(inputs, self)

    def then_gelu(self, inputs: Tensor) -> Tensor:
        # In fp32, two steps give the same bits as the fused one, and were measured to be faster.
        if inputs.requires_grad or inputs.dtype == torch.float32:
            return super().then_gelu(inputs)
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "gelu", [], "none")


class RoundedLinear(FrozenLinear):
    """For fp16 on a CPU, where few have it: rounds what goes in and out, and sums in fp32, as tensor cores do."""

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        kind = linear_for(weight.device, torch.float32)
        self._in_fp32 = kind(weight.to(dtype), bias.to(dtype), torch.float32)

    def __call__(self, inputs: Tensor) -> Tensor:
        return self._in_fp32(inputs.float()).to(inputs.dtype)


def linear_for(device: torch.device, dtype: torch.dtype) -> type[FrozenLinear]:
    if device.type == "cpu" and dtype == torch.float16:
        return RoundedLinear
    return PackedLinear if PackedLinear.supports(device, dtype) else FrozenLinear


@cache
def _packed_dtypes() -> tuple[torch.dtype, ...]:
    """The operators are private to torch, so they are tried first. Without them, plain products do the work."""
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(torch.ones(2, 2), 2)
        torch.ops.mkldnn._linear_pointwise(torch.ones(2, 2), packed, torch.ones(2), "gelu", [], "none")
        return (torch.float32, torch.bfloat16) if torch.ops.mkldnn._is_mkldnn_bf16_supported() else (torch.float32,)
    except (AttributeError, RuntimeError):
        return ()


class _PackedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, layer: PackedLinear) -> Tensor:
        ctx.layer = layer
        return torch.ops.mkldnn._linear_pointwise(inputs, layer.packed, layer.bias, "none", [], "")

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.ops.mkldnn._linear_pointwise(gradient, ctx.layer.packed_transpose, None, "none", [], ""), None
