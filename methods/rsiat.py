"""RSIAT (Zhao et al., CVPR 2026): SSIAT with a steered first task, and a projector that ties each task to the last."""

import copy
from collections.abc import Callable
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import Count, Group, NonNegative, Positive, PositiveCount, Task, Terms, cosines
from methods.ssiat import SSIAT, SSIATSettings


class RSIATSettings(SSIATSettings, frozen=True):
    epochs: Count = 30
    first_epochs: Count = 30
    lr: Positive = 0.00673497
    weight_decay: NonNegative = 1.0712e-06
    scale: Positive = 50.0
    margin: NonNegative = 0.2
    head_epochs: Count = 10

    rs_weight: NonNegative = 0.5
    rs_negative_weight: NonNegative = 1.5
    rs_margin: float = 0.4
    warmup_epochs: Count = 4
    align_weight: NonNegative = 3.0
    orth_weight: NonNegative = 1.5
    orth_features: Literal["old", "new"] = "old"
    skip_connection: bool = True
    projector_code: PositiveCount = 384
    projector_lr: Positive = 0.000167141
    projector_weight_decay: NonNegative = 0.0040982

    # Where the released code (these defaults) and the paper's equations differ.
    rs_negative: Literal["hinge", "shifted"] = "hinge"
    align_reduction: Literal["mean", "squared_norm"] = "mean"
    align_weight_per_dimension: bool = False
    orth_absolute: bool = False
    projector_init: Literal["default", "identity"] = "default"
    projector_reset: bool = False


class Projector(nn.Module):
    """Maps x to P(x) = x + AE(x), where AE is an autoencoder."""

    def __init__(self, width: int, settings: RSIATSettings) -> None:
        super().__init__()
        sizes = (width, 64, settings.projector_code, 64, width)
        self.layers = nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(sizes))
        self.skip = settings.skip_connection
        # A sigmoid's output is never 0, so the identity is out of reach with it.
        self.sigmoid = settings.projector_init == "default"
        if not self.sigmoid:
            for parameter in self.layers[-1].parameters():
                nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        hidden = features
        for layer in self.layers[:-1]:
            hidden = F.gelu(layer(hidden))
        residual = self.layers[-1](hidden)
        if self.sigmoid:
            residual = residual.sigmoid()
        return features + residual if self.skip else residual


def steering_loss(features: Tensor, labels: Tensor, settings: RSIATSettings) -> Tensor:
    """Return L_RS, which pulls a class's features together and pushes other classes' away."""
    similarity = cosines(features, features)
    different = labels[:, None] != labels
    same = ~different & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    repulsion = F.relu(similarity - settings.rs_margin) if settings.rs_negative == "hinge" else 1 + similarity
    return _mean_over(1 - similarity, same) + settings.rs_negative_weight * _mean_over(repulsion, different)


def _mean_over(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def alignment_loss(features: Tensor, projected: Tensor, settings: RSIATSettings) -> Tensor:
    squares = (features - projected).square()
    return squares.mean() if settings.align_reduction == "mean" else squares.sum(1).mean()


def orthogonality_loss(prototypes: Tensor, features: Tensor, settings: RSIATSettings) -> Tensor:
    similarity = cosines(prototypes, features)
    return similarity.abs().mean() if settings.orth_absolute else similarity.mean()


class RSIAT(SSIAT):
    title = "RSIAT"
    version = 1
    Settings = RSIATSettings
    settings: RSIATSettings

    def grow(self, classes: range) -> None:
        super().grow(classes)
        if len(self.tasks) == 2 or (len(self.tasks) > 2 and self.settings.projector_reset):
            self.projector = Projector(self.backbone.width, self.settings)

    def objective(self, task: Task) -> tuple[Callable[..., Terms], list[Group]]:
        s = self.settings
        if task.index == 0 and s.rs_weight:
            return self.first_task_loss, []
        if task.index > 0 and (s.align_weight or s.orth_weight):
            return self.later_task_loss(), [Group(self.projector, s.projector_lr, s.projector_weight_decay)]
        return super().objective(task)

    def first_task_loss(self, pixels: Tensor, labels: Tensor, epoch: int) -> Terms:
        s = self.settings
        features = self.backbone(pixels, self.adapter)
        ramp = min(1, epoch / s.warmup_epochs) if s.warmup_epochs else 1
        return {
            "cls": self.margin_loss(features, labels),
            "rs": (s.rs_weight * ramp, self.steering_loss(features, labels)),
        }

    def later_task_loss(self) -> Callable[[Tensor, Tensor], Terms]:
        s = self.settings
        teacher = copy.deepcopy(self.adapter).eval().requires_grad_(False)
        old_means = self.gaussians.means.float()
        align_weight = s.align_weight / (self.backbone.width if s.align_weight_per_dimension else 1)

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            stem = self.backbone.stem(pixels)
            projected = self.projector(self.backbone(stem, teacher))
            features = self.backbone(stem, self.adapter)
            terms = {"cls": (1.0, self.margin_loss(features, labels))}
            if s.align_weight:
                terms["align"] = (align_weight, self.alignment_loss(features, projected))
            if s.orth_weight:
                compared = projected if s.orth_features == "old" else features
                terms["orth"] = (s.orth_weight, self.orthogonality_loss(self.projector(old_means), compared))
            return terms

        return loss

    # A subclass changes one loss by overriding one of these three.
    def steering_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        return steering_loss(features, labels, self.settings)

    def alignment_loss(self, features: Tensor, projected: Tensor) -> Tensor:
        return alignment_loss(features, projected, self.settings)

    def orthogonality_loss(self, prototypes: Tensor, features: Tensor) -> Tensor:
        return orthogonality_loss(prototypes, features, self.settings)
