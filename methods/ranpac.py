"""RanPAC (McDonnell et al., NeurIPS 2023): first-task tuning, a frozen random projection, and ridge regression."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from methods import Adapter, Backbone, Images, Method, Task, Work, cosines
from methods.parts.heads import ScaledCosineHead
from methods.parts.ridge import (
    ProjectionDim,
    add_to_sums,
    best_ridge,
    float32_noise_floor,
    holdout_errors,
    random_features,
    solve_ridge,
)
from methods.parts.tuning import AdapterSettings, tune_adapter


class RanPACSettings(AdapterSettings, frozen=True):
    projection_dim: ProjectionDim = 10_000
    scoring: Literal["linear", "cosine"] = "linear"


class RanPAC(Method):
    title = "RanPAC"
    version = 1
    family = "Frozen features"
    Settings = RanPACSettings
    settings: RanPACSettings
    projection: Tensor
    gram: Tensor
    correlations: Tensor
    output_weight: Tensor

    def __init__(self, settings: RanPACSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        size = settings.projection_dim
        self.adapter = Adapter(backbone, settings.bottleneck, settings.dropout)
        self.register_buffer("projection", torch.randn(backbone.width, size))
        self.register_buffer("gram", torch.zeros(size, size, dtype=torch.float64))
        self.register_buffer("correlations", torch.zeros(size, total_classes, dtype=torch.float64))
        self.register_buffer("output_weight", torch.empty(0, size))

    def learn(self, task: Task) -> None:
        if task.index == 0:
            self.train_adapter(task, ScaledCosineHead(self.backbone.width, len(task.classes)))
        order = torch.randperm(len(task.images), generator=task.generator("ridge split"))
        errors = self.accumulate(task.images.features(self.adapter)[order], task.images.labels[order])
        task.report("ridge", self.solve(errors))

    def train_adapter(self, task: Task, head: ScaledCosineHead) -> None:
        tune_adapter(task, self.backbone, self.adapter, head, self.settings)

    def accumulate(self, features: Tensor, labels: Tensor) -> Tensor:
        """Add shuffled rows to the running sums, and return each ridge's hold-out error on these rows alone."""
        # A run that is extended has more classes than its checkpoint has columns.
        self.correlations = F.pad(self.correlations, (0, self.total_classes - self.correlations.shape[1]))
        return holdout_errors(*add_to_sums(self.gram, self.correlations, self._project(features), labels))

    def solve(self, errors: Tensor) -> float:
        ridge = best_ridge(errors, float32_noise_floor(self.gram))
        solution = solve_ridge(self.gram, self.correlations[:, : self.seen_classes], ridge)
        self.output_weight = solution.T.float().contiguous()
        return ridge

    def score(self, images: Images) -> Tensor:
        hidden = self._project(images.features(self.adapter))
        if self.settings.scoring == "cosine":
            return cosines(hidden, self.output_weight)
        return hidden @ self.output_weight.T

    def _project(self, features: Tensor) -> Tensor:
        return random_features(features, self.projection)

    @classmethod
    def work(cls, settings: RanPACSettings, task_index: int) -> Work:
        return Work(1 + (2 * settings.epochs if task_index == 0 else 0), passes_per_old_test_image=0)
