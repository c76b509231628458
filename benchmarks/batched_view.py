"""The train view as two batched matrix products, for a GPU."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmarks.views import Crop, resize

# Larger windows are resized on the host, so that one photograph doesn't pad its whole batch.
MAX_WINDOW = 512


class Windows(NamedTuple):
    pixels: Tensor
    """[batch, height, width, 3] uint8. What lies beyond an image's own size gets no weight."""
    shapes: Tensor
    """[batch, 3]: height, width, and 1 to flip."""


def window_of(pixels: np.ndarray, crop: Crop, size: int) -> np.ndarray:
    window = crop.window(pixels)
    if max(crop.height, crop.width) > MAX_WINDOW:
        return resize(window, size, size, "bilinear").permute(1, 2, 0).numpy()
    return window


def pack(windows: Sequence[np.ndarray], crops: Sequence[Crop], pinned: bool) -> Windows:
    shapes = [(*window.shape[:2], crop.flip) for window, crop in zip(windows, crops, strict=True)]
    height, width = (max(shape[axis] for shape in shapes) for axis in (0, 1))
    packed = torch.empty(len(windows), height, width, 3, dtype=torch.uint8, pin_memory=pinned)
    for slot, window in zip(packed.numpy(), windows, strict=True):
        slot[: window.shape[0], : window.shape[1]] = window
    return Windows(packed, torch.tensor(shapes, dtype=torch.float32, pin_memory=pinned))


def resize_windows(windows: Windows, size: int) -> Tensor:
    """Return [batch, 3, size, size] with whole values from 0 to 255. Like Pillow, round after each axis."""
    pixels = windows.pixels.permute(0, 3, 1, 2).contiguous().float()
    heights, widths, flips = windows.shapes.T[:, :, None, None]
    across = _triangle_filter(widths, pixels.shape[3], size)
    across = torch.where(flips > 0, across.flip(1), across)
    narrowed = (pixels.flatten(1, 2) @ across.mT).add_(0.5).floor_().unflatten(1, (3, -1))
    return (_triangle_filter(heights, pixels.shape[2], size)[:, None] @ narrowed).add_(0.5).floor_()


def _triangle_filter(lengths: Tensor, padded: int, size: int) -> Tensor:
    """Return the weights of an antialiased bilinear resize, as [batch, size, padded]."""
    scale = lengths / size
    centres = (torch.arange(size, device=lengths.device)[:, None] + 0.5) * scale
    inputs = torch.arange(padded, device=lengths.device) + 0.5
    weights = (1 - (inputs - centres).abs() / scale.clamp(min=1)).clamp_(min=0) * (inputs < lengths)
    return weights / weights.sum(2, keepdim=True)
