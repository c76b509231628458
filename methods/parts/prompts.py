"""What the prompt methods share: choosing by key, a linear head for each task, and their training."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods.core.errors import SetupError
from methods.core.interface import Task
from methods.core.optimisers import Group, adam
from methods.core.schedules import Schedule, constant_schedule
from methods.core.settings import Count, NonNegative, Positive, PositiveCount, Settings
from methods.core.step import Terms
from methods.core.training import train
from methods.vit.adapter import QueriedAttachment
from methods.vit.backbone import Backbone

Start = Literal["wide", "small"]
"""The initial values are `wide` in the LAMDA-PILOT toolbox, and `small` in the JAX code of L2P and DualPrompt."""


class PromptSettings(Settings, frozen=True):
    epochs: Count = 5
    batch_size: PositiveCount = 16
    lr: Positive = 0.001
    clip_norm: Positive | None = None


class KeyedSettings(PromptSettings, frozen=True):
    """Holds the settings of prompts that are chosen from a pool by their keys."""

    pool_size: PositiveCount = 10
    key_weight: NonNegative = 0.1
    training_vote: bool = True
    init: Start = "wide"


def initial_prompts(init: Start, *shape: int) -> nn.Parameter:
    low, high = (-1, 1) if init == "wide" else (0, 0.01)
    return nn.Parameter(torch.empty(shape).uniform_(low, high))


def initial_head(init: Start, width: int, classes: int) -> nn.Linear:
    head = nn.Linear(width, classes)
    nn.init.normal_(head.weight, std=0.02 if init == "wide" else 0)
    nn.init.zeros_(head.bias)
    return head


def choose_keys(similarities: Tensor, count: int, vote: bool) -> Tensor:
    """Return each image's nearest keys, or with `vote` the batch's most nominated ones. A tie goes to the lower."""
    nominated = similarities.topk(count).indices
    if not vote:
        return nominated
    votes = torch.zeros_like(similarities).scatter_(1, nominated, 1).sum(0)
    return votes.argsort(descending=True, stable=True)[:count].expand_as(nominated)


def key_loss(similarities: Tensor, chosen: Tensor) -> Tensor:
    """Return the loss that pulls the chosen keys towards the queries."""
    return -similarities.gather(1, chosen).sum(1).mean()


def pick(pool: Tensor, chosen: Tensor) -> Tensor:
    """Return `pool[chosen]`, with a gradient that is summed in the same order in every run."""
    return F.embedding(chosen, pool.flatten(1)).unflatten(-1, pool.shape[1:])


def require_blocks(backbone: Backbone, blocks: int, settings: str) -> None:
    if blocks > backbone.depth:
        raise SetupError(f"the prompts need {blocks} blocks, and this backbone has {backbone.depth}; lower {settings}")


class TaskHeads(nn.ModuleList):
    """Holds one head for each task, and joins their logits."""

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([head(features) for head in self], 1)


def tune_prompts(
    task: Task,
    backbone: Backbone,
    prompts: QueriedAttachment,
    head: nn.Module,
    settings: PromptSettings,
    penalties: Callable[[Tensor], Terms],
    *,
    schedule: Schedule = constant_schedule,
    drop_last: bool = False,
) -> None:
    """Train with Adam on the cross-entropy of `head`, which has only this task's classes, plus `penalties(query)`."""

    def loss(pixels: Tensor, labels: Tensor) -> Terms:
        stem = backbone.stem(pixels)
        query = backbone(stem)
        logits = head(backbone(stem, prompts, query))
        return {"cls": F.cross_entropy(logits, labels - task.classes.start), **penalties(query)}

    train(
        task,
        "prompts",
        groups=[Group(prompts, settings.lr), Group(head, settings.lr)],
        batches=task.images.batches(settings.batch_size, drop_last=drop_last),
        loss=loss,
        epochs=settings.epochs,
        schedule=schedule,
        optimizer=adam,
        clip_norm=settings.clip_norm,
    )
