"""InfLoRA (Liang and Li, CVPR 2024): a LoRA for each task, which reads only directions that old tasks did not use."""

import math
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Backbone,
    Count,
    Fraction,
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
    train,
)


class InfLoRASettings(Settings, frozen=True):
    epochs: Count = 50
    batch_size: PositiveCount = 128
    lr: Positive = 5e-4
    rank: PositiveCount = 10
    threshold: Fraction = 0.98

    # Where the released code (these defaults) and the paper differ.
    decomposed: Literal["moment", "tokens"] = "moment"
    unit_rows: bool = False


class Spectrum(NamedTuple):
    """Describes the energy of one block's inputs within its free directions."""

    directions: Tensor
    """Each row is a direction, and the strongest comes first."""
    energies: Tensor
    total_energy: Tensor
    """This includes the energy of the directions that are already used."""


def free_spectrum(moment: Tensor, free: Tensor, settings: InfLoRASettings) -> Spectrum:
    free = free.double()
    if settings.decomposed == "moment":
        left, values, _ = torch.linalg.svd(free @ moment)
        return Spectrum(left.T, values.square(), moment.square().sum())
    left, values, _ = torch.linalg.svd(free @ moment @ free)
    return Spectrum(left.T, values, moment.trace())


def directions_needed(spectrum: Spectrum, threshold: float, first_task: bool) -> int:
    """Count the directions that leave at most 1 - threshold of the energy. As released, task 1 takes one fewer."""
    remaining = spectrum.energies.flip(0).cumsum(0)
    count = int((remaining > (1 - threshold) * spectrum.total_energy).sum())
    return max(count - 1, 1) if first_task else count


def late_quarter_cosine(epoch: int, epochs: int) -> float:
    return math.cos(0.495 * math.pi * max(epoch - 1, 0) / max(epochs - 1, 1))


class InfLoRA(Method):
    title = "InfLoRA"
    family = "LoRA"
    needs = ("total_tasks",)
    version = 1
    Settings = InfLoRASettings
    settings: InfLoRASettings
    free: Tensor
    """Each block has the projector onto the directions that no task has used up."""

    def __init__(self, settings: InfLoRASettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.lora = LoRA(backbone, min(settings.rank, backbone.width), ("key", "value"), shared_down=True)
        self.lora.down.requires_grad_(False)
        self.heads = nn.ModuleList()
        self.register_buffer("free", torch.eye(backbone.width).repeat(backbone.depth, 1, 1))

    def grow(self, classes: range) -> None:
        self.lora.merge()
        self.heads.append(nn.Linear(self.backbone.width, len(classes)))

    def learn(self, task: Task) -> None:
        self.fix_down(task, self.input_moments(task))
        self.train_lora(task)
        if task.index + 1 < self.total_tasks:
            self.use_up_directions(task, self.input_moments(task))
            task.report("fewest_free_directions", self.free_counts().min().item())

    def score(self, images: Images) -> Tensor:
        features = images.features(self.lora)
        return torch.cat([head(features) for head in self.heads], dim=1)

    @torch.no_grad()
    def input_moments(self, task: Task) -> Tensor:
        """Return for each block the mean of h·hᵀ over the tokens h that enter its attention, in the train view."""
        total = torch.zeros_like(self.free, dtype=torch.float64)
        for pixels, _ in task.images.batches(self.settings.batch_size, stream="moments"):
            for block, tokens in enumerate(self.backbone.layer_inputs(pixels, self.lora)):
                rows = tokens.flatten(0, 1)
                total[block] += rows.T @ rows
        return total / (len(task.images) * self.backbone.token_count)

    def fix_down(self, task: Task, moments: Tensor) -> None:
        rank = self.lora.down.shape[2]
        if self.free_counts().min() < rank:
            task.note("a block had fewer free directions than the rank; a lower threshold would leave more")
        length = 1 if self.settings.unit_rows else 3**-0.5
        for block, (moment, free) in enumerate(zip(moments, self.free, strict=True)):
            rows = free_spectrum(moment, free, self.settings).directions[:rank]
            # Once the free directions run out, the rest are used ones, which this projection turns to zero.
            self.lora.down[block] = length * rows @ free.double()

    def train_lora(self, task: Task) -> None:
        s, head = self.settings, self.heads[-1]

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            return {"cls": F.cross_entropy(head(self.backbone(pixels, self.lora)), labels - task.classes.start)}

        train(
            task,
            "lora",
            groups=[Group(self.lora, s.lr), Group(head, s.lr)],
            batches=task.images.batches(s.batch_size),
            loss=loss,
            epochs=s.epochs,
            schedule=late_quarter_cosine,
            optimizer=adam,
        )

    def use_up_directions(self, task: Task, moments: Tensor) -> None:
        """Mark directions as used, by the paper's DualGPM. The threshold rises from task to task, towards 1."""
        s = self.settings
        threshold = s.threshold + (1 - s.threshold) * task.index / self.total_tasks
        for moment, free in zip(moments, self.free, strict=True):
            spectrum = free_spectrum(moment, free, s)
            used = spectrum.directions[: directions_needed(spectrum, threshold, task.index == 0)]
            free -= used.T @ used

    def free_counts(self) -> Tensor:
        return self.free.diagonal(dim1=1, dim2=2).sum(1).round().long()
