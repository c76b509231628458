"""TEEN (Wang et al., NeurIPS 2023): class means, of which the new ones are pulled towards similar base classes."""

from typing import Annotated

import msgspec
import torch
from torch import Tensor
from torch.nn import functional as F

from methods import Backbone, Images, Method, Positive, Settings, Task, class_means, cosines


class TEENSettings(Settings, frozen=True):
    sharpness: Positive = 16.0
    shift: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.1


def calibrate(means: Tensor, base: Tensor, settings: TEENSettings) -> Tensor:
    """Move each mean towards a mixture of the base prototypes, in which the most similar ones weigh most."""
    weights = (settings.sharpness * cosines(means, base)).softmax(1)
    direction = F.normalize(weights @ F.normalize(base))
    return (1 - settings.shift) * F.normalize(means) + settings.shift * direction


class TEEN(Method):
    title = "TEEN"
    version = 1
    family = "Frozen features"
    Settings = TEENSettings
    settings: TEENSettings
    prototypes: Tensor

    def __init__(self, settings: TEENSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.register_buffer("prototypes", torch.empty(0, backbone.width))

    def learn(self, task: Task) -> None:
        means = class_means(task.images.features(), task.images.labels, task.classes)
        if task.index > 0:
            means = calibrate(means, self.prototypes[: len(self.tasks[0])], self.settings)
        self.prototypes = torch.cat([self.prototypes, means])

    def score(self, images: Images) -> Tensor:
        return cosines(images.features(), self.prototypes)
