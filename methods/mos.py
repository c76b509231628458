"""MOS (Sun et al., AAAI 2025): adapters pulled towards their average, a retrained head, and iterated adapter choice."""

import copy
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Adapter,
    AdapterSettings,
    Attachment,
    Backbone,
    ClassGaussians,
    Count,
    Fraction,
    Group,
    Hooks,
    Images,
    Method,
    NonNegative,
    Positive,
    PositiveCount,
    Task,
    Terms,
    class_means,
    cosines,
    merged,
    retrain_head,
    train,
)


class MOSSettings(AdapterSettings, frozen=True):
    epochs: Count = 10
    batch_size: PositiveCount = 16
    lr: Positive = 0.05
    weight_decay: NonNegative = 5e-3
    bottleneck: PositiveCount = 16
    pull_rate: Fraction = 0.1
    pulls: Literal["per_block", "per_step"] = "per_block"
    separation_weight: NonNegative = 0.1
    covariance: Literal["full", "diagonal"] = "full"
    head_epochs: Count = 30
    head_lr: Positive = 0.005
    prototype_dropout: bool = True
    rounds: PositiveCount = 4
    ensemble: bool = True


class Pulled(Attachment):
    """Shows a pass the working adapter, which the released code pulls towards `target` before each block."""

    def __init__(self, adapter: Adapter, target: Adapter, settings: MOSSettings) -> None:
        super().__init__()
        self.adapter, self.target = adapter, target
        self.keep = 1 - settings.pull_rate
        depth = len(adapter.down_weight)
        self.pulls_per_pass = depth if settings.pulls == "per_block" else 0
        pulls_seen = torch.arange(1, depth + 1).clamp(max=self.pulls_per_pass)
        self.moved = (1 - self.keep ** pulls_seen.double()).to(adapter.down_weight)

    def hooks(self) -> list[Hooks]:
        # The pulls happen outside autograd, so gradients pass straight through them.
        pulled = [
            own + (self.moved.view(-1, *[1] * (own.ndim - 1)) * (target - own)).detach()
            for own, target in zip(self.adapter.parameters(), self.target.parameters(), strict=True)
        ]
        return self.adapter.hooks_with(*pulled)

    @torch.no_grad()
    def pull(self, times: int = 1) -> None:
        for own, target in zip(self.adapter.parameters(), self.target.parameters(), strict=True):
            own.lerp_(target, 1 - self.keep**times)

    def finish_pass(self) -> None:
        """Apply a pass's pulls to the working adapter, since they persist in the released code."""
        self.pull(self.pulls_per_pass)


class Choice(NamedTuple):
    prototype_scores: Tensor
    logits: Tensor
    path: Tensor
    """Each row lists the adapters that were tried for one image, padded with -1."""


def separation_loss(old_means: Tensor, features: Tensor) -> Tensor:
    rows = torch.cat([old_means, features])
    return F.cross_entropy(rows @ rows.T / 0.8, torch.arange(len(rows), device=rows.device))


class MOS(Method):
    title = "MOS"
    version = 1
    family = "Adapters"
    needs = ("total_classes",)
    Settings = MOSSettings
    settings: MOSSettings
    prototypes: Tensor

    def __init__(self, settings: MOSSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.adapter = Adapter(backbone, settings.bottleneck, settings.dropout)
        self.stored = nn.ModuleList()
        self.head = nn.Linear(backbone.width, total_classes)
        nn.init.normal_(self.head.weight, std=0.02)
        nn.init.zeros_(self.head.bias)
        self.gaussians = ClassGaussians(backbone.width, jitter=1e-4, diagonal=settings.covariance == "diagonal")
        self.register_buffer("prototypes", torch.empty(0, backbone.width))

    def grow(self, classes: range) -> None:
        self.stored.append(copy.deepcopy(self.adapter).requires_grad_(False))

    def learn(self, task: Task) -> None:
        self.train_adapter(task)
        self.measure_classes(task)
        if task.index > 0:
            self.align_head(task)
        self.measure_prototypes(task)

    def train_adapter(self, task: Task) -> None:
        s = self.settings
        pulled = self._pulled(task)
        old_means = self.gaussians.means.float()
        first, last = task.classes.start, task.classes.stop

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            features = self.backbone(pixels, pulled or self.adapter)
            terms = {"cls": (1.0, F.cross_entropy(self.head(features)[:, first:last], labels - first))}
            if s.separation_weight:
                terms["separation"] = (s.separation_weight, separation_loss(old_means, features))
            return terms

        train(
            task,
            "adapter",
            groups=[Group(self.adapter, s.lr, s.weight_decay), Group(self.head, 0.1 * s.lr, s.weight_decay)],
            batches=task.images.batches(s.batch_size),
            loss=loss,
            epochs=s.epochs,
            before_update=pulled.finish_pass if pulled else lambda: None,
            after_update=pulled.pull if pulled else lambda: None,
        )
        self.stored[-1].load_state_dict(self.adapter.state_dict())

    def measure_classes(self, task: Task) -> None:
        """Measure the Gaussians class by class in batches, as released, since each batch pulls the adapter further."""
        pulled, labels = self._pulled(task), task.images.labels
        if pulled is None or not pulled.pulls_per_pass:
            features = task.images.features(self.adapter)
        else:
            features = self.prototypes.new_empty(len(labels), self.backbone.width)
            for label in task.classes:
                for rows in (labels == label).nonzero()[:, 0].split(3 * self.settings.batch_size):
                    features[rows] = task.images.subset(rows).features(pulled)
                    pulled.finish_pass()
        self.gaussians.add_classes(features, labels, task.classes)

    def align_head(self, task: Task) -> None:
        s = self.settings
        head = Group(self.head, s.head_lr, s.weight_decay)
        retrain_head(task, head, self._logits, self.gaussians, epochs=s.head_epochs, samples_per_class=5 * s.batch_size)

    @torch.no_grad()
    def measure_prototypes(self, task: Task) -> None:
        first = self._stored(0)
        if task.index > 0 and self.settings.prototype_dropout:
            noisy = copy.deepcopy(first).train()
            features = torch.cat([self.backbone(pixels, noisy) for pixels in task.images.pixels(64)])
        else:
            features = task.images.features(first)
        self.prototypes = torch.cat([self.prototypes, class_means(features, task.images.labels, task.classes)])

    def score(self, images: Images) -> Tensor:
        choice = self.choose_adapters(images)
        if not self.settings.ensemble:
            return choice.logits
        return choice.logits.softmax(1) + (len(self.tasks) * choice.prototype_scores).softmax(1)

    def choose_adapters(self, images: Images) -> Choice:
        """Score each image under its predicted task's adapter, until the prediction stays in that task."""
        task_of = self.task_of_class()
        prototype_scores = cosines(images.features(self._stored(0)), self.prototypes)
        logits = torch.empty_like(prototype_scores)
        path = task_of.new_full((len(images), self.settings.rounds), -1)
        wanted = task_of[prototype_scores.argmax(1)]
        unsettled = torch.ones_like(wanted, dtype=torch.bool)
        for tried in path.T:
            tried[unsettled] = wanted[unsettled]
            for index in wanted[unsettled].unique().tolist():
                rows = tried == index
                logits[rows] = self._logits(images.subset(rows).features(self._stored(index)))
            wanted = task_of[logits.argmax(1)]
            unsettled &= wanted != tried
        return Choice(prototype_scores, logits, path)

    def _logits(self, features: Tensor) -> Tensor:
        return self.head(features)[:, : self.seen_classes]

    def _stored(self, index: int) -> Adapter:
        adapter = self.stored[index]
        assert isinstance(adapter, Adapter)
        return adapter

    def _pulled(self, task: Task) -> Pulled | None:
        if task.index == 0 or not self.settings.pull_rate:
            return None
        mean = merged(self._stored(index) for index in range(task.index))
        return Pulled(self.adapter, mean, self.settings).eval()
