"""Our own code paths on random weights and random pixels, ready to be timed."""

import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from harness.engine.machine import synchronize
from harness.engine.monitor import unwatched
from methods import Adapter, Backbone, ClassGaussians, CosineHead, Group, retrain_head
from methods.rsiat import RSIAT, RSIATSettings
from methods.weights.loading import build_vit, load_vit
from methods.weights.sources import canonical_name, locate, timm_config

Workload = Callable[[], object]
CLASSES_PER_TASK = 10
HEAD_SAMPLES = 256


def random_vit(config: dict[str, Any], image_size: int) -> Any:
    vit = build_vit(config, image_size)
    for name, parameter in vit.named_parameters():
        if name.endswith("weight") and parameter.ndim == 1:
            nn.init.ones_(parameter)
        else:
            nn.init.uniform_(parameter, -0.03, 0.03)
    return vit


def vit_like(backbone: str, image_size: int) -> Any:
    """A timm tag's weights are random, so that it needs no download."""
    name = canonical_name(backbone)
    if config := timm_config(name):
        return random_vit(config, image_size)
    return load_vit(locate(name, download=False), image_size)


def flops_per_pass(vit: Any) -> float:
    """Count the products of a whole forward pass, whatever our own path leaves out."""
    tokens, width = vit.patch_embed.num_patches + vit.num_prefix_tokens, vit.embed_dim
    weights = sum(layer.weight.numel() for layer in vit.blocks.modules() if isinstance(layer, nn.Linear))
    patches = vit.patch_embed.num_patches * vit.patch_embed.proj.weight.numel()
    return 2.0 * (tokens * weights + len(vit.blocks) * 2 * tokens**2 * width + patches)


def seconds_of(workload: Workload, device: torch.device) -> float:
    synchronize(device)
    started = time.perf_counter()
    workload()
    synchronize(device)
    return time.perf_counter() - started


def random_batch(size: int, image_size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    pixels = torch.rand(size, image_size, image_size, 3, device=device).permute(0, 3, 1, 2)
    return pixels, CLASSES_PER_TASK + torch.arange(size, device=device) % CLASSES_PER_TASK


class _RepeatedBatch:
    """A second task whose every batch is the same one, already on the device."""

    index, classes = 1, range(CLASSES_PER_TASK, 2 * CLASSES_PER_TASK)

    def __init__(self, device: torch.device, batches: list[tuple[Tensor, Tensor]], cuda_graphs: bool) -> None:
        self.images, self.monitor, self.cuda_graphs, self._batches = self, unwatched(device), cuda_graphs, batches

    def batches(self, batch_size: int) -> list[tuple[Tensor, Tensor]]:
        return self._batches

    def generator(self, stream: str, device: torch.device | str = "cpu") -> torch.Generator:
        return torch.Generator(device).manual_seed(0)


def rsiat_steps(backbone: Backbone, batch_size: int, steps: int, cuda_graphs: bool = False) -> Workload:
    """Each image takes three passes: the teacher's, and the adapter's forward and backward."""
    batch = random_batch(batch_size, backbone.image_size, backbone.device)
    task: Any = _RepeatedBatch(backbone.device, [batch] * steps, cuda_graphs)
    method = RSIAT(RSIATSettings(epochs=1), backbone, 20)
    method.begin_task(range(CLASSES_PER_TASK))
    method.gaussians.means = torch.randn(CLASSES_PER_TASK, backbone.width, dtype=torch.float64)
    method.begin_task(task.classes)
    return lambda: method.train_adapter(task)


def feature_batches(backbone: Backbone, batch_size: int, steps: int) -> Workload:
    pixels, _ = random_batch(batch_size, backbone.image_size, backbone.device)
    adapter = Adapter(backbone).to(backbone.device).eval().requires_grad_(False)
    return lambda: [backbone(pixels, adapter) for _ in range(steps)]


def class_features(width: int, classes: int, device: torch.device) -> tuple[Tensor, Tensor]:
    return torch.randn(30 * classes, width, device=device), torch.arange(30 * classes, device=device) % classes


def head_epochs(width: int, classes: int, epochs: int, device: torch.device, cuda_graphs: bool = False) -> Workload:
    gaussians, head = ClassGaussians(width, 1e-3).to(device), CosineHead(width)
    gaussians.add_classes(*class_features(width, classes, device), range(classes))
    head.add_classes(classes)
    task: Any = _RepeatedBatch(device, [], cuda_graphs)
    group = Group(head.to(device), 0.01)
    return lambda: retrain_head(
        task, group, lambda features: 20 * head(features), gaussians, epochs=epochs, samples_per_class=HEAD_SAMPLES
    )
