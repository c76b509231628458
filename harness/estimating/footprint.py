"""A model of a run's memory and checkpoint, from its method built on the meta device, where tensors have no data."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import torch
from msgspec.structs import replace

from harness.planning.devices import DTYPES
from harness.planning.plan import Plan
from methods import Backbone, Method, TunedViT

_PROCESS_BYTES = 1.3e9
_CUDA_CONTEXT_BYTES = 0.6e9
_CUDA_PROCESS_BYTES = 3e9
# What a block keeps for the backward pass, in tensors of the tokens' size: in the working precision, and in fp32.
_KEPT_BY_FROZEN_BLOCK, _KEPT_BY_TUNED_BLOCK = (10.5, 1), (14, 2)


class Footprint(NamedTuple):
    """Bytes. The memories are peaks, and a plan for the CPU has the one that it would need on a GPU too."""

    checkpoint: float
    memory: float
    gpu_memory: float


def footprint(plan: Plan, meta_vit: Any, tasks: Sequence[range]) -> Footprint:
    dtype = DTYPES[plan.precision]
    with torch.device("meta"):
        backbone = Backbone(meta_vit, "meta", dtype)
        method = plan.entry.method(plan.settings, backbone, tasks[-1].stop)
        method.total_tasks = len(tasks)
        for classes in tasks:
            method.begin_task(classes)
    # A buffer that starts with no rows is one that `learn` extends by a row for each class.
    state = sum(
        tensor.nbytes or tasks[-1].stop * tensor.shape[1:].numel() * tensor.element_size()
        for tensor in method.state().values()
        if isinstance(tensor, torch.Tensor)
    )
    weights = sum(parameter.numel() for parameter in meta_vit.parameters())
    tuned = any(isinstance(module, TunedViT) for module in method.modules())
    passes = _passes_with_gradients(method, tuned)
    step = passes * getattr(plan.settings, "batch_size", 48) * _activations(backbone, tuned, plan.options.save_memory)
    # Gradients and momentum of a tuned copy. Extending or solving with the state holds it twice.
    working = max(step + (8 * weights * passes if tuned else 0), state)
    tensors = weights * (4 + dtype.itemsize) + state + working
    memory = _CUDA_PROCESS_BYTES + state if plan.device.type == "cuda" else _PROCESS_BYTES + tensors
    return Footprint(state, memory, _CUDA_CONTEXT_BYTES + tensors)


def _passes_with_gradients(method: Method, tuned: bool) -> int:
    """Of each image in a step, by what one more epoch adds to the method's count of passes."""
    settings, most = method.settings, 0.0
    for name, task in product(method.epoch_settings, (0, 1)):
        if hasattr(settings, name):
            fewer, more = (method.work(replace(settings, **{name: epochs}), task) for epochs in (1, 2))
            most = max(most, more.passes_per_training_image - fewer.passes_per_training_image)
    return int(most // (3 if tuned else 2))


def _activations(backbone: Backbone, tuned: bool, save_memory: bool) -> float:
    """Of one image. The last block keeps little, which pays for the backward pass's own tensors."""
    working, full = _KEPT_BY_TUNED_BLOCK if tuned else _KEPT_BY_FROZEN_BLOCK
    tokens = backbone.token_count * backbone.width
    block = tokens * (working * backbone.dtype.itemsize + full * 4)
    return backbone.depth * tokens * 4 + 2 * block if save_memory else backbone.depth * block
