"""Precision and --save-memory on the paper's weights. Usage: python -m results.scripts.measure_backbone IMAGE_FOLDER"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.views import evaluation_view
from harness.checking.baselines import adapted_copy, same_adapter
from harness.spec.options import PROFILES
from methods import Backbone, CosineHead
from methods.weights.loading import load_vit
from methods.weights.sources import locate

IMAGES = 8


def with_gradient(features: Tensor, adapter: nn.Module) -> tuple[Tensor, Tensor]:
    torch.manual_seed(0)
    head = CosineHead(features.shape[1])
    head.add_classes(len(features))
    # The factor is fp16's loss scale.
    loss = 1024 * F.cross_entropy(20 * head(features), torch.arange(len(features)))
    trained = [parameter for parameter in adapter.parameters() if parameter.requires_grad]
    return features.detach(), torch.cat([part.flatten() for part in torch.autograd.grad(loss, trained)])


def stock_step(stock: nn.Module, pixels: Tensor, bf16: bool) -> tuple[Tensor, Tensor]:
    with torch.autocast("cpu", enabled=bf16):
        features = stock(pixels).float()
    return with_gradient(features, stock)


def our_step(stock: nn.Module, backbone: Backbone, pixels: Tensor) -> tuple[tuple[Tensor, Tensor], float]:
    """Return our step's features and gradients, and the megabytes kept per image for the backward pass."""
    adapter, kept = same_adapter(stock, backbone), {}

    def count(tensor: Tensor) -> Tensor:
        if tensor.shape[:1] in ((len(pixels),), (len(pixels) * backbone.token_count,)):
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        features = backbone(pixels, adapter)
    return with_gradient(features, adapter), sum(kept.values()) / 1e6 / len(pixels)


def errors(rounded: Sequence[Tensor], exact: Sequence[Tensor]) -> str:
    features, gradient = ((ours - theirs).norm() / theirs.norm() for ours, theirs in zip(rounded, exact, strict=True))
    return f"features off by {features:.2%}, gradient by {gradient:.2%}"


def main(folder: Path) -> None:
    paths = sorted(folder.rglob("*.jpg"))
    pictures = [np.array(Image.open(path).convert("RGB")) for path in paths[:: len(paths) // IMAGES][:IMAGES]]
    pixels = torch.stack([evaluation_view(picture, 224) for picture in pictures]) / 255
    vit = load_vit(locate(PROFILES["paper"].backbone), 224)
    torch.manual_seed(0)
    stock = adapted_copy(vit, pixels.device).eval()
    for block in stock.blocks:  # As an adapter that has begun to learn.
        nn.init.normal_(block.adapter[-1].weight, std=0.01)
    print(f"stock timm in bf16: {errors(stock_step(stock, pixels, True), stock_step(stock, pixels, False))}")
    exact, _ = our_step(stock, Backbone(vit), pixels)
    noisy, _ = our_step(stock, Backbone(vit), pixels + torch.randn_like(pixels) / 255 / 4)
    print(f"fp32, with noise of a quarter of a grey level: {errors(noisy, exact)}")
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        for save_memory in (False, True):
            backbone = Backbone(vit, dtype=dtype, save_memory=save_memory)
            our_step(stock, backbone, pixels[:1])
            started = time.process_time()
            rounded, kept = our_step(stock, backbone, pixels)
            seconds = time.process_time() - started
            print(f"{dtype}, {save_memory=}: {errors(rounded, exact)}; {kept:.1f} MB per image, {seconds:.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
