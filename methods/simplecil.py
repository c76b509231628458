"""SimpleCIL (Zhou et al., "Revisiting Class-Incremental Learning with Pre-Trained Models"): nearest class mean."""

import torch
from torch import Tensor
from torch.nn import functional as F

from methods import Backbone, Images, Method, Settings, Task, class_means, cosines


class SimpleCIL(Method):
    title = "SimpleCIL"
    version = 1
    family = "Frozen features"
    domain_labels = ("shared", "pairs")
    prototypes: Tensor

    def __init__(self, settings: Settings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.register_buffer("prototypes", torch.empty(0, backbone.width))

    def learn(self, task: Task) -> None:
        features, labels = task.images.features(), task.images.labels
        if not task.domain:
            self.prototypes = torch.cat([self.prototypes, class_means(features, labels, task.classes)])
            return
        # A class may come again, or not at all. Its sum has the same cosines as its mean over all images so far.
        self.prototypes = F.pad(self.prototypes, (0, 0, 0, self.seen_classes - len(self.prototypes)))
        self.prototypes[task.classes.start :] += torch.stack([features[labels == c].sum(0) for c in task.classes])

    def score(self, images: Images) -> Tensor:
        return cosines(images.features(), self.prototypes)
