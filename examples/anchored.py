"""One adapter for all tasks, held near its earlier self, and a nearest-mean classifier."""

import copy

import torch
from torch.nn import functional as F

from methods import Adapter, CosineHead, Group, Method, NonNegative, Positive, PositiveCount, Settings
from methods import class_means, cosines, train


class AnchoredSettings(Settings, frozen=True):
    epochs: PositiveCount = 10
    lr: Positive = 0.01
    anchor_weight: NonNegative = 1.0


class Anchored(Method):
    Settings = AnchoredSettings

    def __init__(self, settings, backbone, total_classes):
        super().__init__(settings, backbone, total_classes)
        self.adapter = Adapter(backbone)
        self.register_buffer("prototypes", torch.empty(0, backbone.width))

    def learn(self, task):
        s = self.settings
        teacher = copy.deepcopy(self.adapter).requires_grad_(False)
        head = CosineHead(self.backbone.width).to(self.backbone.device)
        head.add_classes(len(task.classes))

        def loss(pixels, labels, epoch):
            stem = self.backbone.stem(pixels)
            features = self.backbone(stem, self.adapter)
            terms = {"cls": F.cross_entropy(20 * head(features), labels - task.classes.start)}
            if task.index > 0:
                terms["anchor"] = (s.anchor_weight, F.mse_loss(features, self.backbone(stem, teacher)))
            return terms

        groups = [Group(self.adapter, s.lr), Group(head, s.lr)]
        train(task, "adapter", groups=groups, batches=task.images.batches(48), loss=loss, epochs=s.epochs)
        means = class_means(task.images.features(self.adapter), task.images.labels, task.classes)
        self.prototypes = torch.cat([self.prototypes, means])

    def score(self, images):
        return cosines(images.features(self.adapter), self.prototypes)
