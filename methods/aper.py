"""APER (Zhou et al., IJCV 2024): tune an adapter on the first task, then take class means of two joined features."""

import torch
from torch import Tensor

from methods import (
    Adapter,
    AdapterSettings,
    Backbone,
    Images,
    Method,
    ScaledCosineHead,
    Task,
    class_means,
    cosines,
    tune_adapter,
)


class APER(Method):
    title = "APER"
    family = "Adapters"
    version = 1
    Settings = AdapterSettings
    settings: AdapterSettings
    prototypes: Tensor

    def __init__(self, settings: AdapterSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.adapter = Adapter(backbone, settings.bottleneck, settings.dropout)
        self.register_buffer("prototypes", torch.empty(0, 2 * backbone.width))

    def learn(self, task: Task) -> None:
        if task.index == 0:
            self.train_adapter(task, ScaledCosineHead(self.backbone.width, len(task.classes)))
        self.measure_prototypes(task)

    def train_adapter(self, task: Task, head: ScaledCosineHead) -> None:
        tune_adapter(task, self.backbone, self.adapter, head, self.settings)

    def measure_prototypes(self, task: Task) -> None:
        means = class_means(self.joined_features(task.images), task.images.labels, task.classes)
        self.prototypes = torch.cat([self.prototypes, means])

    def score(self, images: Images) -> Tensor:
        return cosines(self.joined_features(images), self.prototypes)

    def joined_features(self, images: Images) -> Tensor:
        """Join the plain and the adapted features. Neither half is normalised, so each counts by its length."""
        return torch.cat([images.features(), images.features(self.adapter)], 1)
