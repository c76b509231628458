"""Precision and --save-memory on the paper's weights. Usage: python -m results.scripts.measure_backbone IMAGE_FOLDER"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from benchmarks.views import evaluation_view
from harness.inputs.options import PROFILES
from methods import Adapter, Backbone, CosineHead
from methods.vit.loading import load_vit
from methods.vit.sources import locate

IMAGES = 8


def step(backbone: Backbone, pixels: Tensor) -> tuple[Tensor, Tensor, float]:
    """The features, the gradient of an adapter that has begun to learn, and the megabytes kept per image."""
    torch.manual_seed(0)
    adapter, head, kept = Adapter(backbone, dropout=0), CosineHead(backbone.width), {}
    head.add_classes(len(pixels))
    torch.nn.init.normal_(adapter.up_weight, std=0.01)

    def count(tensor: Tensor) -> Tensor:
        if tensor.shape[:1] in ((len(pixels),), (len(pixels) * backbone.token_count,)):
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        features = backbone(pixels, adapter)
    loss = 1024 * F.cross_entropy(20 * head(features), torch.arange(len(pixels)))
    gradients = torch.autograd.grad(loss, list(adapter.parameters()))
    return features.detach(), torch.cat([part.flatten() for part in gradients]), sum(kept.values()) / 1e6 / len(pixels)


def main(folder: Path) -> None:
    paths = sorted(folder.rglob("*.jpg"))
    pictures = [np.array(Image.open(path).convert("RGB")) for path in paths[:: len(paths) // IMAGES][:IMAGES]]
    pixels = torch.stack([evaluation_view(picture, 224) for picture in pictures]) / 255
    vit = load_vit(locate(PROFILES["paper"].backbone), 224)
    exact = step(Backbone(vit), pixels)
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        for save_memory in (False, True):
            backbone = Backbone(vit, dtype=dtype, save_memory=save_memory)
            step(backbone, pixels[:1])
            started = time.process_time()
            features, gradient, kept = step(backbone, pixels)
            seconds = time.process_time() - started
            errors = [
                (ours - theirs).norm() / theirs.norm()
                for ours, theirs in zip((features, gradient), exact[:2], strict=True)
            ]
            print(
                f"{dtype}, {save_memory=}: features off by {errors[0]:.2%}, gradient by {errors[1]:.2%}; "
                f"{kept:.1f} MB per image, {seconds:.1f} CPU seconds"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
