"""Brightness jitter and ImageNet's AutoAugment policy, on top of the train view."""

from random import Random

import torch
from PIL import Image, ImageEnhance
from torch import Tensor
from torchvision.transforms import AutoAugment
from torchvision.transforms.functional import pil_to_tensor

_BRIGHTNESS = 63 / 255


class _SeededAutoAugment(AutoAugment):
    def __init__(self, random: Random) -> None:
        super().__init__()
        self._random = random

    def get_params(self, policies: int) -> tuple[int, Tensor, Tensor]:
        draw = self._random
        chances, signs = [draw.random(), draw.random()], [draw.randrange(2), draw.randrange(2)]
        return draw.randrange(policies), torch.tensor(chances), torch.tensor(signs)


def strong_view(view: Tensor, seed: int) -> Tensor:
    random = Random(seed)
    image = Image.fromarray(view.permute(1, 2, 0).numpy())
    image = ImageEnhance.Brightness(image).enhance(random.uniform(1 - _BRIGHTNESS, 1 + _BRIGHTNESS))
    return pil_to_tensor(_SeededAutoAugment(random)(image))
