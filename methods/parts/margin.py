"""Cross-entropy on cosines, with a margin against the true class (CosFace; Wang et al., 2018)."""

import torch
from torch import Tensor
from torch.nn import functional as F


def margin_loss(similarities: Tensor, targets: Tensor, scale: float, margin: float) -> Tensor:
    margins = torch.zeros_like(similarities).scatter_(1, targets[:, None], margin)
    return F.cross_entropy(scale * (similarities - margins), targets)
