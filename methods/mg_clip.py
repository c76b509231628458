"""MG-CLIP (Huang et al., ICCV 2025): brief LoRA tuning of both towers, and a cosine head on the image side."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Backbone,
    Batches,
    Count,
    Group,
    Images,
    LoRA,
    Method,
    NonNegative,
    Positive,
    PositiveCount,
    Settings,
    Task,
    Terms,
    adam,
    class_means,
    cosine_schedule,
    cosines,
    train,
)

Batch = tuple[Tensor, Tensor]


class MGCLIPSettings(Settings, frozen=True):
    epochs: Count = 10
    choose_epochs: bool = True
    drift_limit: Positive = 0.1
    batch_size: PositiveCount = 64
    lr: Positive = 1e-3
    rank: PositiveCount = 8
    head_epochs: Count = 3
    head_batch_size: PositiveCount = 32
    head_lr: Positive = 5e-4
    head_weight: NonNegative = 4.0


class KeyValueLoRA(LoRA):
    """This LoRA's change is divided by the rank, and its `down` starts as Xavier's rule has it."""

    @torch.no_grad()
    def reset(self) -> None:
        bound = math.sqrt(6 / sum(self.down.shape[-2:]))
        self.down.copy_(torch.empty(self.down.shape).uniform_(-bound, bound))
        self.up.zero_()

    def change(self) -> Tensor:
        return self.up @ self.down / self.down.shape[-2]


class MGCLIP(Method):
    title = "MG-CLIP"
    version = 1
    family = "Vision-language"
    reads_text = True
    published_templates = ("a good photo of a {}.",)
    Settings = MGCLIPSettings
    settings: MGCLIPSettings
    epochs: Tensor
    embeddings: Tensor
    head: Tensor

    def __init__(self, settings: MGCLIPSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.vision_lora = KeyValueLoRA(backbone, settings.rank, ("key", "value"))
        self.text_lora = KeyValueLoRA(backbone.text, settings.rank, ("key", "value"))
        self.register_buffer("epochs", torch.tensor(settings.epochs))
        self.register_buffer("embeddings", torch.empty(0, backbone.text.shared_width))
        self.register_buffer("head", torch.empty(0, backbone.text.shared_width))

    def learn(self, task: Task) -> None:
        if task.index == 0 and self.settings.choose_epochs:
            self.epochs.fill_(self.choose_epochs(task))
        task.report("epochs", int(self.epochs))
        self.train_loras(task, "lora", self._image_batches(task, "order/lora"), int(self.epochs))
        self.add_head_rows(task)
        with torch.no_grad():
            self.embeddings = self.backbone.text.class_embeddings(self.class_names, self.templates, self.text_lora)

    def choose_epochs(self, task: Task) -> int:
        """Count the epochs before the gap between images and text moves too far, in a trial that is then undone."""
        s, initial = self.settings, copy.deepcopy(self.state_dict())
        if len(task.classes) == 1:
            task.note("the first task has one class, so MG-CLIP cannot measure the modality gap, and trains one epoch")
            return min(1, s.epochs)
        batches, start = self._image_batches(task, "order/trial"), self.negative_mean(task)
        within: list[bool] = []

        def epoch() -> Iterator[Batch]:
            if all(within):  # an empty epoch ends the trial
                yield from batches
                within.append(abs(self.negative_mean(task) - start) <= s.drift_limit * abs(start))

        self.train_loras(task, "trial", _Epochs(len(batches), epoch), s.epochs)
        self.load_state_dict(initial)
        return min(max(1, sum(within)), s.epochs)

    @torch.no_grad()
    def negative_mean(self, task: Task) -> float:
        """Return the mean logit of the wrong classes."""
        logits = self._task_logits(task, task.images.features(self.vision_lora))
        right = logits.gather(1, task.images.labels[:, None] - task.classes.start)[:, 0]
        wrong = (logits.sum(1) - right) / (len(task.classes) - 1)
        return float(torch.stack([batch.mean() for batch in wrong.split(self.settings.batch_size)]).mean())

    def train_loras(self, task: Task, phase: str, batches: Batches, epochs: int) -> None:
        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            logits = self._task_logits(task, self.backbone(pixels, self.vision_lora))
            return {"cls": F.cross_entropy(logits, labels - task.classes.start)}

        groups = [Group(lora, self.settings.lr) for lora in (self.vision_lora, self.text_lora)]
        train(task, phase, groups=groups, batches=batches, loss=loss, epochs=epochs, schedule=_floored, optimizer=adam)

    def add_head_rows(self, task: Task) -> None:
        s, labels, generator = self.settings, task.images.labels, task.generator("order/head")
        features = F.normalize(self.backbone.text.project(task.images.features(self.vision_lora)), dim=1)
        new_rows = nn.Parameter(class_means(features, labels, task.classes))

        def epoch() -> Iterator[Batch]:
            for rows in torch.randperm(len(labels), generator=generator).to(labels.device).split(s.head_batch_size):
                yield features[rows], labels[rows] - task.classes.start

        train(
            task,
            "head",
            groups=[Group(new_rows, s.head_lr)],
            batches=_Epochs(math.ceil(len(labels) / s.head_batch_size), epoch),
            loss=lambda rows, targets: {"cls": F.cross_entropy(cosines(rows, new_rows), targets)},
            epochs=s.head_epochs,
            schedule=_floored,
            schedule_by="step",
            optimizer=adam,
        )
        self.head = torch.cat([self.head, new_rows.detach()])

    def branches(self, images: Images) -> tuple[Tensor, Tensor]:
        """Return the text side's probabilities, and the head's cosines."""
        features = self.backbone.text.project(images.features(self.vision_lora))
        logits = self.backbone.text.logit_scale * cosines(features, self.embeddings)
        return logits.softmax(1), cosines(features, self.head)

    def score(self, images: Images) -> Tensor:
        # As in the authors' code, the text side goes through softmax twice. With one, it would drown the head.
        by_text, by_head = (branch.softmax(1) for branch in self.branches(images))
        return (by_text + self.settings.head_weight * by_head) / (1 + self.settings.head_weight)

    def _task_logits(self, task: Task, features: Tensor) -> Tensor:
        text = self.backbone.text
        embeddings = text.class_embeddings(task.names, self.templates, self.text_lora)
        return text.logit_scale * cosines(text.project(features), embeddings)

    def _image_batches(self, task: Task, stream: str) -> Batches:
        """Return shuffled batches of the task's images in the test view."""
        size, generator = self.settings.batch_size, task.generator(stream)

        def epoch() -> Iterator[Batch]:
            images = task.images.subset(torch.randperm(len(task.images), generator=generator))
            return zip(images.pixels(size), images.labels.split(size), strict=True)

        return _Epochs(math.ceil(len(task.images) / size), epoch)


@dataclass(frozen=True)
class _Epochs:
    steps: int
    epoch: Callable[[], Iterator[Batch]]

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Batch]:
        return self.epoch()


def _floored(unit: int, units: int) -> float:
    return 0.01 + 0.99 * cosine_schedule(unit, units)
