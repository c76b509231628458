"""DUCT (Zhou et al., CVPR 2025): a sum of fine-tuned backbones, and old domains' classifiers moved by transport."""

import torch
from torch import Tensor
from torch.nn import functional as F

from methods import (
    Backbone,
    Count,
    Fraction,
    Group,
    Images,
    Method,
    NonNegative,
    Positive,
    PositiveCount,
    ScaledCosineHead,
    Settings,
    Task,
    Terms,
    TunedViT,
    class_means,
    train,
)

SINKHORN_ROUNDS = 1000


class DUCTSettings(Settings, frozen=True):
    epochs: Count = 15
    head_epochs: Count = 5
    batch_size: PositiveCount = 128
    lr: Positive = 0.1
    backbone_lr_scale: Positive = 0.01
    weight_decay: NonNegative = 5e-4
    merge_weight: NonNegative = 0.25
    transport_weight: Fraction = 0.25
    transport_entropy: Positive = 0.1
    slow_epochs: Count = 0


def sinkhorn(cost: Tensor, entropy: float) -> Tensor:
    """Return the transport plan between uniform marginals.

    As in the authors' solver, which is not in the log domain, it is zero once the costs exceed 745 · `entropy`.
    """
    kernel = torch.exp(-cost / entropy)
    row_sums, column_sums = (cost.new_full([count], 1 / count) for count in cost.shape)
    u, v = row_sums, column_sums
    for number in range(SINKHORN_ROUNDS):
        next_v = column_sums / (kernel.T @ u)
        next_u = row_sums / (kernel @ next_v)
        if not (next_u.isfinite().all() and next_v.isfinite().all()):
            break
        u, v = next_u, next_v
        if number % 10 == 0 and (u @ kernel * v - column_sums).norm() < 1e-9:
            break
    return u[:, None] * kernel * v


class DUCT(Method):
    """Each domain has its own block of labels, and so of rows in the head."""

    title = "DUCT"
    version = 1
    family = "Whole backbone"
    Settings = DUCTSettings
    settings: DUCTSettings
    means: Tensor
    """Each row is the mean feature of one label, under the pre-trained backbone."""

    def __init__(self, settings: DUCTSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.merged = backbone.copy().requires_grad_(False)
        self.head = ScaledCosineHead(backbone.width, 0)
        self.register_buffer("means", torch.empty(0, backbone.width))

    def grow(self, classes: range) -> None:
        """Add the new domain's rows to the head, whose scale starts at 1 again."""
        old_rows, self.head = self.head.weight.data, ScaledCosineHead(self.backbone.width, classes.stop)
        self.head.weight.data[: classes.start] = old_rows.to(self.head.weight.device)

    def learn(self, task: Task) -> None:
        self.means = torch.cat([self.means, class_means(task.images.features(), task.images.labels, task.classes)])
        self.merge(self.tune(task))
        self._train(task, "head", self.merged, [], self.settings.head_epochs)
        self.transport(task)

    def score(self, images: Images) -> Tensor:
        return self.head(images.features(self.merged))

    def tune(self, task: Task) -> TunedViT:
        """Tune a copy of the pre-trained weights on this domain."""
        s, network = self.settings, self.backbone.copy()
        self._train(task, "backbone", network, [Group(network, s.lr * s.backbone_lr_scale, s.weight_decay)], s.epochs)
        return network

    @torch.no_grad()
    def merge(self, tuned: TunedViT) -> None:
        """Add a share of the domain's change to the merged backbone. This is representation consolidation."""
        tensors = zip(self.merged.parameters(), tuned.parameters(), self.backbone.vit.parameters(), strict=True)
        for merged, after, before in tensors:
            merged.add_(after - before, alpha=self.settings.merge_weight)

    @torch.no_grad()
    def transport(self, task: Task) -> None:
        """Move each old block towards the new rows, as the plan matches their classes (classifier consolidation)."""
        rows, masses = self.head.weight, []
        for old in self.tasks[:-1]:
            plan = sinkhorn(self.costs(old), self.settings.transport_entropy)
            moved = plan.T.to(rows) @ rows[task.classes.start :]
            rows[old.start : old.stop].lerp_(moved, self.settings.transport_weight)
            masses.append(plan.sum().item())
        if masses:
            task.report("transported_mass", sum(masses) / len(masses))

    def costs(self, old: range) -> Tensor:
        """Return the distances between class means, as [newest domain's classes, old domain's classes]."""
        means = self.means.cpu().double()
        return torch.cdist(means[self.tasks[-1].start :], means[old.start : old.stop])

    def _train(self, task: Task, phase: str, network: TunedViT, groups: list[Group], epochs: int) -> None:
        """Train on the new block's logits. Old blocks get no gradient, but weight decay shrinks them, as released."""
        s, first = self.settings, task.classes.start

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            return {"cls": F.cross_entropy(self.head(network(pixels))[:, first:], labels - first)}

        train(
            task,
            phase,
            groups=[Group(self.head, s.lr, s.weight_decay), *groups],
            batches=task.images.batches(s.batch_size),
            loss=loss,
            epochs=epochs,
            schedule=lambda epoch, epochs: 1 / 3 if epoch < s.slow_epochs else 1,
        )
