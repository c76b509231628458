"""MiN (Jiang et al., NeurIPS 2025): a mixture of noise generators after each block, and ridge regression."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Attachment,
    Backbone,
    Count,
    Group,
    Hooks,
    Images,
    Method,
    NonNegative,
    Positive,
    PositiveCount,
    ProjectionDim,
    Settings,
    Task,
    Terms,
    add_to_sums,
    constant_schedule,
    cosine_schedule,
    cosines,
    random_features,
    solve_ridge,
    train,
    uniform,
)

ROWS_PER_SUM = 2048


class MiNSettings(Settings, frozen=True):
    epochs: Count = 10
    lr: Positive = 1e-3
    weight_decay: NonNegative = 5e-4
    first_epochs: Count = 10
    first_lr: Positive = 1e-3
    first_weight_decay: NonNegative = 5e-4
    batch_size: PositiveCount = 128
    bottleneck: PositiveCount = 192
    projection_dim: ProjectionDim = 16_384
    ridge: Positive = 100.0
    train_views: PositiveCount = 3

    # Where the released code (these defaults) and the paper differ.
    sample_noise: bool = False
    silent_tasks: Count = 2
    first_task_tuning: bool = True
    learn_mixture: bool = False
    mixture_reference: Literal["previous", "current"] = "previous"
    mixture_temperature: Positive = 1.0
    schedule: Literal["constant", "cosine"] = "constant"
    noise_projections: Literal["uniform", "normal"] = "uniform"

    def trains_in(self, task_index: int) -> bool:
        return task_index >= self.silent_tasks or (task_index == 0 and self.first_task_tuning)


class Affine(NamedTuple):
    """Maps x to weight·x + bias, for one block or stacked over the blocks."""

    weight: Tensor
    bias: Tensor

    def plus(self, other: "Affine") -> "Affine":
        return Affine(self.weight + other.weight, self.bias + other.bias)

    def by_block(self) -> list["Affine"]:
        return list(map(Affine, self.weight, self.bias))


def add_shift(shift: Affine, tokens: Tensor) -> Tensor:
    return tokens + F.linear(tokens.to(shift.weight.dtype), *shift)


def add_shift_and_noise(shift: Affine, spread: Affine, up: Tensor, tokens: Tensor) -> Tensor:
    """Add the shift to the tokens x, and then Q·(ε ⊙ σ(P·x)) for standard normal ε."""
    shifted, deviation = add_shift(shift, tokens), F.linear(tokens, *spread)
    return shifted + F.linear(torch.randn_like(deviation) * deviation, up)


class NoiseLayers(Attachment):
    """After each block, x becomes x + A·x + a + Q·(μ(P·x) + ε ⊙ σ(P·x)). Each tensor is stacked over the blocks.

    P and Q, which are `down` and `up`, are fixed and random. μ and σ are mixtures of the tasks' generators.
    The first task alone trains A, a and the LayerNorms.
    """

    down: Tensor
    up: Tensor

    def __init__(self, backbone: Backbone, settings: MiNSettings) -> None:
        super().__init__()
        depth, width, size = backbone.depth, backbone.width, settings.bottleneck
        self.settings, self.dtype = settings, backbone.dtype
        normal = settings.noise_projections == "normal"
        self.register_buffer(
            "down", torch.randn(depth, size, width) if normal else uniform(depth, size, width, fan=size)
        )
        self.register_buffer(
            "up", torch.randn(depth, width, size) if normal else uniform(depth, width, size, fan=width)
        )
        self.mixture = nn.Parameter(torch.empty(0), requires_grad=False)
        self.generator_weights, self.generator_biases = nn.ParameterList(), nn.ParameterList()
        if settings.first_task_tuning:
            self.weight = nn.Parameter(torch.zeros(depth, width, width))
            self.bias = nn.Parameter(torch.zeros(depth, width))
            norms = [norm for block in backbone.vit.blocks for norm in (block.norm1, block.norm2)]
            self.norms = copy.deepcopy(nn.ModuleList([*norms, backbone.vit.norm])).requires_grad_(True)

    def add_generators(self) -> None:
        """Add generators for the noise's mean and its spread. They start as a no-op, whatever the mixture."""
        depth, size, _ = self.down.shape
        self.generator_weights.append(torch.zeros(2, depth, size, size))
        self.generator_biases.append(torch.zeros(2, depth, size))
        self.mixture = nn.Parameter(F.pad(self.mixture.data, (0, 1), value=1), self.settings.learn_mixture)

    def mixed_generators(self) -> tuple[Affine, Affine]:
        """Return the mixed μ and σ. Generators are affine, so mixing their outputs is mixing their weights."""
        weights, biases = (
            torch.tensordot(self.mixture, torch.stack(list(tensors)), 1)
            for tensors in (self.generator_weights, self.generator_biases)
        )
        return Affine(weights[0], biases[0]), Affine(weights[1], biases[1])

    def hooks(self) -> list[Hooks]:
        shift = self._first_tasks_map()
        if not len(self.mixture):
            return self._hooks([partial(add_shift, own) for own in self._by_block(shift)])
        mean, spread = self.mixed_generators()
        # The released code draws nothing, which is ε = 1. Sampled noise is scored at its expected value, ε = 0.
        shift = shift.plus(self._between_projections(mean if self.settings.sample_noise else mean.plus(spread)))
        if not (self.settings.sample_noise and self.training):
            return self._hooks([partial(add_shift, own) for own in self._by_block(shift)])
        spreads = Affine(spread.weight @ self.down, spread.bias).by_block()
        blocks = zip(self._by_block(shift), spreads, self.up, strict=True)
        return self._hooks([partial(add_shift_and_noise, *own) for own in blocks])

    def _first_tasks_map(self) -> Affine:
        if self.settings.first_task_tuning:
            return Affine(self.weight, self.bias)
        depth, _, width = self.down.shape
        return Affine(self.down.new_zeros(depth, width, width), self.down.new_zeros(depth, width))

    def _between_projections(self, generator: Affine) -> Affine:
        """Return x ↦ Q·generator(P·x) as one affine map."""
        return Affine(self.up @ generator.weight @ self.down, (self.up @ generator.bias[..., None])[..., 0])

    def _by_block(self, shift: Affine) -> list[Affine]:
        return Affine(shift.weight.to(self.dtype), shift.bias.to(self.dtype)).by_block()

    def _hooks(self, layers: list[Callable[[Tensor], Tensor]]) -> list[Hooks]:
        if not self.settings.first_task_tuning:
            return [Hooks(after=layer) for layer in layers]
        hooks = [Hooks(after=own, norms=(self.norms[2 * i], self.norms[2 * i + 1])) for i, own in enumerate(layers)]
        return [*hooks[:-1], hooks[-1]._replace(final_norm=self.norms[-1])]


class MiN(Method):
    title = "MiN"
    version = 1
    family = "Adapters"
    Settings = MiNSettings
    settings: MiNSettings
    projection: Tensor
    gram: Tensor
    correlations: Tensor
    output_weight: Tensor
    prototypes: Tensor

    def __init__(self, settings: MiNSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        size = settings.projection_dim
        self.layers = NoiseLayers(backbone, settings)
        self.register_buffer("projection", uniform(backbone.width, size, fan=size))
        self.register_buffer("gram", torch.zeros(size, size, dtype=torch.float64))
        self.register_buffer("correlations", torch.zeros(size, 0, dtype=torch.float64))
        self.register_buffer("output_weight", torch.empty(0, size))
        self.register_buffer("prototypes", torch.empty(0, backbone.width))

    def grow(self, classes: range) -> None:
        self.correlations = F.pad(self.correlations, (0, len(classes)))
        if len(self.tasks) > 1:
            self.layers.requires_grad_(False)
        # A silent task's generators would stay 0 for ever, so they are not made.
        if len(self.tasks) > self.settings.silent_tasks:
            self.layers.add_generators()

    def learn(self, task: Task) -> None:
        if task.index > 0:
            self.weigh_tasks(self.absorb_train_views(task))
        if self.settings.trains_in(task.index):
            self.train_layers(task)
        self.prototypes = torch.cat([self.prototypes, self._train_view(task, "prototype")[0].mean(0, keepdim=True)])
        if task.index == 0:
            self.absorb_train_views(task)
        self.absorb(task.images.features(self.layers), task.images.labels)
        self.solve()

    def absorb_train_views(self, task: Task) -> Tensor:
        """Add random crops of the task's images to the regression, and return their mean feature."""
        views = [self._train_view(task, "absorb") for _ in range(self.settings.train_views)]
        features, labels = map(torch.cat, zip(*views, strict=True))
        self.absorb(features, labels)
        return features.mean(0)

    def absorb(self, features: Tensor, labels: Tensor) -> None:
        for rows, their_labels in zip(features.split(ROWS_PER_SUM), labels.split(ROWS_PER_SUM), strict=True):
            add_to_sums(self.gram, self.correlations, random_features(rows, self.projection), their_labels)

    def solve(self) -> None:
        self.output_weight = solve_ridge(self.gram, self.correlations, self.settings.ridge).T.float().contiguous()

    def weigh_tasks(self, current_prototype: Tensor) -> None:
        s = self.settings
        reference = current_prototype if s.mixture_reference == "current" else self.prototypes[-1]
        similarities = F.pad(cosines(reference, self.prototypes), (0, 1), value=1)
        self.layers.mixture.data.copy_((similarities / s.mixture_temperature).softmax(0)[s.silent_tasks :])

    def train_layers(self, task: Task) -> None:
        """Train the layers through a temporary head, which after the first task adds to the regression's scores."""
        s, first = self.settings, task.index == 0
        head = nn.Linear(s.projection_dim, self.seen_classes, bias=first, device=self.backbone.device)
        for parameter in head.parameters():
            nn.init.zeros_(parameter)
        if not first:
            self.solve()

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            hidden = random_features(self.backbone(pixels, self.layers), self.projection)
            logits = head(hidden) if first else head(hidden) + F.linear(hidden.detach(), self.output_weight)
            return {"cls": F.cross_entropy(logits, labels)}

        rates = (s.first_lr, s.first_weight_decay) if first else (s.lr, s.weight_decay)
        train(
            task,
            "noise",
            groups=[Group(self.layers, *rates), Group(head, *rates)],
            batches=task.images.batches(s.batch_size),
            loss=loss,
            epochs=s.first_epochs if first else s.epochs,
            schedule=cosine_schedule if s.schedule == "cosine" else constant_schedule,
        )

    def score(self, images: Images) -> Tensor:
        return F.linear(random_features(images.features(self.layers), self.projection), self.output_weight)

    @torch.no_grad()
    def _train_view(self, task: Task, stream: str) -> tuple[Tensor, Tensor]:
        batches = task.images.batches(self.settings.batch_size, stream=stream)
        features, labels = zip(*((self.backbone(pixels, self.layers), y) for pixels, y in batches), strict=True)
        return torch.cat(features), torch.cat(labels)
