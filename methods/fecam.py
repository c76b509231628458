"""FeCAM (Goswami et al., NeurIPS 2023): a Mahalanobis distance to each class's mean, under its own covariance."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from methods import Backbone, Images, Method, NonFiniteError, NonNegative, Positive, Settings, Task, covariance

PILOT_SHRINKAGE = 100.0


class FeCAMSettings(Settings, frozen=True):
    diagonal_shrinkage: Positive = 1.0
    off_diagonal_shrinkage: NonNegative = 0.0
    classifier: Literal["authors", "pilot"] = "authors"


def identity_like(matrix: Tensor) -> Tensor:
    return torch.eye(len(matrix), dtype=matrix.dtype, device=matrix.device)


def shrink(matrix: Tensor, settings: FeCAMSettings) -> Tensor:
    """Add a multiple of the mean variance to the diagonal, and one of the mean covariance to the other entries."""
    identity = identity_like(matrix)
    if settings.classifier == "pilot":
        return matrix + PILOT_SHRINKAGE * identity
    covariances = matrix * (1 - identity)
    mean_covariance = covariances.sum() / covariances.count_nonzero().clamp(min=1)
    on_diagonal = settings.diagonal_shrinkage * matrix.diagonal().mean()
    off_diagonal = settings.off_diagonal_shrinkage * mean_covariance
    return matrix + on_diagonal * identity + off_diagonal * (1 - identity)


def correlation(shrunk: Tensor, settings: FeCAMSettings) -> Tensor:
    """Normalise a shrunk covariance, so that the distances to different classes can be compared."""
    if settings.classifier == "pilot":
        # PILOT correlates the matrix's rows with each other, as if they were observations.
        return torch.corrcoef(shrunk)
    if not shrunk.any():
        # A class of one image has no spread, so it gets the Euclidean distance.
        return identity_like(shrunk)
    deviations = shrunk.diagonal().sqrt()
    return shrunk / deviations.outer(deviations)


def pseudo_inverse(matrix: Tensor, settings: FeCAMSettings) -> Tensor:
    # PILOT's matrix is always singular, and float32's tolerance decides which directions it drops.
    precision = torch.float32 if settings.classifier == "pilot" else torch.float64
    return torch.linalg.pinv(matrix, rtol=len(matrix) * torch.finfo(precision).eps, hermitian=True)


class FeCAM(Method):
    title = "FeCAM"
    version = 1
    family = "Frozen features"
    domain_labels = ("shared", "pairs")
    Settings = FeCAMSettings
    settings: FeCAMSettings
    counts: Tensor
    means: Tensor
    inverses: Tensor
    covariances: Tensor
    """The shrunk covariances are kept only over domains, where a class can come again."""

    def __init__(self, settings: FeCAMSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.register_buffer("counts", torch.empty(0, dtype=torch.int64))
        self.register_buffer("means", torch.empty(0, backbone.width, dtype=torch.float64))
        self.register_buffer("inverses", torch.empty(0, backbone.width, backbone.width))
        self.register_buffer("covariances", torch.empty(0))

    def learn(self, task: Task) -> None:
        features, labels = task.images.features().double(), task.images.labels
        if not features.isfinite().all():
            raise NonFiniteError("the features for the class covariances are not finite")
        if self.settings.classifier == "authors":
            features = F.normalize(features)
        self.counts = self._for_seen_classes(self.counts)
        self.means = self._for_seen_classes(self.means)
        self.inverses = self._for_seen_classes(self.inverses)
        if task.domain:
            self.covariances = self._for_seen_classes(self.covariances.view(-1, *self.inverses.shape[1:]))
        for label in labels.unique().tolist():
            rows = features[labels == label]
            self.counts[label] += len(rows)
            self.means[label] += (rows - self.means[label]).sum(0) / self.counts[label]
            shrunk = shrink(covariance(rows), self.settings)
            if task.domain:
                shrunk = self.merge_domain(label, shrunk)
            self.inverses[label] = pseudo_inverse(correlation(shrunk, self.settings), self.settings)

    def merge_domain(self, label: int, shrunk: Tensor) -> Tensor:
        """Store and return the mean of the class's earlier matrix and this domain's. One without spread is left out."""
        stored = self.covariances[label]
        if shrunk.any():
            stored.copy_((stored + shrunk) / 2 if stored.any() else shrunk)
        return stored.double()

    def score(self, images: Images) -> Tensor:
        queries = F.normalize(images.features().double())
        centres = F.normalize(self.means) if self.settings.classifier == "pilot" else self.means
        scores = queries.new_empty(queries.shape[0], len(centres))
        for label, (centre, inverse) in enumerate(zip(centres, self.inverses, strict=True)):
            differences = queries - centre
            scores[:, label] = -(differences @ inverse.double() * differences).sum(1)
        # Over domains, a class that has had no image yet ranks last.
        return scores.where(self.counts > 0, scores.amin(1, keepdim=True) - 1).float()

    def _for_seen_classes(self, rows: Tensor) -> Tensor:
        return torch.cat([rows, rows.new_zeros(self.seen_classes - len(rows), *rows.shape[1:])])
