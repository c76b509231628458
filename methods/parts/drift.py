"""How far old class means have moved, judged from how the current task's features moved."""

from typing import NamedTuple

import torch
from torch import Tensor

WEIGHT_FLOOR = 1e-5


class Drift(NamedTuple):
    shift: Tensor
    share_above_floor: float
    """Near 0, every class gets the same plain mean shift. Near 1, nearby images decide."""


def estimate_drift(means: Tensor, before: Tensor, after: Tensor, sigma: float) -> Drift:
    """For each mean, the average of `after - before`, weighted by a Gaussian kernel on the distance to `before`."""
    before, after = before.double(), after.double()
    kernel = torch.exp(-torch.cdist(means.double(), before).square() / (2 * sigma**2))
    weights = kernel + WEIGHT_FLOOR
    totals = weights.sum(1, keepdim=True)
    return Drift(weights @ (after - before) / totals, (kernel / totals).sum(1).mean().item())
