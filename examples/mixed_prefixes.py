"""Attention prefixes, mixed for each image from a shared pool, and a nearest-mean classifier."""

import torch
from torch import nn
from torch.nn import functional as F

from methods import CosineHead, Group, Hooks, Method, Positive, PositiveCount, QueriedAttachment, Settings
from methods import adam, class_means, cosines, train


class MixedPrefixesSettings(Settings, frozen=True):
    epochs: PositiveCount = 10
    lr: Positive = 3e-3
    pool_size: PositiveCount = 8
    length: PositiveCount = 4


class Pool(QueriedAttachment):
    def __init__(self, backbone, size, length):
        super().__init__()
        self.keys = nn.Parameter(torch.randn(size, backbone.width))
        # For each block and each entry of the pool: `length` attention keys, and as many values.
        self.prefixes = nn.Parameter(0.02 * torch.randn(backbone.depth, 2, size, length, backbone.width))

    def hooks_for(self, query):
        weights = (10 * cosines(query, self.keys)).softmax(1)
        mixed = torch.einsum("ip,bsplw->bsilw", weights, self.prefixes)
        return [Hooks(prefix=(keys, values)) for keys, values in mixed]


class MixedPrefixes(Method):
    Settings = MixedPrefixesSettings

    def __init__(self, settings, backbone, total_classes):
        super().__init__(settings, backbone, total_classes)
        self.pool = Pool(backbone, settings.pool_size, settings.length)
        self.register_buffer("prototypes", torch.empty(0, backbone.width))

    def learn(self, task):
        s = self.settings
        head = CosineHead(self.backbone.width).to(self.backbone.device)
        head.add_classes(len(task.classes))

        def loss(pixels, labels, epoch):
            return F.cross_entropy(20 * head(self.backbone(pixels, self.pool)), labels - task.classes.start)

        groups, batches = [Group(self.pool, s.lr), Group(head, s.lr)], task.images.batches(48)
        train(task, "prefixes", groups=groups, batches=batches, loss=loss, epochs=s.epochs, optimizer=adam)
        means = class_means(task.images.features(self.pool), task.images.labels, task.classes)
        self.prototypes = torch.cat([self.prototypes, means])

    def score(self, images):
        return cosines(images.features(self.pool), self.prototypes)
