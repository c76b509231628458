"""SD-LoRA (Wu et al., ICLR 2025): a LoRA for each task. Old ones keep their direction and relearn their magnitude."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Backbone,
    Count,
    Group,
    Images,
    LoRA,
    Method,
    Positive,
    PositiveCount,
    Settings,
    Task,
    Terms,
    adam,
    fresh_linear,
    momentum_sgd,
    step_schedule,
    train,
)


class SDLoRASettings(Settings, frozen=True):
    epochs: Count = 20
    batch_size: PositiveCount = 128
    first_lr: Positive = 0.008
    lr: Positive = 0.008
    milestones: tuple[Count, ...] = ()
    milestone_factor: Positive = 0.05
    rank: PositiveCount = 10

    # Where the released code (these defaults) and the paper differ.
    normalise_newest: bool = False
    divisor: Literal["factors", "product"] = "factors"
    initial_magnitude: Positive = 0.8
    optimizer: Literal["sgd", "adam"] = "sgd"


class DecoupledLoRA(LoRA):
    """Sums magnitude · direction over the tasks. All old pairs stand side by side, as one product."""

    old_down: Tensor
    old_up: Tensor

    def __init__(self, backbone: Backbone, settings: SDLoRASettings) -> None:
        super().__init__(backbone, settings.rank, ("query", "value"))
        self.settings = settings
        self.magnitudes = nn.Parameter(torch.empty(0))
        self.register_buffer("old_down", torch.empty(backbone.depth, 2, 0, backbone.width))
        self.register_buffer("old_up", torch.empty(backbone.depth, 2, backbone.width, 0))

    @torch.no_grad()
    def add_pair(self) -> None:
        """Freeze the direction of the pair so far. Every magnitude starts afresh."""
        if len(self.magnitudes):
            self.old_down = torch.cat([self.old_down, self.down], dim=2)
            self.old_up = torch.cat([self.old_up, self._normalised_up()], dim=3)
        self.magnitudes = nn.Parameter(torch.full([len(self.magnitudes) + 1], self.settings.initial_magnitude))
        self.reset()
        if self.settings.normalise_newest:
            # Zero has no direction.
            self.up.copy_(torch.randn(self.up.shape) / self.up.shape[2] ** 0.5)

    def change(self) -> Tensor:
        newest_up = self._normalised_up() if self.settings.normalise_newest else self.up
        of_columns = self.magnitudes[:-1, None].expand(-1, self.settings.rank).flatten()
        return (self.old_up * of_columns) @ self.old_down + (self.magnitudes[-1] * newest_up) @ self.down

    def _normalised_up(self) -> Tensor:
        norm = torch.linalg.matrix_norm
        size = norm(self.up) * norm(self.down) if self.settings.divisor == "factors" else norm(self.up @ self.down)
        # A pair that never left zero stays zero.
        return self.up / size.clamp(min=1e-12)[..., None, None]


class SDLoRA(Method):
    title = "SD-LoRA"
    family = "LoRA"
    version = 1
    Settings = SDLoRASettings
    settings: SDLoRASettings

    def __init__(self, settings: SDLoRASettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.lora = DecoupledLoRA(backbone, settings)
        self.heads = nn.ModuleList()

    def grow(self, classes: range) -> None:
        self.lora.add_pair()
        self.heads.append(fresh_linear(self.backbone.width, len(classes)))

    def learn(self, task: Task) -> None:
        s, head = self.settings, self.heads[-1]

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            return {"cls": F.cross_entropy(head(self.backbone(pixels, self.lora)), labels - task.classes.start)}

        lr = s.first_lr if task.index == 0 else s.lr
        train(
            task,
            "lora",
            groups=[Group(self.lora, lr), Group(head, lr)],
            batches=task.images.batches(s.batch_size),
            loss=loss,
            epochs=s.epochs,
            schedule=step_schedule(s.milestones, s.milestone_factor),
            optimizer=momentum_sgd if s.optimizer == "sgd" else adam,
        )

    def score(self, images: Images) -> Tensor:
        features = images.features(self.lora)
        return torch.cat([head(features) for head in self.heads], dim=1)
