"""SimpleCIL (Zhou et al., "Revisiting Class-Incremental Learning with Pre-Trained Models"): nearest class mean."""

import torch
from torch import Tensor

from methods import Backbone, Images, Method, Settings, Task, Work, class_means, cosines


class SimpleCIL(Method):
    title = "SimpleCIL"
    version = 1
    family = "Frozen features"
    prototypes: Tensor

    def __init__(self, settings: Settings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.register_buffer("prototypes", torch.empty(0, backbone.width))

    def learn(self, task: Task) -> None:
        means = class_means(task.images.features(), task.images.labels, task.classes)
        self.prototypes = torch.cat([self.prototypes, means])

    def score(self, images: Images) -> Tensor:
        return cosines(images.features(), self.prototypes)

    @classmethod
    def work(cls, settings: Settings, task_index: int) -> Work:
        return Work(1, passes_per_old_test_image=0)
