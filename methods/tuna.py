"""TUNA (Wang, Zhou and Ye, ICCV 2025): an adapter for each task, chosen by entropy and paired with a second one."""

import copy
import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Annotated, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Adapter,
    AdapterSettings,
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
    cosine_schedule,
    elsewhere,
    margin_loss,
    merged,
    retrain_head,
    scales_by_age,
    train,
)


class AlignedSettings(AdapterSettings, frozen=True):
    """Holds the settings that TUNA shares with CaRE, which also takes its alignment and its choice by entropy."""

    batch_size: PositiveCount = 16
    bottleneck: PositiveCount = 16
    scale: Positive = 20.0
    margin: NonNegative = 0.0
    covariance: Literal["full", "diagonal"] = "full"
    head_epochs: Count = 30
    head_lr: Positive = 0.005
    head_period: PositiveCount = 5
    mean_scaling: Annotated[Literal["unscaled", "released", "ssiat"], elsewhere("unscaled")] = "unscaled"


class TUNASettings(AlignedSettings, frozen=True):
    epochs: Count = 15
    orth_weight: NonNegative = 0.0

    # Where the released code (these defaults) and the paper differ.
    second_adapter: Literal["newest", "universal"] = "newest"
    fresh_adapters: bool = False
    freeze_stored: bool = False
    orth_form: Literal["mean_rows", "entries"] = "mean_rows"

    @property
    def stored_adapters_move(self) -> bool:
        return self.orth_weight > 0 and not self.freeze_stored


def orth_loss(up: Tensor, stored: Sequence[Tensor], form: str) -> Tensor:
    """Return the overlap of an up-projection with the stored ones, summed over those and averaged over the blocks."""
    if form == "entries":
        return torch.stack([(up @ old.mT).abs().sum() for old in stored]).sum() / len(up)
    mean_rows = F.normalize(torch.stack([up, *stored]), dim=-1).mean(-2)
    return (mean_rows[0] * mean_rows[1:]).sum(-1).abs().sum() / len(up)


def farthest_with_the_mean(stack: Tensor) -> Tensor:
    """Merge as the universal adapter does: take the largest value where the mean is positive, else the smallest."""
    return torch.where(stack.mean(0) > 0, stack.amax(0), stack.amin(0))


def align_head(
    task: Task,
    head: CosineHead,
    gaussians: ClassGaussians,
    task_of_class: Tensor,
    settings: AlignedSettings,
    stream: str = "replay",
) -> None:
    """The rate falls to 0 in `head_period` epochs and then rises again, however many epochs there are."""
    retrain_head(
        task,
        Group(head, settings.head_lr, settings.weight_decay),
        lambda features: settings.scale * head(features),
        gaussians,
        epochs=settings.head_epochs,
        samples_per_class=5 * settings.batch_size,
        mean_scales=mean_scales(task, task_of_class, settings),
        schedule=lambda epoch, epochs: cosine_schedule(epoch, settings.head_period),
        stream=stream,
    )


def mean_scales(task: Task, task_of_class: Tensor, settings: AlignedSettings) -> Tensor | None:
    if settings.mean_scaling == "unscaled":
        return None
    if settings.mean_scaling == "ssiat":
        return scales_by_age(task_of_class)
    # SSIAT's rule with a sign slipped, so the newest classes shrink most. Tasks of one size keep it above 0.8.
    labels = torch.arange(len(task_of_class), device=task_of_class.device)
    scales = 0.9 + 0.1 * (1 - (labels / len(task.classes)).ceil()) / (task.index + 1)
    if scales[-1] < 0.8:
        task.note("mean_scaling=released assumes tasks of one size, and shrinks new class means too far on this split")
    return scales


def entropy(probabilities: Tensor) -> Tensor:
    return -(probabilities * (probabilities + 1e-10).log()).sum(-1)


def surest(candidates: Iterable[Tensor]) -> Tensor:
    """Choose for each image the row of probabilities with the lowest entropy. A tie goes to the earlier candidate."""
    return reduce(lambda best, new: torch.where((entropy(new) < entropy(best))[:, None], new, best), candidates)


class TUNA(Method):
    title = "TUNA"
    version = 1
    family = "Adapters"
    Settings = TUNASettings
    settings: TUNASettings

    def __init__(self, settings: TUNASettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.adapters = nn.ModuleList()
        self.head = CosineHead(backbone.width)
        self.gaussians = ClassGaussians(backbone.width, jitter=1e-4, diagonal=settings.covariance == "diagonal")

    def grow(self, classes: range) -> None:
        s = self.settings
        goes_on = self.adapters and not s.fresh_adapters
        self.adapters.append(
            copy.deepcopy(self.adapters[-1]) if goes_on else Adapter(self.backbone, s.bottleneck, s.dropout)
        )
        self.head.add_classes(len(classes))

    def learn(self, task: Task) -> None:
        self.train_adapter(task)
        self.gaussians.add_classes(task.images.features(self._adapters()[-1]), task.images.labels, task.classes)
        if task.index > 0:
            align_head(task, self.head, self.gaussians, self.task_of_class(), self.settings)

    def train_adapter(self, task: Task) -> None:
        s, first = self.settings, task.classes.start
        *earlier, adapter = self._adapters()
        stored = [old.up_weight if s.stored_adapters_move else old.up_weight.detach() for old in earlier]
        orth_weight = s.orth_weight * math.exp(-(task.index + 1))

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            similarities = self.head(self.backbone(pixels, adapter))[:, first:]
            terms = {"cls": (1.0, margin_loss(similarities, labels - first, s.scale, s.margin))}
            if stored and s.orth_weight:
                terms["orth"] = (orth_weight, orth_loss(adapter.up_weight, stored, s.orth_form))
            return terms

        groups = [Group(adapter, s.lr, s.weight_decay), Group(self.head, s.lr, s.weight_decay)]
        if stored and s.stored_adapters_move:
            groups.append(Group(stored, s.lr, s.weight_decay, train_mode=False))
        train(task, "adapter", groups=groups, batches=task.images.batches(s.batch_size), loss=loss, epochs=s.epochs)

    def score(self, images: Images) -> Tensor:
        adapters = self._adapters()
        if len(adapters) == 1:
            return self.head(images.features(adapters[0]))

        def probabilities(adapter: Adapter) -> Tensor:
            return (self.settings.scale * self.head(images.features(adapter))).softmax(1)

        second = self.universal_adapter() if self.settings.second_adapter == "universal" else adapters[-1]
        return surest(map(probabilities, adapters)) + probabilities(second)

    def universal_adapter(self) -> Adapter:
        return merged(self._adapters(), farthest_with_the_mean)

    def _adapters(self) -> list[Adapter]:
        return [adapter for adapter in self.adapters if isinstance(adapter, Adapter)]
