"""SLCA (Zhang et al., ICCV 2023): the whole ViT tuned slowly, and a copy of the head retrained on Gaussian samples."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Backbone,
    ClassGaussians,
    Count,
    Group,
    Images,
    Method,
    NonNegative,
    Positive,
    PositiveCount,
    Settings,
    Task,
    Terms,
    retrain_head,
    scales_by_age,
    step_schedule,
    train,
)


class SLCASettings(Settings, frozen=True):
    epochs: Count = 20
    batch_size: PositiveCount = 128
    lr: Positive = 0.01
    backbone_lr_scale: Positive = 0.01
    weight_decay: NonNegative = 5e-4
    milestones: tuple[Count, ...] = (18,)
    head_epochs: Count = 5
    head_samples: PositiveCount = 256
    temperature: Positive = 0.1

    # Where the released code (these defaults) differs from the method as it is usually described.
    final_norm: Literal["fresh", "pretrained"] = "fresh"
    logit_norm: Literal["task_mean", "whole"] = "task_mean"


def normalised_logits(logits: Tensor, parts: Sequence[range], temperature: float) -> Tensor:
    """Each row is divided by the temperature, and by the mean of the norms of its parts, such as the tasks."""
    norms = torch.stack([part.norm(dim=1) for part in logits.split([len(classes) for classes in parts], dim=1)], dim=1)
    return logits / (temperature * (norms + 1e-7).mean(1, keepdim=True))


class SLCA(Method):
    title = "SLCA"
    family = "Whole backbone"
    version = 1
    Settings = SLCASettings
    settings: SLCASettings

    def __init__(self, settings: SLCASettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.network = backbone.copy()
        if settings.final_norm == "fresh":
            after_pooling = isinstance(backbone.vit.norm, nn.Identity)
            setattr(self.network.vit, "fc_norm" if after_pooling else "norm", nn.LayerNorm(backbone.width))
        self.raw_heads = nn.ModuleList()
        self.gaussians = ClassGaussians(backbone.width, jitter=1e-4)

    def grow(self, classes: range) -> None:
        head = nn.Linear(self.backbone.width, len(classes))
        nn.init.normal_(head.weight, std=0.02)
        nn.init.zeros_(head.bias)
        self.raw_heads.append(head)
        self.aligned_head = nn.Linear(self.backbone.width, self.seen_classes)

    def learn(self, task: Task) -> None:
        self.train_network(task)
        self.gaussians.add_classes(task.images.features(self.network), task.images.labels, task.classes)
        self.align_head(task)

    def score(self, images: Images) -> Tensor:
        return self.aligned_head(images.features(self.network))

    def train_network(self, task: Task) -> None:
        s, head = self.settings, self.raw_heads[-1]

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            return {"cls": F.cross_entropy(head(self.network(pixels)), labels - task.classes.start)}

        train(
            task,
            "backbone",
            groups=[Group(self.network, s.lr * s.backbone_lr_scale, s.weight_decay), Group(head, s.lr, s.weight_decay)],
            batches=task.images.batches(s.batch_size),
            loss=loss,
            epochs=s.epochs,
            schedule=step_schedule(s.milestones, 0.1),
        )

    def align_head(self, task: Task) -> None:
        """Retrain a copy of the raw heads, whose rows have seen only their own task."""
        s, raw = self.settings, [head.state_dict() for head in self.raw_heads]
        self.aligned_head.load_state_dict({name: torch.cat([head[name] for head in raw]) for name in raw[0]})
        if task.index == 0:
            return
        parts = self.tasks if s.logit_norm == "task_mean" else [range(self.seen_classes)]
        retrain_head(
            task,
            Group(self.aligned_head, s.lr, s.weight_decay),
            lambda features: normalised_logits(self.aligned_head(features), parts, s.temperature),
            self.gaussians,
            epochs=s.head_epochs,
            samples_per_class=s.head_samples,
            mean_scales=scales_by_age(self.task_of_class()),
        )
