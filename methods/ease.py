"""EASE (Zhou et al., CVPR 2024): an adapter for each task, and class prototypes in every adapter's feature space."""

import torch
from torch import Tensor, nn

from methods import (
    Adapter,
    AdapterSettings,
    Backbone,
    Images,
    Method,
    NonNegative,
    Positive,
    PositiveCount,
    ScaledCosineHead,
    Task,
    class_means,
    cosines,
    tune_adapter,
)


class EASESettings(AdapterSettings, frozen=True):
    batch_size: PositiveCount = 16
    lr: Positive = 0.05
    weight_decay: NonNegative = 5e-3
    alpha: NonNegative = 0.1
    plain_weight: NonNegative = 0.0
    first_task_only: bool = False

    # Where the released code (these defaults) and the paper differ.
    divide_alpha: bool = True
    normalise_spaces: bool = True
    resynthesise: bool = True


class EASE(Method):
    title = "EASE"
    version = 1
    family = "Adapters"
    Settings = EASESettings
    settings: EASESettings
    prototypes: Tensor
    """The shape is [adapters, classes, width]."""
    plain_prototypes: Tensor

    def __init__(self, settings: EASESettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.adapters = nn.ModuleList()
        self.register_buffer("prototypes", torch.empty(0, 0, backbone.width))
        self.register_buffer("plain_prototypes", torch.empty(0, backbone.width))

    def grow(self, classes: range) -> None:
        if not (self.settings.first_task_only and self.adapters):
            self.adapters.append(Adapter(self.backbone, self.settings.bottleneck, self.settings.dropout))

    def learn(self, task: Task) -> None:
        if task.index < len(self.adapters):
            self.train_adapter(task, ScaledCosineHead(self.backbone.width, len(task.classes)))
        self.measure_prototypes(task)
        self.synthesise_prototypes()

    def train_adapter(self, task: Task, head: ScaledCosineHead) -> None:
        tune_adapter(task, self.backbone, self._adapters()[-1], head, self.settings)

    def measure_prototypes(self, task: Task) -> None:
        def means(adapter: Adapter | None) -> Tensor:
            return class_means(task.images.features(adapter), task.images.labels, task.classes)

        table = self.prototypes.new_zeros(len(self.adapters), self.seen_classes, self.backbone.width)
        table[: len(self.prototypes), : task.classes.start] = self.prototypes
        table[:, task.classes.start :] = torch.stack([means(adapter) for adapter in self._adapters()])
        self.prototypes = table
        if self.settings.plain_weight or self.settings.first_task_only:
            self.plain_prototypes = torch.cat([self.plain_prototypes, means(None)])

    def synthesise_prototypes(self) -> None:
        """Place each old class in a later adapter's space, as a mix of the classes that were measured in both."""
        first = 1 if self.settings.resynthesise else len(self.adapters) - 1
        for later in range(first, len(self.adapters)):
            references = self.prototypes[:, self.tasks[later].start :]
            for own, classes in enumerate(self.tasks[:later]):
                rows = slice(classes.start, classes.stop)
                mix = cosines(self.prototypes[own, rows], references[own]).softmax(1)
                self.prototypes[later, rows] = mix @ references[later]

    def score(self, images: Images) -> Tensor:
        s = self.settings
        if s.first_task_only:
            joined = torch.cat([images.features(), images.features(self._adapters()[0])], 1)
            return cosines(joined, torch.cat([self.plain_prototypes, self.prototypes[0]], 1))

        def match(adapter: Adapter | None, prototypes: Tensor) -> Tensor:
            features = images.features(adapter)
            return cosines(features, prototypes) if s.normalise_spaces else features @ prototypes.T

        other_weight = s.alpha / max(len(self.adapters) - 1, 1) if s.divide_alpha else s.alpha
        own_task = self.task_of_class()
        scores = self.prototypes.new_zeros(self.seen_classes)
        for space, adapter in enumerate(self._adapters()):
            scores = scores + torch.where(own_task == space, 1.0, other_weight) * match(adapter, self.prototypes[space])
        if s.plain_weight:
            scores += s.plain_weight * match(None, self.plain_prototypes)
        return scores

    def _adapters(self) -> list[Adapter]:
        return [adapter for adapter in self.adapters if isinstance(adapter, Adapter)]

    @classmethod
    def caveat(cls, settings: EASESettings) -> str | None:
        return "first task only" if settings.first_task_only else None
