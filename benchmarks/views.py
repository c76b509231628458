"""The two views that all methods share. Each maps [height, width, 3] uint8 pixels to [3, size, size] uint8."""

import math
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_AREAS = (0.05, 1.0)
_ASPECTS = (3 / 4, 4 / 3)


class Crop(NamedTuple):
    top: int
    left: int
    height: int
    width: int
    flip: bool

    def window(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[self.top : self.top + self.height, self.left : self.left + self.width]


def draw_crop(height: int, width: int, random: Random) -> Crop:
    """Draw a crop and a flip as torchvision's RandomResizedCrop does, from a generator of our own."""
    flip = random.random() < 0.5
    for _ in range(10):
        area = height * width * random.uniform(*_AREAS)
        aspect = math.exp(random.uniform(math.log(_ASPECTS[0]), math.log(_ASPECTS[1])))
        h, w = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        if 0 < h <= height and 0 < w <= width:
            return Crop(random.randint(0, height - h), random.randint(0, width - w), h, w, flip)
    h, w = min(height, round(width / _ASPECTS[0])), min(width, round(height * _ASPECTS[1]))
    return Crop((height - h) // 2, (width - w) // 2, h, w, flip)


def train_view(pixels: np.ndarray, crop: Crop, size: int) -> Tensor:
    window = crop.window(pixels)
    # Flipping whole pixels is fastest on the side that has fewer of them.
    if crop.flip and crop.height * crop.width <= size * size:
        return resize(_mirror(window), size, size, "bilinear")
    view = resize(window, size, size, "bilinear")
    return torch.from_numpy(_mirror(view.permute(1, 2, 0).numpy())).permute(2, 0, 1) if crop.flip else view


def evaluation_view(pixels: np.ndarray, size: int, kind: str = "papers") -> Tensor:
    """Resize the short side bicubically, and crop the centre. The view `papers` resizes to 256/224 of `size`.

    CLIP's view, `centre`, resizes to `size` itself. SigLIP's, `squash`, resizes both sides and cuts nothing.
    """
    if kind == "squash":
        return resize(pixels, size, size, "bicubic")
    short, old_short = size * 256 // 224 if kind == "papers" else size, min(pixels.shape[:2])
    height, width = (short * side // old_short for side in pixels.shape[:2])
    top, left = round((height - size) / 2), round((width - size) / 2)
    return resize(pixels, height, width, "bicubic")[:, top : top + size, left : left + size]


def resize(pixels: np.ndarray, height: int, width: int, mode: str) -> Tensor:
    """Torch's uint8 kernel follows Pillow's arithmetic."""
    image = torch.from_numpy(np.ascontiguousarray(pixels))[None].permute(0, 3, 1, 2)
    return F.interpolate(image, (height, width), mode=mode, antialias=True)[0]


def _mirror(pixels: np.ndarray) -> np.ndarray:
    return pixels.take(np.arange(pixels.shape[1])[::-1], axis=1)
