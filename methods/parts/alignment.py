"""What TUNA and CaRE share: a cosine head aligned on class Gaussians, and choosing among passes by entropy."""

from collections.abc import Iterable
from functools import reduce
from typing import Literal

import torch
from torch import Tensor

from methods.core.interface import Task
from methods.core.optimisers import Group
from methods.core.schedules import cosine_schedule
from methods.core.settings import Count, NonNegative, Positive, PositiveCount
from methods.parts.adapters import AdapterSettings
from methods.parts.gaussians import ClassGaussians, retrain_head, scales_by_age
from methods.parts.heads import CosineHead


class AlignedSettings(AdapterSettings, frozen=True):
    batch_size: PositiveCount = 16
    bottleneck: PositiveCount = 16
    scale: Positive = 20.0
    margin: NonNegative = 0.0
    covariance: Literal["full", "diagonal"] = "full"
    head_epochs: Count = 30
    head_lr: Positive = 0.005
    head_period: PositiveCount = 5
    mean_scaling: Literal["unscaled", "released", "ssiat"] = "unscaled"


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
    """For each image, the row of probabilities with the lowest entropy. A tie goes to the earlier candidate."""
    return reduce(lambda best, new: torch.where((entropy(new) < entropy(best))[:, None], new, best), candidates)
