"""A Gaussian for each class's features, and retraining a head on samples from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods.core.errors import NonFiniteError
from methods.core.interface import Task
from methods.core.optimisers import Group
from methods.core.schedules import cosine_schedule
from methods.core.step import Terms
from methods.core.training import train


def covariance(rows: Tensor) -> Tensor:
    """Return the unbiased covariance of the rows, which is zero for a single row."""
    deviations = _deviations(rows)
    return deviations.T @ deviations


def _deviations(rows: Tensor) -> Tensor:
    return (rows - rows.mean(0)) / max(len(rows) - 1, 1) ** 0.5


class ClassGaussians(nn.Module):
    """Keeps each covariance as its Cholesky factor, or as standard deviations if diagonal, so it is factorised once."""

    means: Tensor
    factors: Tensor

    def __init__(self, width: int, jitter: float, diagonal: bool = False) -> None:
        super().__init__()
        self.jitter, self.diagonal = jitter, diagonal
        self.register_buffer("means", torch.empty(0, width, dtype=torch.float64))
        self.register_buffer("factors", torch.empty(0, width) if diagonal else torch.empty(0, width, width))

    def __len__(self) -> int:
        return len(self.means)

    def add_classes(self, features: Tensor, labels: Tensor, classes: range) -> None:
        """Measure each class, and add jitter · I to its covariance. A class of one image has the jitter alone."""
        if not features.isfinite().all():
            raise NonFiniteError(f"the features of classes {classes.start} to {classes.stop - 1} are not finite")
        means, factors = [], []
        for label in classes:
            rows = features[labels == label].double()
            means.append(rows.mean(0))
            factors.append(self._factor(rows).float())
        self.means = torch.cat([self.means, torch.stack(means)])
        self.factors = torch.cat([self.factors, torch.stack(factors)])

    def keep_first(self, count: int) -> None:
        """Forget the later classes, so that they can be measured again."""
        self.means, self.factors = self.means[:count], self.factors[:count]

    def _factor(self, rows: Tensor) -> Tensor:
        if self.diagonal:
            return (_deviations(rows).square().sum(0) + self.jitter).sqrt()
        jittered = covariance(rows)
        jittered.diagonal().add_(self.jitter)
        return torch.linalg.cholesky(jittered)

    def sample(self, count: int, generator: torch.Generator, mean_scales: Tensor | None = None) -> Tensor:
        """Draw features from every class's Gaussian, as [classes, count, width]."""
        means = self.means if mean_scales is None else self.means * mean_scales[:, None]
        noise = torch.randn(len(self), count, means.shape[1], generator=generator, device=means.device)
        spread = noise.mul_(self.factors[:, None]) if self.diagonal else noise @ self.factors.mT
        return spread.add_(means.float()[:, None])


@dataclass(frozen=True)
class _Replay:
    """Each epoch draws `count` new samples a class, and serves them shuffled in batches of `count`."""

    gaussians: ClassGaussians
    count: int
    generator: torch.Generator
    mean_scales: Tensor | None

    def __len__(self) -> int:
        return len(self.gaussians)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        samples = self.gaussians.sample(self.count, self.generator, self.mean_scales).flatten(0, 1)
        order = torch.randperm(len(samples), generator=self.generator, device=samples.device)
        for rows, labels in zip(order.split(self.count), (order // self.count).split(self.count), strict=True):
            yield samples[rows], labels


def retrain_head(
    task: Task,
    head: Group,
    logits: Callable[[Tensor], Tensor],
    gaussians: ClassGaussians,
    *,
    epochs: int,
    samples_per_class: int,
    mean_scales: Tensor | None = None,
    schedule: Callable[[int, int], float] = cosine_schedule,
    stream: str = "replay",
) -> None:
    """Train the head by cross-entropy over all seen classes, on features drawn from their Gaussians.

    A second call in one task repeats the first one's draws, unless it names another `stream`.
    """

    def loss(features: Tensor, labels: Tensor) -> Terms:
        return {"cls": F.cross_entropy(logits(features), labels)}

    replay = _Replay(gaussians, samples_per_class, task.generator(stream, gaussians.means.device), mean_scales)
    train(task, "head", groups=[head], batches=replay, loss=loss, epochs=epochs, schedule=schedule)


def scales_by_age(task_of_class: Tensor) -> Tensor:
    """Return SLCA's `mean_scales`, which are 1 for the newest task's classes and fall towards 0.9 for the oldest."""
    return 0.9 + 0.1 * (task_of_class + 1) / (int(task_of_class[-1]) + 1)
