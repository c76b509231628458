"""SSIAT (Tan et al., CVPR 2024): one shared adapter, shifted class means, and a head retrained on Gaussian samples."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, cast

from torch import Tensor

from methods import (
    Adapter,
    AdapterSettings,
    Attachment,
    Backbone,
    ClassGaussians,
    CosineHead,
    Count,
    Group,
    Images,
    Method,
    NonNegative,
    Positive,
    PositiveCount,
    Task,
    Terms,
    drift_features,
    elsewhere,
    follow_drift,
    margin_loss,
    retrain_head,
    scales_by_age,
    train,
)


class SSIATSettings(AdapterSettings, frozen=True):
    epochs: Count = 10
    first_epochs: Count = 20
    first_lr: Positive = 0.01
    scale: Positive = 20.0
    margin: NonNegative = 0.0
    drift_sigma: Positive = 4.0
    paired_drift: Annotated[bool, elsewhere(True)] = False
    head_epochs: Count = 5
    head_samples: PositiveCount = 256


class ShiftAndAlign(ABC):
    """Takes SSIAT's course through a task, which MACIL takes too, with another attachment and head.

    It is not a `Method`, so a method that takes it inherits neither SSIAT's version nor its recipes.
    """

    settings: Any
    backbone: Backbone
    gaussians: ClassGaussians

    def learn(self, task: Task) -> None:
        self.adapt(task)
        if task.index > 0:
            self.align_head(task)

    def adapt(self, task: Task) -> None:
        """Train the attachment, move the old means after it, and measure the new classes."""
        before = self.drift_features(task, "before") if task.index > 0 else None
        self._train(task)
        if before is not None:
            after = self.drift_features(task, "after")
            follow_drift(task, self.gaussians, before, after, self.settings.drift_sigma, self.settings.paired_drift)
        self.gaussians.add_classes(task.images.features(self._attachment()), task.images.labels, task.classes)

    def drift_features(self, task: Task, moment: str) -> Tensor:
        s = self.settings
        return drift_features(task, self.backbone, self._attachment(), moment, s.batch_size, s.paired_drift)

    def align_head(self, task: Task) -> None:
        retrain_head(
            task,
            *self._head_and_logits(),
            self.gaussians,
            epochs=self.settings.head_epochs,
            samples_per_class=self.settings.head_samples,
            mean_scales=scales_by_age(cast(Method, self).task_of_class()),
        )

    @abstractmethod
    def _attachment(self) -> Attachment: ...

    @abstractmethod
    def _train(self, task: Task) -> None: ...

    @abstractmethod
    def _head_and_logits(self) -> tuple[Group, Callable[[Tensor], Tensor]]: ...


class SSIAT(ShiftAndAlign, Method):
    title = "SSIAT"
    version = 1
    family = "Adapters"
    Settings: ClassVar[type[SSIATSettings]] = SSIATSettings
    settings: SSIATSettings

    def __init__(self, settings: SSIATSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.adapter = Adapter(backbone, settings.bottleneck, settings.dropout)
        self.head = CosineHead(backbone.width)
        self.gaussians = ClassGaussians(backbone.width, jitter=1e-3)

    def grow(self, classes: range) -> None:
        self.head.add_classes(len(classes))

    def score(self, images: Images) -> Tensor:
        return self.head(images.features(self.adapter))

    def train_adapter(self, task: Task) -> None:
        s = self.settings
        lr, epochs = (s.first_lr, s.first_epochs) if task.index == 0 else (s.lr, s.epochs)
        loss, extra_groups = self.objective(task)
        groups = [Group(self.adapter, lr, s.weight_decay), Group(self.head, lr, s.weight_decay), *extra_groups]
        train(task, "adapter", groups=groups, batches=task.images.batches(s.batch_size), loss=loss, epochs=epochs)

    def objective(self, task: Task) -> tuple[Callable[..., Terms], list[Group]]:
        """Return the task's loss, and what it trains besides the adapter and the head."""

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            return {"cls": self.margin_loss(self.backbone(pixels, self.adapter), labels)}

        return loss, []

    def margin_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """Return the margin loss over the current task's classes only."""
        first = self.tasks[-1].start
        return margin_loss(self.head(features)[:, first:], labels - first, self.settings.scale, self.settings.margin)

    def _attachment(self) -> Attachment:
        return self.adapter

    def _train(self, task: Task) -> None:
        self.train_adapter(task)

    def _head_and_logits(self) -> tuple[Group, Callable[[Tensor], Tensor]]:
        s = self.settings
        return Group(self.head, s.lr, s.weight_decay), lambda features: s.scale * self.head(features)
