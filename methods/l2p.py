"""L2P (Wang et al., CVPR 2022): a pool of input prompts that are chosen by key, and a linear head."""

from functools import partial
from typing import Annotated

import torch
from torch import Tensor

from methods import (
    Backbone,
    Hooks,
    Images,
    KeyedSettings,
    Method,
    Positive,
    PositiveCount,
    QueriedAttachment,
    Task,
    TaskHeads,
    Terms,
    added,
    choose_keys,
    cosines,
    initial_head,
    initial_prompts,
    key_loss,
    pick,
    tune_prompts,
)


class L2PSettings(KeyedSettings, frozen=True):
    lr: Positive = 0.001875
    length: PositiveCount = 5
    top_k: PositiveCount = 5
    prompt_position: bool = True
    prompt_scale: Annotated[Positive, added(1.0)] = 1.0

    def __post_init__(self) -> None:
        if self.top_k > self.pool_size:
            raise ValueError(f"top_k is {self.top_k}, which is more than the pool_size of {self.pool_size}")


class PromptPool(QueriedAttachment):
    """Puts the chosen prompts after the class token, and reads the feature from their positions."""

    position: Tensor

    def __init__(self, backbone: Backbone, settings: L2PSettings) -> None:
        super().__init__()
        self.settings, self.depth = settings, backbone.depth
        self.prompts = initial_prompts(settings.init, settings.pool_size, settings.length, backbone.width)
        self.keys = initial_prompts(settings.init, settings.pool_size, backbone.width)
        self.register_buffer("position", backbone.class_position.clone(), persistent=False)

    def choose(self, query: Tensor) -> Tensor:
        """A batch votes only in training. On test images a vote would leak their task."""
        vote = self.training and self.settings.training_vote
        return choose_keys(cosines(query, self.keys), self.settings.top_k, vote)

    def hooks_for(self, query: Tensor) -> list[Hooks]:
        prompts = self.settings.prompt_scale * pick(self.prompts, self.choose(query)).flatten(1, 2)
        if self.settings.prompt_position:
            prompts = prompts + self.position
        hooks = [Hooks(before=partial(_insert, prompts))] + [Hooks()] * (self.depth - 1)
        hooks[-1] = hooks[-1]._replace(read_out=self._mean_of_prompts)
        return hooks

    def _mean_of_prompts(self, tokens: Tensor) -> Tensor:
        return tokens[:, 1 : 1 + self.settings.top_k * self.settings.length].mean(1)


def _insert(prompts: Tensor, tokens: Tensor) -> Tensor:
    return torch.cat([tokens[:, :1], prompts, tokens[:, 1:]], 1)


class L2P(Method):
    title = "L2P"
    family = "Prompts"
    version = 1
    Settings = L2PSettings
    settings: L2PSettings

    def __init__(self, settings: L2PSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.pool = PromptPool(backbone, settings)
        self.heads = TaskHeads()

    def grow(self, classes: range) -> None:
        self.heads.append(initial_head(self.settings.init, self.backbone.width, len(classes)))

    def learn(self, task: Task) -> None:
        tune_prompts(task, self.backbone, self.pool, self.heads[-1], self.settings, self.penalties)

    def penalties(self, query: Tensor) -> Terms:
        return {"key": (self.settings.key_weight, key_loss(cosines(query, self.pool.keys), self.pool.choose(query)))}

    def score(self, images: Images) -> Tensor:
        return self.heads(images.features(self.pool))

    @classmethod
    def caveat(cls, settings: L2PSettings) -> str:
        return "no test-batch vote"
