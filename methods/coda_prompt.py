"""CODA-Prompt (Smith et al., CVPR 2023): attention prefixes mixed for each image from a growing set of components."""

import math
from typing import Annotated, Literal

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Backbone,
    Count,
    Hooks,
    Images,
    Method,
    NonNegative,
    PositiveCount,
    PromptSettings,
    QueriedAttachment,
    SetupError,
    Task,
    TaskHeads,
    Terms,
    require_blocks,
    tune_prompts,
)


class CODAPromptSettings(PromptSettings, frozen=True):
    epochs: Count = 20
    batch_size: PositiveCount = 128
    pool_size: PositiveCount = 100
    length: Annotated[int, msgspec.Meta(ge=2, le=1_000_000, multiple_of=2)] = 8
    blocks: PositiveCount = 5
    ortho_weight: NonNegative = 0.0
    orthogonalise: Literal["each_task", "once"] = "each_task"


class Components(QueriedAttachment):
    """Keeps each part as a list with a tensor for each task, of shape [blocks, the task's components, columns]."""

    def __init__(self, backbone: Backbone, settings: CODAPromptSettings, tasks: int) -> None:
        super().__init__()

        def draws(columns: int) -> nn.ParameterList:
            shape = (settings.blocks, settings.pool_size // tasks, columns)
            return nn.ParameterList(torch.randn(shape) for _ in range(tasks))

        self.depth, self.tasks_begun = backbone.depth, 0
        self.prompts = draws(settings.length * backbone.width)
        self.keys, self.attention = draws(backbone.width), draws(backbone.width)

    def parts(self) -> list[nn.ParameterList]:
        return [self.prompts, self.keys, self.attention]

    def begin_task(self) -> None:
        """Only the new task's components are trained. The old ones stay in the sum."""
        self.requires_grad_(False)
        for part in self.parts():
            part[self.tasks_begun].requires_grad_(True)
        self.tasks_begun += 1

    def in_use(self) -> list[Tensor]:
        return [torch.cat(list(part)[: self.tasks_begun], 1) for part in self.parts()]

    @torch.no_grad()
    def orthogonalise(self, task_index: int) -> None:
        """Apply classical Gram-Schmidt against the earlier rows. Once those are trained, it leaves a remainder."""
        for part in self.parts():
            rows, count = torch.cat(list(part)[: task_index + 1], 1), part[task_index].shape[1]
            for row in range(task_index * count, rows.shape[1]):
                earlier = rows[:, :row]
                shares = (earlier * rows[:, row, None]).sum(2, keepdim=True) / earlier.square().sum(2, keepdim=True)
                rows[:, row] -= (shares * earlier).sum(1)
            part[task_index].copy_(F.normalize(rows[:, -count:], dim=2))

    def hooks_for(self, query: Tensor) -> list[Hooks]:
        prompts, keys, attention = self.in_use()
        # cos(query ⊙ attention, key), without forming [batch, components, width].
        lengths = (query.square() @ attention.square().mT).clamp(min=1e-24).sqrt()
        weights = query @ (attention * F.normalize(keys, dim=2)).mT / lengths
        prefixes = (weights @ prompts).unflatten(2, (2, -1, query.shape[1]))
        hooks = [Hooks(prefix=(prefix[:, 0], prefix[:, 1])) for prefix in prefixes]
        return hooks + [Hooks()] * (self.depth - len(hooks))


def orthogonality_loss(rows: Tensor) -> Tensor:
    """Return how far the rows are from orthonormal, summed over the blocks."""
    return (rows @ rows.mT - torch.eye(rows.shape[1], device=rows.device)).square().mean((1, 2)).sum()


def lagging_quarter_wave(epoch: int, epochs: int) -> float:
    """Follow a quarter of a cosine wave. As released, the first two epochs both have the full rate."""
    return math.cos(0.495 * math.pi * (epoch - 1) / (epochs - 1)) if epoch else 1.0


class CODAPrompt(Method):
    title = "CODA-Prompt"
    family = "Prompts"
    version = 1
    needs = ("total_tasks",)
    Settings = CODAPromptSettings
    settings: CODAPromptSettings

    def __init__(self, settings: CODAPromptSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        require_blocks(backbone, settings.blocks, "blocks")
        self.heads = TaskHeads()

    def grow(self, classes: range) -> None:
        if not self.heads:
            self._check_pool_size()
            self.components = Components(self.backbone, self.settings, self.total_tasks)
        self.components.begin_task()
        self.heads.append(nn.Linear(self.backbone.width, len(classes)))

    def learn(self, task: Task) -> None:
        if self.settings.orthogonalise == "each_task":
            self.components.orthogonalise(task.index)
        elif task.index == 0:
            for index in range(self.total_tasks):
                self.components.orthogonalise(index)
        self.train_components(task)

    def train_components(self, task: Task) -> None:
        tune_prompts(
            task,
            self.backbone,
            self.components,
            self.heads[-1],
            self.settings,
            self.penalties,
            schedule=lagging_quarter_wave,
            drop_last=True,
        )

    def penalties(self, query: Tensor) -> Terms:
        if not self.settings.ortho_weight:
            return {}
        losses = [orthogonality_loss(rows) for rows in self.components.in_use()]
        return {"ortho": (self.settings.ortho_weight, torch.stack(losses).sum())}

    def score(self, images: Images) -> Tensor:
        return self.heads(images.features(self.components))

    def _check_pool_size(self) -> None:
        if not self.total_tasks <= self.settings.pool_size <= self.backbone.width:
            raise SetupError(
                f"pool_size is {self.settings.pool_size}. It must be at least the number of tasks, {self.total_tasks}, "
                f"and for the keys to be orthogonal at most the backbone's width, {self.backbone.width}"
            )
