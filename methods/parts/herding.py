"""Choosing exemplars whose mean feature follows their class's (Welling, 2009; Rebuffi et al., 2017)."""

import torch
from torch import Tensor


def herd(features: Tensor, labels: Tensor, per_class: int) -> list[int]:
    """Return the chosen rows, class by class in the order of choice. A class below the quota keeps all its rows."""
    features, labels = features.cpu().double(), labels.cpu()
    chosen: list[int] = []
    for label in labels.unique():
        rows = (labels == label).nonzero()[:, 0]
        chosen += rows[_herd_class(features[rows], per_class)].tolist()
    return chosen


def _herd_class(features: Tensor, quota: int) -> list[int]:
    unit = features / (features.norm(dim=1, keepdim=True) + 1e-8)
    mean, total = unit.mean(0), torch.zeros_like(unit[0])
    chosen: list[int] = []
    for count in range(1, min(quota, len(unit)) + 1):
        distances = (mean - (total + unit) / count).norm(dim=1)
        distances[chosen] = torch.inf
        chosen.append(int(distances.argmin()))
        total += unit[chosen[-1]]
    return chosen
