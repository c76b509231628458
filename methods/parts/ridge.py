"""Ridge regression from random features, on running sums in float64."""

from typing import Annotated

import msgspec
import torch
from torch import Tensor
from torch.nn import functional as F

from methods.core.errors import NonFiniteError

ProjectionDim = Annotated[int, msgspec.Meta(ge=1, le=50_000)]


def random_features(features: Tensor, projection: Tensor) -> Tensor:
    return (features @ projection).relu_()


def add_to_sums(gram: Tensor, correlations: Tensor, hidden: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Add these rows to the sums in place, and return them as the regression's inputs and targets."""
    if not hidden.isfinite().all():
        raise NonFiniteError("the features for the ridge regression are not finite")
    inputs, targets = hidden.double(), F.one_hot(labels, correlations.shape[1]).double()
    gram.addmm_(inputs.T, inputs)
    correlations.addmm_(inputs.T, targets)
    return inputs, targets


def solve_ridge(gram: Tensor, correlations: Tensor, ridge: float) -> Tensor:
    # Column-major, so that LAPACK factorises this one copy in place.
    factor = gram.clone().T
    factor.diagonal().add_(ridge)
    torch.linalg.cholesky(factor, out=factor)
    halfway = torch.linalg.solve_triangular(factor, correlations, upper=False)
    return torch.linalg.solve_triangular(factor.T, halfway, upper=True)
