"""Training an adapter on one task through a head that is then thrown away."""

from torch import Tensor
from torch.nn import functional as F

from methods.core.interface import Task
from methods.core.settings import Count, Fraction, NonNegative, Positive, PositiveCount, Settings
from methods.core.training import Group, Terms, train
from methods.parts.heads import ScaledCosineHead
from methods.vit.adapter import Adapter
from methods.vit.backbone import Backbone


class AdapterSettings(Settings, frozen=True):
    """What every adapter-tuning method sets."""

    epochs: Count = 20
    batch_size: PositiveCount = 48
    lr: Positive = 0.01
    weight_decay: NonNegative = 5e-4
    bottleneck: PositiveCount = 64
    dropout: Fraction = 0.1


def tune_adapter(
    task: Task, backbone: Backbone, adapter: Adapter, head: ScaledCosineHead, settings: AdapterSettings
) -> None:
    def loss(pixels: Tensor, labels: Tensor, epoch: int) -> Terms:
        return {"cls": F.cross_entropy(head(backbone(pixels, adapter)), labels - task.classes.start)}

    groups = [Group(module, settings.lr, settings.weight_decay) for module in (adapter, head.to(backbone.device))]
    batches = task.images.batches(settings.batch_size)
    train(task, "adapter", groups=groups, batches=batches, loss=loss, epochs=settings.epochs)
