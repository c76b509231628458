"""RAPF (Huang et al., ECCV 2024): a linear map on frozen CLIP features, Gaussian replay, and a fusion of weights."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Backbone,
    Count,
    Group,
    Images,
    Method,
    NonNegative,
    Positive,
    PositiveCount,
    Settings,
    Task,
    Terms,
    adam,
    cosines,
    covariance,
    elsewhere,
    step_schedule,
    train,
)

_JITTER = 1e-4


class RAPFSettings(Settings, frozen=True):
    epochs: Count = 15
    batch_size: PositiveCount = 32
    lr: Positive = 1e-3
    milestones: tuple[Count, ...] = (4, 10)
    replay_classes: PositiveCount = 10
    replay_samples: PositiveCount = 10
    close_distance: NonNegative = 0.65
    margin: NonNegative = 0.1
    kept_share: NonNegative = 0.8
    shrinkage: bool = True
    identity_start: Annotated[bool, elsewhere(True)] = False


class RAPF(Method):
    title = "RAPF"
    version = 1
    family = "Vision-language"
    reads_text = True
    published_templates = ("a good photo of a {}.",)
    Settings = RAPFSettings
    settings: RAPFSettings
    embeddings: Tensor
    means: Tensor
    factors: Tensor

    def __init__(self, settings: RAPFSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        width = backbone.text.shared_width
        self.adapter = nn.Linear(width, width, bias=False)
        if settings.identity_start:
            nn.init.eye_(self.adapter.weight)
        self.register_buffer("embeddings", torch.empty(0, width))
        self.register_buffer("means", torch.empty(0, width))
        self.register_buffer("factors", torch.empty(0, width, width))

    def learn(self, task: Task) -> None:
        text, labels = self.backbone.text, task.images.labels
        features, before = text.project(task.images.features()), self.adapter.weight.detach().clone()
        self.embeddings = torch.cat([self.embeddings, text.class_embeddings(task.names, self.templates)])
        self.train_adapter(task, features)
        self.add_gaussians([features[labels == label] for label in task.classes])
        if task.index > 0:
            self.fuse(before)

    def close_pairs(self, classes: range) -> Tensor:
        """Return the pairs of an old class and a new one whose names lie near each other, as [pairs, 2]."""
        distances = (self.embeddings[: classes.start, None] - self.embeddings[classes.start :]).norm(dim=2)
        pairs = (distances < self.settings.close_distance).nonzero()
        pairs[:, 1] += classes.start
        return pairs

    def train_adapter(self, task: Task, features: Tensor) -> None:
        s, pairs = self.settings, self.close_pairs(task.classes)
        task.report("close_pairs", len(pairs))
        towards_new = self.embeddings[pairs[:, 1]] - self.embeddings[pairs[:, 0]]

        def loss(rows: Tensor, labels: Tensor) -> Terms:
            terms = {"cls": F.cross_entropy(self.logits(rows[: len(labels)]), labels)}
            if len(pairs):
                adapted = F.normalize(self.adapter(rows[len(labels) :]), dim=1).unflatten(0, (len(pairs), -1))
                terms["hinge"] = F.relu(adapted @ towards_new[:, :, None] + s.margin).mean()
            return terms

        shuffle, replay = task.generator("order"), task.generator("replay", features.device)
        train(
            task,
            "adapter",
            groups=[Group(self.adapter, s.lr)],
            batches=_WithReplay(self, features, task.images.labels, pairs[:, 0].tolist(), shuffle, replay),
            loss=loss,
            epochs=s.epochs,
            schedule=step_schedule(s.milestones),
            optimizer=adam,
        )

    def add_gaussians(self, classes: list[Tensor]) -> None:
        """Add Gaussians of the features before the adapter, which never go stale. Each keeps a Cholesky factor."""
        self.means = torch.cat([self.means, torch.stack([rows.mean(0) for rows in classes])])
        self.factors = torch.cat([self.factors, torch.stack([self._factor(rows.double()) for rows in classes])])

    def _factor(self, rows: Tensor) -> Tensor:
        identity = torch.eye(rows.shape[1], dtype=rows.dtype, device=rows.device)
        spread = covariance(rows) + _JITTER * identity
        if self.settings.shrinkage:
            others = spread * (1 - identity)
            mean_other = others.sum() / others.count_nonzero().clamp(min=1)
            spread = spread + spread.diagonal().mean() * identity + mean_other * (1 - identity)
        return torch.linalg.cholesky(spread).float()

    def sample(self, classes: list[int], count: int, generator: torch.Generator) -> list[Tensor]:
        """Draw `count` features for each entry of `classes`."""
        noise = torch.randn(len(classes), count, self.means.shape[1], generator=generator, device=self.means.device)
        return [F.linear(rows, self.factors[c], self.means[c]) for c, rows in zip(classes, noise, strict=True)]

    @torch.no_grad()
    def fuse(self, before: Tensor) -> None:
        """Keep large changes whole and a share of the small ones, measured in the old weights' singular directions."""
        basis = torch.linalg.svd(before).U
        change = basis.T @ (self.adapter.weight - before)
        sizes = change.abs() / change.abs().max().clamp(min=torch.finfo(change.dtype).tiny)
        self.adapter.weight.copy_(before + basis @ ((sizes + self.settings.kept_share).clamp(max=1) * change))

    def logits(self, features: Tensor) -> Tensor:
        return self.backbone.text.logit_scale * cosines(self.adapter(features), self.embeddings)

    def score(self, images: Images) -> Tensor:
        return self.logits(self.backbone.text.project(images.features()))


@dataclass(frozen=True)
class _WithReplay:
    """A batch holds real rows and replayed ones, with labels, and then samples of each close pair's old class."""

    method: RAPF
    features: Tensor
    labels: Tensor
    close_old_classes: list[int]
    shuffle: torch.Generator
    replay: torch.Generator

    def __len__(self) -> int:
        return math.ceil(len(self.labels) / self.method.settings.batch_size)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        s, old, device = self.method.settings, len(self.method.means), self.labels.device
        order = torch.randperm(old, generator=self.replay, device=device).tolist()
        batches = torch.randperm(len(self.labels), generator=self.shuffle).to(device).split(s.batch_size)
        for step, rows in enumerate(batches):
            classes = [order[(step * s.replay_classes + n) % old] for n in range(s.replay_classes) if old]
            replayed = self.method.sample(classes, s.replay_samples, self.replay)
            close = self.method.sample(self.close_old_classes, 2 * s.replay_samples, self.replay)
            labels = self.labels.new_tensor(classes).repeat_interleave(s.replay_samples)
            yield torch.cat([self.features[rows], *replayed, *close]), torch.cat([self.labels[rows], labels])
