"""How far old class means have moved, judged from how the current task's features moved."""

from typing import NamedTuple

import torch
from torch import Tensor

from methods.core.interface import Task
from methods.parts.gaussians import ClassGaussians
from methods.vit.adapter import Attachment
from methods.vit.backbone import Backbone

WEIGHT_FLOOR = 1e-5
# From here on, unpaired drift cost 6 points or more in our trials; see docs/methods/ssiat.md.
HARMFUL_FALSE_SHIFT = 0.1


class Drift(NamedTuple):
    shift: Tensor
    share_above_floor: float
    """Near 0, every class gets the same plain mean shift. Near 1, nearby images decide."""


def estimate_drift(means: Tensor, before: Tensor, after: Tensor, sigma: float) -> Drift:
    """Estimate each mean's shift from `after - before`, weighted by a Gaussian kernel on its distance to `before`."""
    before, after = before.double(), after.double()
    kernel = torch.exp(-torch.cdist(means.double(), before).square() / (2 * sigma**2))
    weights = kernel + WEIGHT_FLOOR
    totals = weights.sum(1, keepdim=True)
    return Drift(weights @ (after - before) / totals, (kernel / totals).sum(1).mean().item())


def false_shift(means: Tensor, before: Tensor, sigma: float) -> float:
    """Return how far unpaired images move a mean when nothing has drifted, as a share of the way to the next mean."""
    shifts = estimate_drift(means, before, before.mean(0).expand_as(before), sigma).shift.norm(dim=1)
    nearest = torch.cdist(means.double(), means.double()).fill_diagonal_(torch.inf).amin(1)
    return (shifts / nearest).nan_to_num(0.0).mean().item()


@torch.no_grad()
def drift_features(
    task: Task, backbone: Backbone, attachment: Attachment, moment: str, batch_size: int, paired: bool
) -> Tensor:
    """Return the task's features at one moment. Unless paired, each moment has its own shuffle and crops."""
    if paired:
        return task.images.features(attachment)
    batches = task.images.batches(batch_size, stream=f"drift {moment}")
    return torch.cat([backbone(pixels, attachment) for pixels, _ in batches])


def follow_drift(
    task: Task, gaussians: ClassGaussians, before: Tensor, after: Tensor, sigma: float, paired: bool = True
) -> None:
    """Move the old classes' means, and warn where unpaired images misplace them."""
    if not paired and false_shift(gaussians.means, before, sigma) > HARMFUL_FALSE_SHIFT:
        task.note("on this data, estimating drift from unpaired images misplaces old classes; set paired_drift=true")
    drift = estimate_drift(gaussians.means, before, after, sigma)
    gaussians.means += drift.shift
    task.report("drift_weight_above_floor", drift.share_above_floor)
