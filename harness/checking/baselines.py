"""The same work the plain way: stock timm under autocast, a copied teacher, PIL, and a factorisation each epoch."""

import copy
import io
from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torch.distributions import MultivariateNormal
from torch.nn import functional as F
from torchvision import transforms

from harness.sweep.estimating.workloads import CLASSES_PER_TASK, HEAD_SAMPLES, Workload, class_features, random_batch
from methods import Adapter, Backbone, cosines
from methods.rsiat import Projector, RSIATSettings


class _AdaptedBlock(nn.Module):
    def __init__(self, block: Any, width: int) -> None:
        super().__init__()
        self.block = block
        self.adapter = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, width))

    def forward(self, tokens: Tensor) -> Tensor:
        block = self.block
        tokens = tokens + block.ls1(block.attn(block.norm1(tokens)))
        return tokens + block.ls2(block.mlp(block.norm2(tokens))) + 0.1 * self.adapter(tokens)


def adapted_copy(vit: Any, device: torch.device) -> Any:
    model = copy.deepcopy(vit).requires_grad_(False)
    model.blocks = nn.Sequential(*(_AdaptedBlock(block, model.embed_dim) for block in model.blocks))
    return model.to(device)


def same_adapter(model: Any, backbone: Backbone) -> Adapter:
    """Our adapter, with the weights of those in an `adapted_copy`."""
    adapter = Adapter(backbone).to(backbone.device).eval()
    by_block = [block.adapter.parameters() for block in model.blocks]
    for parameter, *values in zip(adapter.parameters(), *by_block, strict=True):
        parameter.data = torch.stack(values).detach()
    return adapter


def rsiat_steps(vit: Any, device: torch.device, dtype: torch.dtype, batch_size: int, steps: int) -> Workload:
    student, width = adapted_copy(vit, device).train(), vit.embed_dim
    teacher = copy.deepcopy(student).eval().requires_grad_(False)
    projector = Projector(width, RSIATSettings()).to(device)
    head, means = (torch.randn(CLASSES_PER_TASK, width, device=device) for _ in range(2))
    trained = [p for p in (*student.parameters(), *projector.parameters(), head.requires_grad_()) if p.requires_grad]
    optimizer = torch.optim.SGD(trained, lr=1e-3, momentum=0.9)
    pixels, labels = random_batch(batch_size, vit.patch_embed.img_size[0], device)

    def run() -> None:
        for _ in range(steps):
            with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
                features, old = student(pixels).float(), teacher(pixels).float()
            projected = projector(old)
            loss = F.cross_entropy(50 * cosines(features, head), labels - CLASSES_PER_TASK)
            loss = loss + F.mse_loss(features, projected) + cosines(projector(means), projected).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            loss.item()

    return run


def feature_batches(vit: Any, device: torch.device, dtype: torch.dtype, batch_size: int, steps: int) -> Workload:
    model = adapted_copy(vit, device).eval().requires_grad_(False)
    pixels, _ = random_batch(batch_size, vit.patch_embed.img_size[0], device)
    autocast = torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
    return autocast(lambda: [model(pixels) for _ in range(steps)])


def augmented_batches(files: Sequence[bytes], image_size: int, batch_size: int) -> Workload:
    crop = transforms.RandomResizedCrop(image_size, scale=(0.05, 1.0))
    view = transforms.Compose([crop, transforms.RandomHorizontalFlip(), transforms.ToTensor()])

    def run() -> None:
        for start in range(0, len(files), batch_size):
            torch.stack(
                [view(Image.open(io.BytesIO(file)).convert("RGB")) for file in files[start : start + batch_size]]
            )

    return run


def head_epochs(width: int, classes: int, epochs: int, device: torch.device) -> Workload:
    features, labels = class_features(width, classes, device)
    groups = [features[labels == label] for label in range(classes)]
    statistics = [(rows.mean(0), rows.T.cov() + 1e-3 * torch.eye(width, device=device)) for rows in groups]
    head = torch.randn(classes, width, device=device, requires_grad=True)
    optimizer = torch.optim.SGD([head], lr=0.01, momentum=0.9)

    def run() -> None:
        for _ in range(epochs):
            samples = torch.cat([MultivariateNormal(*gaussian).sample((HEAD_SAMPLES,)) for gaussian in statistics])
            for rows in torch.randperm(len(samples), device=device).split(HEAD_SAMPLES):
                loss = F.cross_entropy(20 * cosines(samples[rows], head), rows // HEAD_SAMPLES)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                loss.item()

    return run
