"""MACIL (Wu et al., ICML 2025): summed LoRAs under two distillation terms, shifted means, and a retrained head."""

import copy
import math
from collections.abc import Callable
from typing import Annotated

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Backbone,
    ClassGaussians,
    Count,
    Group,
    Images,
    LoRA,
    Method,
    NonNegative,
    Positive,
    PositiveCount,
    Settings,
    Task,
    Terms,
    cosines,
    covariance,
    elsewhere,
    margin_loss,
    train,
)
from methods.slca import normalised_logits
from methods.ssiat import ShiftAndAlign

SHRINKAGE = 10
HEAD_WEIGHT_DECAY = 5e-4
HEAD_TEMPERATURE = 0.1


class MACILSettings(Settings, frozen=True):
    first_epochs: Count = 20
    epochs: Count = 10
    batch_size: PositiveCount = 48
    lr: Positive = 0.01
    weight_decay: NonNegative = 0.0
    rank: PositiveCount = 32
    scale: Positive = 20.0
    margin: NonNegative = 0.0
    covariance_weight: NonNegative = 1.0
    patch_weight: NonNegative = 0.4
    drift_sigma: Positive = 1.0
    paired_drift: Annotated[bool, elsewhere(True)] = False
    head_epochs: Count = 5
    head_lr: Positive = 0.01
    head_samples: PositiveCount = 256

    @property
    def distils(self) -> bool:
        return bool(self.covariance_weight or self.patch_weight)


def shrunk_precision(features: Tensor) -> Tensor:
    """Invert the covariance, once its diagonal and its other entries have each gained 10 times their mean."""
    matrix = covariance(features.double())
    width = len(matrix)
    identity = torch.eye(width).to(matrix)
    on_diagonal, off_diagonal = matrix.trace() / width, (matrix.sum() - matrix.trace()) / (width * (width - 1))
    target = on_diagonal * identity + off_diagonal * (1 - identity)
    return torch.linalg.inv(matrix + SHRINKAGE * target + 1e-3 * identity)


def metric_factor(precision: Tensor) -> Tensor:
    """Return R with R·Rᵀ = precision + 1e-6·I. The map x ↦ x·R turns the Mahalanobis distance into a Euclidean one."""
    return torch.linalg.cholesky(precision + 1e-6 * torch.eye(len(precision)).to(precision)).float()


def covariance_loss(student: Tensor, teacher: Tensor, targets: Tensor, factors: Tensor) -> Tensor:
    """Return L_cov, under which two images of a class keep their distance. Its sum is divided by the batch's size."""
    rows = torch.arange(len(targets), device=targets.device)

    def distances(features: Tensor) -> Tensor:
        mapped = (F.normalize(features, dim=1) @ factors)[targets, rows]
        return ((mapped[:, None] - mapped).square().sum(2) + 1e-8).sqrt()

    pairs = (targets[:, None] == targets).triu(1)
    return ((distances(student) - distances(teacher)).abs() * pairs).sum() / len(targets)


def patch_loss(features: Tensor, student: Tensor, teacher: Tensor) -> Tensor:
    """Return L_patch, under which patch tokens keep their direction, most firmly those unlike the class token."""
    student, teacher = F.normalize(student, dim=2), F.normalize(teacher, dim=2)
    with torch.no_grad():
        weights = (student * F.normalize(features, dim=1)[:, None]).sum(2).clamp(-1, 1).arccos() / math.pi
    return (weights * (student - teacher).norm(dim=2)).mean()


class MACIL(ShiftAndAlign, Method):
    title = "MACIL"
    family = "LoRA"
    version = 1
    Settings = MACILSettings
    settings: MACILSettings

    def __init__(self, settings: MACILSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.lora = LoRA(backbone, settings.rank, ("key", "value"))
        self.head_rows = nn.ParameterList()
        self.gaussians = ClassGaussians(backbone.width, jitter=1e-3)

    def grow(self, classes: range) -> None:
        self.lora.merge()
        self.head_rows.append(nn.Parameter(0.02 * torch.randn(len(classes), self.backbone.width)))

    def score(self, images: Images) -> Tensor:
        return self._head(images.features(self.lora))

    def train_lora(self, task: Task) -> None:
        s, rows = self.settings, self.head_rows[-1]
        teacher = copy.deepcopy(self.lora).requires_grad_(False) if task.index > 0 and s.distils else None
        factors = self.metric_factors(task) if task.index > 0 and s.covariance_weight else None

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            targets = labels - task.classes.start
            features, patches = self._encode(pixels, self.lora, task)
            terms = {"cls": (1.0, margin_loss(cosines(features, rows), targets, s.scale, s.margin))}
            if teacher is None:
                return terms
            old_features, old_patches = self._encode(pixels, teacher, task)
            # While the student still equals the teacher, both terms sit on a kink, where rounding would steer them.
            has_moved = self.lora.up.any()
            if factors is not None:
                distortion = covariance_loss(features, old_features, targets, factors)
                terms["cov"] = (s.covariance_weight, has_moved * distortion)
            if patches is not None and old_patches is not None:
                terms["patch"] = (s.patch_weight, has_moved * patch_loss(features, patches, old_patches))
            return terms

        groups = [Group(self.lora, s.lr, s.weight_decay), Group(rows, s.lr, s.weight_decay)]
        epochs = s.first_epochs if task.index == 0 else s.epochs
        train(task, "lora", groups=groups, batches=task.images.batches(s.batch_size), loss=loss, epochs=epochs)

    def metric_factors(self, task: Task) -> Tensor:
        features, labels = task.images.features(self.lora), task.images.labels
        return torch.stack([metric_factor(shrunk_precision(features[labels == label])) for label in task.classes])

    def _attachment(self) -> LoRA:
        return self.lora

    def _train(self, task: Task) -> None:
        self.train_lora(task)

    def _head_and_logits(self) -> tuple[Group, Callable[[Tensor], Tensor]]:
        head = Group(self.head_rows, self.settings.head_lr, HEAD_WEIGHT_DECAY)
        return head, lambda features: normalised_logits(self._head(features), self.tasks, HEAD_TEMPERATURE)

    def _head(self, features: Tensor) -> Tensor:
        return cosines(features, torch.cat(list(self.head_rows)))

    def _encode(self, pixels: Tensor, lora: LoRA, task: Task) -> tuple[Tensor, Tensor | None]:
        """The patch tokens cost more of the last block, so they are made only where L_patch reads them."""
        if task.index > 0 and self.settings.patch_weight:
            return self.backbone.class_and_patch_tokens(pixels, lora)
        return self.backbone(pixels, lora), None
