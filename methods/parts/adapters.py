"""What the adapter methods share: their settings, tuning through a throwaway head, and merging adapters."""

import copy
from collections.abc import Callable, Iterable
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods.core.interface import Task
from methods.core.optimisers import Group
from methods.core.settings import Count, Fraction, NonNegative, Positive, PositiveCount, Settings
from methods.core.step import Terms
from methods.core.training import train
from methods.parts.heads import ScaledCosineHead
from methods.vit.adapter import Adapter
from methods.vit.backbone import Backbone

ModuleT = TypeVar("ModuleT", bound=nn.Module)


class AdapterSettings(Settings, frozen=True):
    """Holds the settings that every adapter-tuning method has."""

    epochs: Count = 20
    batch_size: PositiveCount = 48
    lr: Positive = 0.01
    weight_decay: NonNegative = 5e-4
    bottleneck: PositiveCount = 64
    dropout: Fraction = 0.1


def tune_adapter(
    task: Task, backbone: Backbone, adapter: Adapter, head: ScaledCosineHead, settings: AdapterSettings
) -> None:
    def loss(pixels: Tensor, labels: Tensor) -> Terms:
        return {"cls": F.cross_entropy(head(backbone(pixels, adapter)), labels - task.classes.start)}

    groups = [Group(module, settings.lr, settings.weight_decay) for module in (adapter, head.to(backbone.device))]
    batches = task.images.batches(settings.batch_size)
    train(task, "adapter", groups=groups, batches=batches, loss=loss, epochs=settings.epochs)


def merged(adapters: Iterable[ModuleT], combine: Callable[[Tensor], Tensor] = lambda stack: stack.mean(0)) -> ModuleT:
    """Return a new adapter, each of whose tensors `combine` makes from the stack of the given adapters' tensors."""
    first, *others = adapters
    states = [adapter.state_dict() for adapter in (first, *others)]
    result = copy.deepcopy(first)
    result.load_state_dict({name: combine(torch.stack([state[name] for state in states])) for name in states[0]})
    return result
