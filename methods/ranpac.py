"""RanPAC (McDonnell et al., NeurIPS 2023): first-task tuning, a frozen random projection, and ridge regression."""

from typing import Annotated, Literal

import msgspec
import torch
from torch import Tensor
from torch.nn import functional as F

from methods import (
    Adapter,
    AdapterSettings,
    Backbone,
    Images,
    Method,
    NonFiniteError,
    Positive,
    ScaledCosineHead,
    Task,
    add_to_sums,
    added,
    cosines,
    random_features,
    solve_ridge,
    tune_adapter,
)

RIDGE_CANDIDATES = tuple(float(f"1e{power}") for power in range(-8, 9))


class RanPACSettings(AdapterSettings, frozen=True):
    projection_dim: Annotated[int, msgspec.Meta(ge=0, le=50_000)] = 10_000
    """A value of 0 leaves the projection out, so that the regression reads the features themselves."""
    scoring: Literal["linear", "cosine"] = "linear"
    ridge: Annotated[Positive | None, added(None)] = None


def holdout_errors(inputs: Tensor, targets: Tensor) -> Tensor:
    """Return each candidate's mean squared error on the last 20% of the rows, after fitting the first 80%."""
    cut = len(inputs) * 4 // 5
    fit, held = inputs[:cut], inputs[cut:]
    # One eigendecomposition, of the smaller of the two Gram matrices, serves every candidate.
    if cut < inputs.shape[1]:
        values, vectors = torch.linalg.eigh(fit @ fit.T)
        left, right = held @ fit.T @ vectors, vectors.T @ targets[:cut]
    else:
        values, vectors = torch.linalg.eigh(fit.T @ fit)
        left, right = held @ vectors, vectors.T @ (fit.T @ targets[:cut])
    values = values.clamp(min=0)[:, None]
    return torch.stack([(left @ (right / (values + r)) - targets[cut:]).square().mean() for r in RIDGE_CANDIDATES])


def float32_noise_floor(gram: Tensor) -> float:
    """Estimate the size of float32's rounding error in `gram`.

    A ridge below it loses a float32 search, because its solution is noise. Solved exactly it can win on one task,
    and then leave the sum over all tasks unregularised.
    """
    return torch.finfo(torch.float32).eps * gram.trace().item() / len(gram) ** 0.5


def best_ridge(errors: Tensor, floor: float) -> float:
    """Return the candidate with the lowest finite error, at or above `floor`. A tie goes to the smaller."""
    ridges = errors.new_tensor(RIDGE_CANDIDATES)
    usable = errors.isfinite() & (ridges >= min(floor, RIDGE_CANDIDATES[-1]))
    if not usable.any():
        raise NonFiniteError("no ridge candidate has a finite hold-out error")
    return RIDGE_CANDIDATES[int(errors.masked_fill(~usable, torch.inf).argmin())]


class RanPAC(Method):
    title = "RanPAC"
    version = 1
    family = "Frozen features"
    domain_labels = ("shared", "pairs")
    Settings = RanPACSettings
    settings: RanPACSettings
    projection: Tensor
    gram: Tensor
    correlations: Tensor
    output_weight: Tensor

    def __init__(self, settings: RanPACSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        size = settings.projection_dim or backbone.width
        self.adapter = Adapter(backbone, settings.bottleneck, settings.dropout)
        self.register_buffer("projection", torch.randn(backbone.width, settings.projection_dim))
        self.register_buffer("gram", torch.zeros(size, size, dtype=torch.float64))
        self.register_buffer("correlations", torch.zeros(size, total_classes, dtype=torch.float64))
        self.register_buffer("output_weight", torch.empty(0, size))

    def learn(self, task: Task) -> None:
        if task.index == 0:
            self.train_adapter(task, ScaledCosineHead(self.backbone.width, len(task.classes)))
        order = torch.randperm(len(task.images), generator=task.generator("ridge split"))
        errors = self.accumulate(self._features(task.images)[order], task.images.labels[order])
        task.report("ridge", self.solve(errors))

    def train_adapter(self, task: Task, head: ScaledCosineHead) -> None:
        tune_adapter(task, self.backbone, self.adapter, head, self.settings)

    def accumulate(self, features: Tensor, labels: Tensor) -> Tensor:
        """Add shuffled rows to the running sums, and return each ridge's hold-out error on these rows alone."""
        # A run that is extended has more classes than its checkpoint has columns.
        self.correlations = F.pad(self.correlations, (0, self.total_classes - self.correlations.shape[1]))
        return holdout_errors(*add_to_sums(self.gram, self.correlations, self._project(features), labels))

    def solve(self, errors: Tensor) -> float:
        ridge = self.settings.ridge or best_ridge(errors, float32_noise_floor(self.gram))
        solution = solve_ridge(self.gram, self.correlations[:, : self.seen_classes], ridge)
        self.output_weight = solution.T.float().contiguous()
        return ridge

    def score(self, images: Images) -> Tensor:
        hidden = self._project(self._features(images))
        if self.settings.scoring == "cosine":
            return cosines(hidden, self.output_weight)
        return hidden @ self.output_weight.T

    def _features(self, images: Images) -> Tensor:
        """An untrained adapter changes nothing, and the plain backbone's features may be cached already."""
        return images.features(self.adapter if self.settings.epochs else None)

    def _project(self, features: Tensor) -> Tensor:
        return random_features(features, self.projection) if self.settings.projection_dim else features
