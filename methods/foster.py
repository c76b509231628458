"""FOSTER (Wang et al., ECCV 2022) on a ViT: add a second backbone for each task, then distil both into one."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Count,
    Fraction,
    Group,
    Images,
    Method,
    NonNegative,
    Positive,
    PositiveCount,
    Settings,
    Task,
    Terms,
    TunedViT,
    fresh_linear,
    herd,
    train,
    widened,
)

TEMPERATURE = 2


class FOSTERSettings(Settings, frozen=True):
    first_epochs: Count = 20
    epochs: Count = 20
    student_epochs: Count = 20
    batch_size: PositiveCount = 32
    lr: Positive = 1e-3
    backbone_lr_scale: Positive = 1.0
    weight_decay: NonNegative = 5e-4
    teacher_beta: Fraction = 0.96
    student_beta: Fraction = 0.97
    exemplars: Count = 20


class Classifier(nn.Module):
    def __init__(self, network: TunedViT, head: nn.Linear) -> None:
        super().__init__()
        self.network, self.head = network, head

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(self.network(pixels))


def class_weights(beta: float, old_classes: int, new_classes: int, exemplars: int) -> Tensor:
    """Return the inverse effective numbers, with mean 1. As released, a new class counts as infinitely large."""
    old = 1 / (1 - beta**exemplars) if exemplars else 1.0
    weights = torch.tensor([old] * old_classes + [1.0] * new_classes)
    return weights / weights.mean()


def distillation_loss(logits: Tensor, teacher_logits: Tensor, weights: Tensor | float = 1.0) -> Tensor:
    targets = weights * (teacher_logits / TEMPERATURE).softmax(1)
    return F.cross_entropy(logits / TEMPERATURE, targets / targets.sum(1, keepdim=True))


def teacher_loss(logits: Tensor, auxiliary: Tensor, base_logits: Tensor, labels: Tensor, weights: Tensor) -> Terms:
    return {
        "cls": F.cross_entropy(logits / weights, labels),
        "auxiliary": F.cross_entropy(auxiliary, labels),
        "distillation": distillation_loss(logits[:, : base_logits.shape[1]], base_logits),
    }


class FOSTER(Method):
    title = "FOSTER"
    version = 1
    family = "Exemplars"
    needs = ("total_classes",)
    Settings = FOSTERSettings
    epoch_settings = ("first_epochs", "epochs", "student_epochs")
    settings: FOSTERSettings
    base: Classifier | None
    network: TunedViT
    head: nn.Linear
    student: Classifier | None

    def grow(self, classes: range) -> None:
        width = self.backbone.width
        if len(self.tasks) == 1:
            self.base = self.student = None
            self.network, self.head = self.backbone.copy(), fresh_linear(width, len(classes))
            return
        self.base = self.student or Classifier(self.network, self.head)
        self.network = copy.deepcopy(self.base.network)
        self.head = widened(self.base.head, 2 * width, classes.stop)
        # A student only serves as the next task's base, so the last task needs none.
        self.student = None
        if classes.stop < self.total_classes:
            self.student = Classifier(copy.deepcopy(self.base.network), widened(self.base.head, width, classes.stop))

    def learn(self, task: Task) -> None:
        if self.base is None:
            self.train_first(task)
        else:
            self.train_teacher(task, self.base)
            if self.student is not None:
                self.train_student(task, self.base, self.student)
        if self.settings.exemplars:
            task.keep(herd(self._features(task.images), task.images.labels, self.settings.exemplars))

    def train_first(self, task: Task) -> None:
        s = self.settings
        model = Classifier(self.network, self.head)

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            return {"cls": F.cross_entropy(model(pixels), labels)}

        groups, batches = self._groups(self.network, [self.head], s.weight_decay), task.images.batches(s.batch_size)
        train(task, "backbone", groups=groups, batches=batches, loss=loss, epochs=s.first_epochs)

    def train_teacher(self, task: Task, base: Classifier) -> None:
        s = self.settings
        auxiliary = fresh_linear(self.backbone.width, self.seen_classes).to(self.backbone.device)
        weights = self._class_weights(s.teacher_beta)

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            with torch.no_grad():
                old = base.network(pixels)
                base_logits = base.head(old)
            new = self.network(pixels)
            return teacher_loss(self.head(torch.cat([old, new], 1)), auxiliary(new), base_logits, labels, weights)

        groups = self._groups(self.network, [self.head, auxiliary], s.weight_decay)
        batches = task.with_exemplars().batches(s.batch_size)
        train(task, "teacher", groups=groups, batches=batches, loss=loss, epochs=s.epochs)

    def train_student(self, task: Task, base: Classifier, student: Classifier) -> None:
        s = self.settings
        weights = self._class_weights(s.student_beta)

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            with torch.no_grad():
                teacher_logits = self.head(torch.cat([base.network(pixels), self.network(pixels)], 1))
            return {"distillation": distillation_loss(student(pixels), teacher_logits, weights)}

        batches = task.with_exemplars().batches(s.batch_size, stream="student")
        groups = self._groups(student.network, [student.head], weight_decay=0.0)
        train(task, "student", groups=groups, batches=batches, loss=loss, epochs=s.student_epochs)

    def score(self, images: Images) -> Tensor:
        return self.head(self._features(images))

    def _groups(self, network: TunedViT, heads: list[nn.Module], weight_decay: float) -> list[Group]:
        lr, scale = self.settings.lr, self.settings.backbone_lr_scale
        return [Group(network, lr * scale, weight_decay), Group(nn.ModuleList(heads), lr, weight_decay)]

    def _features(self, images: Images) -> Tensor:
        networks = [self.network] if self.base is None else [self.base.network, self.network]
        return torch.cat([images.features(network) for network in networks], 1)

    def _class_weights(self, beta: float) -> Tensor:
        new = self.tasks[-1]
        return class_weights(beta, new.start, len(new), self.settings.exemplars).to(self.backbone.device)

    @classmethod
    def exemplars_per_class(cls, settings: FOSTERSettings) -> int:
        return settings.exemplars
