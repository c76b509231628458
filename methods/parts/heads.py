"""Classifiers on features."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def cosines(left: Tensor, right: Tensor) -> Tensor:
    """Return the cosine between each row of `left` and each row of `right`."""
    return F.normalize(left, dim=-1) @ F.normalize(right, dim=-1).T


def class_means(features: Tensor, labels: Tensor, classes: range) -> Tensor:
    return torch.stack([features[labels == label].mean(0) for label in classes])


def margin_loss(similarities: Tensor, targets: Tensor, scale: float, margin: float) -> Tensor:
    """Return the cross-entropy on cosines, with a margin against the true class (CosFace; Wang et al., 2018)."""
    margins = torch.zeros_like(similarities).scatter_(1, targets[:, None], margin)
    return F.cross_entropy(scale * (similarities - margins), targets)


def uniform(*shape: int, fan: int) -> Tensor:
    """Draw initial weights that are uniform in ±1/√fan."""
    return torch.empty(shape).uniform_(-(fan**-0.5), fan**-0.5)


class CosineHead(nn.Module):
    """Keeps a row for each class, and scores it by its cosine to the feature."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(0, width))

    def add_classes(self, count: int) -> None:
        rows = 0.02 * torch.randn(count, self.weight.shape[1])
        self.weight = nn.Parameter(torch.cat([self.weight.detach(), rows.to(self.weight.device)]))

    def forward(self, features: Tensor) -> Tensor:
        return cosines(features, self.weight)


class ScaledCosineHead(nn.Module):
    """Multiplies the cosines by a learned scale that starts at 1."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(uniform(classes, width, fan=width))
        self.scale = nn.Parameter(torch.ones(1))

    def forward(self, features: Tensor) -> Tensor:
        return self.scale * cosines(features, self.weight)


def fresh_linear(inputs: int, outputs: int) -> nn.Linear:
    """Return a layer with weights of variance 1 / inputs, and no offset."""
    layer = nn.Linear(inputs, outputs)
    nn.init.kaiming_uniform_(layer.weight, nonlinearity="linear")
    nn.init.zeros_(layer.bias)
    return layer


@torch.no_grad()
def widened(old: nn.Linear, inputs: int, outputs: int) -> nn.Linear:
    """Return a fresh layer that holds `old` in its first rows and columns."""
    layer = fresh_linear(inputs, outputs)
    layer.weight[: old.out_features, : old.in_features] = old.weight
    layer.bias[: old.out_features] = old.bias
    return layer
