"""The tensors of a run: its state, built on the meta device where they have no data, and what a step keeps."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import torch

from harness.spec.devices import DTYPES
from harness.spec.plan import Plan
from harness.sweep.estimating.miniature import IMAGE_SIZE, tiny_vit
from methods import Adapter, Backbone, TextTower, TunedViT
from methods.weights.sources import locate
from methods.weights.text_loading import empty_model


def tensor_bytes(plan: Plan, meta_vit: Any, tasks: Sequence[range], backward_passes: float) -> tuple[float, float]:
    """Return the bytes of the checkpoint, and of all tensors at their peak."""
    dtype = DTYPES[plan.precision]
    text = empty_model(locate(plan.backbone, download=False).config) if plan.entry.method.reads_text else None
    with torch.device("meta"):
        backbone = Backbone(meta_vit, "meta", dtype, text=text and TextTower(text, lambda prompt: [], 0))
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
    tokens = backbone.token_count * backbone.width
    block = tokens * _kept_by_a_block(tuned, dtype)
    # Saving memory keeps each block's input, and one block's tensors with their gradients.
    image = backbone.depth * tokens * 4 + 2 * block if plan.options.save_memory else backbone.depth * block
    network = getattr(plan.settings, "batch_size", 48) * image + (8 * weights if tuned else 0)
    step = network * backward_passes / (2 if tuned else 1)
    frozen = weights * (4 + dtype.itemsize) + sum(weight.nbytes for weight in (text.parameters() if text else ()))
    # Extending the state, or solving with it, holds it twice.
    return state, frozen + state + max(step, state)


@cache
def _kept_by_a_block(tuned: bool, dtype: torch.dtype) -> float:
    """Return the bytes that autograd saves for each number in an image's tokens, as measured on the miniature."""
    backbone = Backbone(tiny_vit(), dtype=dtype)
    network = backbone.copy() if tuned else partial(backbone, attachment=Adapter(backbone, backbone.width // 12))

    def saved_bytes(images: int) -> int:
        saved: list[torch.Tensor] = []
        with torch.autograd.graph.saved_tensors_hooks(saved.append, torch.as_tensor):
            network(torch.zeros(images, 3, IMAGE_SIZE, IMAGE_SIZE))
        return sum({t.untyped_storage().data_ptr(): t.untyped_storage().nbytes() for t in saved}.values())

    return (saved_bytes(2) - saved_bytes(1)) / (backbone.depth * backbone.token_count * backbone.width)
