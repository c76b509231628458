"""Ridge regression from random features, on running sums in float64, and choosing its strength on held-out rows."""

from typing import Annotated

import msgspec
import torch
from torch import Tensor
from torch.nn import functional as F

from methods.core.errors import NonFiniteError

RIDGE_CANDIDATES = tuple(float(f"1e{power}") for power in range(-8, 9))
ProjectionDim = Annotated[int, msgspec.Meta(ge=1, le=50_000)]


def random_features(features: Tensor, projection: Tensor) -> Tensor:
    return (features @ projection).relu_()


def add_to_sums(gram: Tensor, correlations: Tensor, hidden: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Adds in place, and returns the regression's inputs and targets for these rows."""
    if not hidden.isfinite().all():
        raise NonFiniteError("the features for the ridge regression are not finite")
    inputs, targets = hidden.double(), F.one_hot(labels, correlations.shape[1]).double()
    gram.addmm_(inputs.T, inputs)
    correlations.addmm_(inputs.T, targets)
    return inputs, targets


def holdout_errors(inputs: Tensor, targets: Tensor) -> Tensor:
    """For each candidate, the mean squared error on the last 20% of rows after fitting the first 80%."""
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
    """About the size of float32's rounding error in `gram`.

    A ridge below it loses a float32 search, because its solution is noise. Solved exactly it can win on one task,
    and then leave the sum over all tasks unregularised.
    """
    return torch.finfo(torch.float32).eps * gram.trace().item() / len(gram) ** 0.5


def best_ridge(errors: Tensor, floor: float) -> float:
    """The candidate with the lowest finite error, at or above `floor`. A tie goes to the smaller."""
    ridges = errors.new_tensor(RIDGE_CANDIDATES)
    usable = errors.isfinite() & (ridges >= min(floor, RIDGE_CANDIDATES[-1]))
    if not usable.any():
        raise NonFiniteError("no ridge candidate has a finite hold-out error")
    return RIDGE_CANDIDATES[int(errors.masked_fill(~usable, torch.inf).argmin())]


def solve_ridge(gram: Tensor, correlations: Tensor, ridge: float) -> Tensor:
    # Column-major, so that LAPACK factorises this one copy in place.
    factor = gram.clone().T
    factor.diagonal().add_(ridge)
    torch.linalg.cholesky(factor, out=factor)
    halfway = torch.linalg.solve_triangular(factor, correlations, upper=False)
    return torch.linalg.solve_triangular(factor.T, halfway, upper=True)
