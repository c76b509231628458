"""The lower bound: one adapter and one head, trained on each task in turn with nothing against forgetting."""

from torch import Tensor
from torch.nn import functional as F

from methods import (
    Adapter,
    AdapterSettings,
    Backbone,
    CosineHead,
    Group,
    Images,
    Method,
    Positive,
    Task,
    Terms,
    train,
)


class FinetuneSettings(AdapterSettings, frozen=True):
    scale: Positive = 20.0


class Finetune(Method):
    title = "Finetune"
    family = "Bounds"
    bound = True
    version = 1
    Settings = FinetuneSettings
    settings: FinetuneSettings

    def __init__(self, settings: FinetuneSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.adapter = Adapter(backbone, settings.bottleneck, settings.dropout)
        self.head = CosineHead(backbone.width)

    def grow(self, classes: range) -> None:
        self.head.add_classes(len(classes))

    def learn(self, task: Task) -> None:
        s = self.settings

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            # Over all seen classes: leaving the old ones out would already be a defence against forgetting.
            return {"cls": F.cross_entropy(s.scale * self.head(self.backbone(pixels, self.adapter)), labels)}

        groups = [Group(module, s.lr, s.weight_decay) for module in (self.adapter, self.head)]
        train(task, "adapter", groups=groups, batches=task.images.batches(s.batch_size), loss=loss, epochs=s.epochs)

    def score(self, images: Images) -> Tensor:
        return self.head(images.features(self.adapter))
