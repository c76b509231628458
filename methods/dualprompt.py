"""DualPrompt (Wang et al., ECCV 2022): a general attention prefix, an expert one chosen by key, and a linear head."""

from typing import Literal

import torch
from torch import Tensor

from methods import (
    Backbone,
    Count,
    Hooks,
    Images,
    KeyedSettings,
    Method,
    PositiveCount,
    QueriedAttachment,
    Task,
    TaskHeads,
    Terms,
    choose_keys,
    cosines,
    initial_head,
    initial_prompts,
    key_loss,
    pick,
    require_blocks,
    tune_prompts,
)


class DualPromptSettings(KeyedSettings, frozen=True):
    batch_size: PositiveCount = 24
    general_blocks: Count = 2
    general_length: PositiveCount = 5
    expert_blocks: PositiveCount = 3
    expert_length: PositiveCount = 5
    slots: Literal["mixed", "paired"] = "mixed"


class Prefixes(QueriedAttachment):
    """Each prefix has two slots, meant as its keys and its values."""

    def __init__(self, backbone: Backbone, settings: DualPromptSettings) -> None:
        super().__init__()
        s, width = settings, backbone.width
        require_blocks(backbone, s.general_blocks + s.expert_blocks, "general_blocks or expert_blocks")
        self.settings, self.depth = settings, backbone.depth
        self.general = initial_prompts(s.init, s.general_blocks, 2, s.general_length, width)
        self.general.requires_grad_(s.general_blocks > 0)
        self.experts = initial_prompts(s.init, s.pool_size, s.expert_blocks, 2, s.expert_length, width)
        self.keys = initial_prompts(s.init, s.pool_size, width)
        self.task_index = 0

    def choose(self, query: Tensor) -> Tensor:
        """Return each image's expert as [batch, 1]. A task trains its own while the pool lasts, and then votes."""
        if self.training and self.task_index < self.settings.pool_size:
            return query.new_full((len(query), 1), self.task_index, dtype=torch.int64)
        return choose_keys(cosines(query, self.keys), 1, vote=self.training and self.settings.training_vote)

    def hooks_for(self, query: Tensor) -> list[Hooks]:
        experts = pick(self.experts, self.choose(query)[:, 0])
        prefixes = [(keys[None], values[None]) for keys, values in self.general]
        prefixes += [self._keys_and_values(*block.unbind(1)) for block in experts.unbind(1)]
        return [Hooks(prefix=prefix) for prefix in prefixes] + [Hooks()] * (self.depth - len(prefixes))

    def _keys_and_values(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        """The reference reshapes [slot, image] to [image, slot], so each half of a batch gets one slot for both."""
        if self.settings.slots == "paired":
            return first, second
        if not self.training:
            return first, first
        entries = 2 * torch.arange(len(first), device=first.device)[:, None, None]
        return first.where(entries < len(first), second), first.where(entries + 1 < len(first), second)


class DualPrompt(Method):
    title = "DualPrompt"
    family = "Prompts"
    version = 1
    Settings = DualPromptSettings
    settings: DualPromptSettings

    def __init__(self, settings: DualPromptSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.prefixes = Prefixes(backbone, settings)
        self.heads = TaskHeads()

    def grow(self, classes: range) -> None:
        self.prefixes.task_index = len(self.heads)
        self.heads.append(initial_head(self.settings.init, self.backbone.width, len(classes)))

    def learn(self, task: Task) -> None:
        if 0 < task.index < self.settings.pool_size:
            experts = self.prefixes.experts.data
            experts[task.index] = experts[task.index - 1]
        tune_prompts(task, self.backbone, self.prefixes, self.heads[-1], self.settings, self.penalties)

    def penalties(self, query: Tensor) -> Terms:
        similarities = cosines(query, self.prefixes.keys)
        return {"key": (self.settings.key_weight, key_loss(similarities, self.prefixes.choose(query)))}

    def score(self, images: Images) -> Tensor:
        return self.heads(images.features(self.prefixes))

    @classmethod
    def caveat(cls, settings: DualPromptSettings) -> str:
        return "no test-batch vote"
