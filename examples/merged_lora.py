"""A new LoRA pair for each task, merged into the frozen sum afterwards, and a nearest-mean classifier."""

import torch
from torch.nn import functional as F

from methods import (
    CosineHead,
    Group,
    LoRA,
    Method,
    Positive,
    PositiveCount,
    Settings,
    adam,
    class_means,
    cosines,
    train,
)


class MergedLoRASettings(Settings, frozen=True):
    epochs: PositiveCount = 10
    lr: Positive = 1e-3
    rank: PositiveCount = 4


class MergedLoRA(Method):
    Settings = MergedLoRASettings

    def __init__(self, settings, backbone, total_classes):
        super().__init__(settings, backbone, total_classes)
        self.lora = LoRA(backbone, settings.rank, projections=("query", "value"))
        self.register_buffer("prototypes", torch.empty(0, backbone.width))

    def learn(self, task):
        s = self.settings
        head = CosineHead(self.backbone.width).to(self.backbone.device)
        head.add_classes(len(task.classes))

        def loss(pixels, labels, epoch):
            return F.cross_entropy(20 * head(self.backbone(pixels, self.lora)), labels - task.classes.start)

        groups, batches = [Group(self.lora, s.lr), Group(head, s.lr)], task.images.batches(48)
        train(task, "lora", groups=groups, batches=batches, loss=loss, epochs=s.epochs, optimizer=adam)
        self.lora.merge()
        means = class_means(task.images.features(self.lora), task.images.labels, task.classes)
        self.prototypes = torch.cat([self.prototypes, means])

    def score(self, images):
        return cosines(images.features(self.lora), self.prototypes)
