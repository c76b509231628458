"""Each class starts at its name's embedding, and moves towards the mean of its images as their number grows."""

import torch
from torch.nn import functional as F

from methods import Method, NonNegative, Settings, cosines


class NamedMeansSettings(Settings, frozen=True):
    name_weight: NonNegative = 8.0  # how many images a name is worth


class NamedMeans(Method):
    Settings = NamedMeansSettings
    reads_text = True

    def __init__(self, settings, backbone, total_classes):
        super().__init__(settings, backbone, total_classes)
        self.register_buffer("prototypes", torch.empty(0, backbone.text.shared_width))

    def embed(self, images):
        return F.normalize(self.backbone.text.project(images.features()), dim=1)

    def learn(self, task):
        names = self.backbone.text.class_embeddings(task.names, self.templates)
        features, labels = self.embed(task.images), task.images.labels
        sums = torch.stack([features[labels == label].sum(0) for label in task.classes])
        self.prototypes = torch.cat([self.prototypes, self.settings.name_weight * names + sums])

    def score(self, images):
        return cosines(self.embed(images), self.prototypes)
