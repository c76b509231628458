"""LoRanPAC (Peng et al., ICLR 2025): wide random features, and least squares through a continually truncated SVD."""

from collections.abc import Iterator, Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from methods import (
    Backbone,
    Fraction,
    Images,
    Method,
    NonFiniteError,
    NonNegative,
    PositiveCount,
    Settings,
    Task,
    cosines,
    random_features,
)

# Below this share of the largest, a singular value is rounding noise, as duplicate images leave it.
SMALLEST_SINGULAR_VALUE = 1e-5
# The wide matrices are handled in parts, so that none is ever held whole in float64.
COLUMNS_AT_ONCE = 2048
IMAGES_AT_ONCE = 512


class LoRanPACSettings(Settings, frozen=True):
    projection_dim: PositiveCount = 100_000
    truncation: Fraction = 0.25
    max_rank: PositiveCount = 10_000
    chunk_size: PositiveCount = 11_000
    ridge: NonNegative = 0.0
    scoring: Literal["linear", "cosine"] = "linear"


def rank_to_keep(images: int, settings: LoRanPACSettings) -> int:
    full_rank = min(images, settings.projection_dim)
    return max(1, min(settings.max_rank, round(full_rank * (1 - settings.truncation))))


def leading_pairs(gram: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """Return the square roots of the largest eigenvalues in descending order, and their eigenvectors as rows."""
    values, vectors = torch.linalg.eigh(gram)
    rank = min(rank, int((values > SMALLEST_SINGULAR_VALUE**2 * values[-1]).sum()))
    first = len(values) - rank
    return values[first:].flip(0).sqrt(), vectors.T[first:].flip(0)


class LoRanPAC(Method):
    title = "LoRanPAC"
    version = 1
    family = "Frozen features"
    domain_labels = ("shared", "pairs")
    Settings = LoRanPACSettings
    settings: LoRanPACSettings
    projection: Tensor
    images_seen: Tensor
    class_sums: Tensor
    basis: Tensor
    """Its rows are the singular vectors that are kept, so it is the paper's U transposed."""
    singular_values: Tensor
    output_weight: Tensor

    def __init__(self, settings: LoRanPACSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        size = settings.projection_dim
        self.register_buffer("projection", torch.randn(backbone.width, size))
        self.register_buffer("images_seen", torch.zeros((), dtype=torch.int64))
        self.register_buffer("class_sums", torch.empty(0, size, dtype=torch.float64))
        self.register_buffer("basis", torch.empty(0, size))
        self.register_buffer("singular_values", torch.empty(0, dtype=torch.float64))
        self.register_buffer("output_weight", torch.empty(0, size))

    def learn(self, task: Task) -> None:
        order = torch.randperm(len(task.images), generator=task.generator("chunks"))
        self.accumulate(task.images.features()[order], task.images.labels[order])
        self.solve()
        task.report("rank", len(self.basis))

    def accumulate(self, features: Tensor, labels: Tensor) -> None:
        """Add the images to the class sums and to the truncated SVD, one chunk at a time."""
        if not features.isfinite().all():
            raise NonFiniteError("the features for the regression are not finite")
        self.class_sums = F.pad(self.class_sums, (0, 0, 0, self.seen_classes - len(self.class_sums)))
        targets, size = F.one_hot(labels, self.seen_classes).double(), self.settings.chunk_size
        for chunk, chunk_targets in zip(features.split(size), targets.split(size), strict=True):
            for columns in self._column_blocks():
                self.class_sums[:, columns] += chunk_targets.T @ self._lift(chunk, columns)
            self.images_seen += len(chunk)
            self.truncate(chunk, rank_to_keep(int(self.images_seen), self.settings))

    def truncate(self, features: Tensor, rank: int) -> None:
        """Stack the new random features under the scaled basis, and keep the leading part of that matrix's SVD."""

        def stacked(columns: slice) -> Tensor:
            return torch.cat([self.singular_values[:, None] * self.basis[:, columns], self._lift(features, columns)])

        # The smaller of the matrix's two Gram matrices gives its SVD.
        height = len(self.basis) + len(features)
        if height >= self.settings.projection_dim:
            whole = stacked(slice(None))
            values, basis = leading_pairs(whole.T @ whole, rank)
        else:
            gram = self.singular_values.new_zeros(height, height)
            for block in map(stacked, self._column_blocks()):
                gram.addmm_(block, block.T)
            values, mixtures = leading_pairs(gram, rank)
            basis = self.basis.new_empty(len(values), self.settings.projection_dim)
            for columns in self._column_blocks():
                basis[:, columns] = mixtures @ stacked(columns) / values[:, None]
        self.singular_values, self.basis = values, basis.float()

    def solve(self) -> None:
        """Solve the least-squares problem within the span of the basis."""
        coordinates = self.class_sums.new_zeros(len(self.class_sums), len(self.basis))
        for columns in self._column_blocks():
            coordinates += self.class_sums[:, columns] @ self.basis[:, columns].double().T
        coordinates /= self.singular_values.square() + self.settings.ridge
        weights = [coordinates @ self.basis[:, columns].double() for columns in self._column_blocks()]
        self.output_weight = torch.cat(weights, 1).float()

    def score(self, images: Images) -> Tensor:
        compare = cosines if self.settings.scoring == "cosine" else F.linear
        parts = images.features().split(IMAGES_AT_ONCE)
        return torch.cat([compare(random_features(part, self.projection), self.output_weight) for part in parts])

    def bytes_for_images(self, task_images: Sequence[int]) -> tuple[int, int]:
        """Return the final size of the basis, and the most that an update holds besides, for the dry run."""
        s, seen, rank, working = self.settings, 0, 0, 0
        for images in task_images:
            for start in range(0, images, s.chunk_size):
                chunk = min(s.chunk_size, images - start)
                side = min(rank + chunk, s.projection_dim)
                seen += chunk
                old_rank, rank = rank, rank_to_keep(seen, s)
                # An eigendecomposition holds the matrix, its eigenvectors and a workspace of two more.
                working = max(working, 4 * old_rank * s.projection_dim + 8 * 4 * side**2)
        return 4 * rank * s.projection_dim, working

    def _lift(self, features: Tensor, columns: slice) -> Tensor:
        return random_features(features.double(), self.projection[:, columns].double())

    def _column_blocks(self) -> Iterator[slice]:
        for start in range(0, self.settings.projection_dim, COLUMNS_AT_ONCE):
            yield slice(start, start + COLUMNS_AT_ONCE)
