"""Zero-shot CLIP (Radford et al., ICML 2021): each image goes to the nearest class name. Nothing is trained."""

import torch
from torch import Tensor

from methods import Backbone, Images, Method, Settings, Task, cosines


class ZeroShot(Method):
    title = "Zero-shot"
    version = 1
    family = "Vision-language"
    reads_text = True
    embeddings: Tensor

    def __init__(self, settings: Settings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.register_buffer("embeddings", torch.empty(0, backbone.text.shared_width))

    def learn(self, task: Task) -> None:
        self.embeddings = torch.cat([self.embeddings, self.backbone.text.class_embeddings(task.names, self.templates)])

    def score(self, images: Images) -> Tensor:
        return cosines(self.backbone.text.project(images.features()), self.embeddings)
