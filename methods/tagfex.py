"""TagFex (Zheng et al., CVPR 2025), in our adaptation to a ViT: a backbone a task, guided by a self-supervised one."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn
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
    Settings,
    Task,
    Terms,
    TunedViT,
    constant_schedule,
    cosines,
    fresh_linear,
    herd,
    train,
    widened,
)

MERGE_HEADS = 8


class TagFexSettings(Settings, frozen=True):
    first_epochs: Count = 10
    epochs: Count = 10
    batch_size: PositiveCount = 64
    lr: Positive = 1e-3
    backbone_lr_scale: Positive = 1.0
    first_weight_decay: NonNegative = 5e-4
    weight_decay: NonNegative = 2e-4
    exemplars: Count = 20
    strong_augmentation: bool = True
    agnostic_mix: Fraction = 0.05
    align_weights: bool = True
    gate_transfer: bool = True
    auxiliary_weight: NonNegative = 2.0
    prediction_weight: NonNegative = 2.0
    weigh_by_old_share: bool = True


def contrastive_loss(left: Tensor, right: Tensor) -> Tensor:
    """Return InfoNCE over two stacked views. A row's positive is its other view, and its own view takes no part."""
    rows = torch.arange(len(left), device=left.device)
    similarity = (cosines(left, right) / 0.2).masked_fill(rows[:, None] == rows, -torch.inf)
    return F.cross_entropy(similarity, rows.roll(len(rows) // 2))


def supervised_losses(
    logits: Tensor, auxiliary: Tensor, merged: Tensor, labels: Tensor, gate: bool
) -> dict[str, Tensor]:
    """`merged` covers the new classes, and `auxiliary` has one more logit in front for all the old ones."""
    old_classes = logits.shape[1] - merged.shape[1]
    is_new = labels >= old_classes

    def over_new_rows(values: Tensor) -> Tensor:
        return (values * is_new).sum() / is_new.sum().clamp(min=1)

    cls = F.cross_entropy(logits, labels)
    merge = over_new_rows(F.cross_entropy(merged, (labels - old_classes).clamp(min=0), reduction="none"))
    target, own = (merged.detach() / 2).log_softmax(1), (logits[:, old_classes:] / 2).log_softmax(1)
    transfer = over_new_rows(F.kl_div(own, target, reduction="none", log_target=True).sum(1))
    return {
        "cls": cls,
        "auxiliary": F.cross_entropy(auxiliary, (labels - old_classes + 1).clamp(min=0)),
        "merge": merge,
        "transfer": transfer * (merge < cls) if gate else transfer,
    }


class MergeAttention(nn.Module):
    """Task-specific tokens attend to themselves and to the task-agnostic ones, in one softmax."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.specific_norm, self.agnostic_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.specific_qkv = nn.Parameter(torch.randn(3 * width, width) / width**0.5)
        self.agnostic_kv = nn.Parameter(torch.randn(2 * width, width) / width**0.5)

    def forward(self, specific: Tensor, agnostic: Tensor) -> Tensor:
        query, key, value = F.linear(self.specific_norm(specific), self.specific_qkv).chunk(3, -1)
        other_key, other_value = F.linear(self.agnostic_norm(agnostic.detach()), self.agnostic_kv).chunk(2, -1)
        joined = (query, torch.cat([key, other_key], 1), torch.cat([value, other_value], 1))
        query, key, value = (part.unflatten(-1, (MERGE_HEADS, -1)).transpose(1, 2) for part in joined)
        return F.scaled_dot_product_attention(query, key, value).mean(2).flatten(1)


@torch.no_grad()
def mixed(specific: TunedViT, agnostic: TunedViT, share: float) -> TunedViT:
    network = copy.deepcopy(specific)
    for own, other in zip(network.parameters(), agnostic.parameters(), strict=True):
        own.lerp_(other, share)
    return network


@torch.no_grad()
def align_weights(head: nn.Linear, old_classes: int) -> None:
    """Give the new classes' rows the mean norm of the old ones."""
    norms = head.weight.norm(dim=1)
    head.weight[old_classes:] *= norms[:old_classes].mean() / norms[old_classes:].mean()


class TagFex(Method):
    title = "TagFex"
    version = 1
    family = "Exemplars"
    Settings = TagFexSettings
    settings: TagFexSettings
    head: nn.Linear

    def __init__(self, settings: TagFexSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.specific = nn.ModuleList()
        self.agnostic = backbone.copy()
        self.projector = nn.Sequential(fresh_linear(backbone.width, 2048), nn.ReLU(), fresh_linear(2048, 1024))
        self.predictor = fresh_linear(backbone.width, backbone.width)

    def grow(self, classes: range) -> None:
        width = self.backbone.width
        if not self.specific:
            self.specific.append(self.backbone.copy())
            self.head = fresh_linear(width, len(classes))
            return
        self.specific.append(mixed(self._networks()[-1], self.agnostic, self.settings.agnostic_mix))
        self.head = widened(self.head, len(self.specific) * width, classes.stop)
        self.head.weight.data[: classes.start, -width:] = 0

    def learn(self, task: Task) -> None:
        s = self.settings
        first = task.index == 0
        loss, extra_modules = (self.first_task_loss, []) if first else self.later_task_loss(task)
        decay = s.first_weight_decay if first else s.weight_decay
        groups = [Group(network, s.lr * s.backbone_lr_scale, decay) for network in (self.specific[-1], self.agnostic)]
        groups += [Group(module, s.lr, decay) for module in (self.head, self.projector, *extra_modules)]
        train(
            task,
            "backbones",
            groups=groups,
            batches=task.with_exemplars().batches(s.batch_size, views=2, strong=s.strong_augmentation),
            loss=loss,
            epochs=s.first_epochs if first else s.epochs,
            schedule=constant_schedule,
        )
        if s.align_weights and not first:
            align_weights(self.head, task.classes.start)
        if s.exemplars:
            task.keep(herd(self._features(task.images), task.images.labels, s.exemplars))

    def first_task_loss(self, pixels: Tensor, labels: Tensor, epoch: int) -> Terms:
        embedded = self.projector(self.agnostic.class_and_patch_tokens(pixels)[1].mean(1))
        return {
            "cls": F.cross_entropy(self.head(self.specific[0](pixels)), labels),
            "contrastive": contrastive_loss(embedded, embedded),
        }

    def later_task_loss(self, task: Task) -> tuple[Callable[[Tensor, Tensor, int], Terms], list[nn.Module]]:
        s, width, device = self.settings, self.backbone.width, self.backbone.device
        *frozen, network = self._networks()
        old_agnostic = copy.deepcopy(self.agnostic).requires_grad_(False)
        old_projector = copy.deepcopy(self.projector).requires_grad_(False)
        auxiliary = fresh_linear(width, len(task.classes) + 1).to(device)
        attention, merge_head = MergeAttention(width).to(device), fresh_linear(width, len(task.classes)).to(device)
        old_share = task.classes.start / task.classes.stop
        weights = {
            "auxiliary": s.auxiliary_weight,
            "contrastive": 1 - old_share if s.weigh_by_old_share else 1.0,
            "prediction": s.prediction_weight * (old_share if s.weigh_by_old_share else 1.0),
        }

        def loss(pixels: Tensor, labels: Tensor, epoch: int) -> Terms:
            with torch.no_grad():
                old_features = [old(pixels) for old in frozen]
                old_embedded = old_projector(old_agnostic.class_and_patch_tokens(pixels)[1].mean(1))
            feature, tokens = network.class_and_patch_tokens(pixels)
            agnostic_tokens = self.agnostic.class_and_patch_tokens(pixels)[1]
            pooled = agnostic_tokens.mean(1)
            embedded = self.projector(pooled)
            logits = self.head(torch.cat([*old_features, feature], 1))
            merged = merge_head(attention(tokens, agnostic_tokens))
            terms = supervised_losses(logits, auxiliary(feature), merged, labels, s.gate_transfer)
            terms["contrastive"] = contrastive_loss(embedded, embedded)
            terms["prediction"] = contrastive_loss(old_projector(self.predictor(pooled)), old_embedded)
            return {name: (weights.get(name, 1.0), term) for name, term in terms.items()}

        return loss, [self.predictor, auxiliary, attention, merge_head]

    def score(self, images: Images) -> Tensor:
        return self.head(self._features(images))

    def _features(self, images: Images) -> Tensor:
        return torch.cat([images.features(network) for network in self._networks()], 1)

    def _networks(self) -> list[TunedViT]:
        return [network for network in self.specific if isinstance(network, TunedViT)]

    @classmethod
    def exemplars_per_class(cls, settings: TagFexSettings) -> int:
        return settings.exemplars

    @classmethod
    def caveat(cls, settings: TagFexSettings) -> str:
        return "our ViT adaptation"
