"""The golden fixture, served to a method in stored order with no augmentation."""

from collections import defaultdict
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from timm.models.vision_transformer import VisionTransformer

from methods import Backbone, TunedViT

GOLDEN = Path(__file__).parent / "numbers"
ADAPTER_KEYS = ("down.weight", "down.bias", "up.weight", "up.bias")


@cache
def golden(name):
    return load_file(GOLDEN / f"{name}.safetensors")


@cache
def backbone():
    vit = VisionTransformer(img_size=32, patch_size=16, embed_dim=48, depth=12, num_heads=12, num_classes=0)
    fixture = golden("fixture").items()
    vit.load_state_dict({k.removeprefix("backbone."): v.float() for k, v in fixture if k.startswith("backbone.")})
    return Backbone(vit)


class StoredImages:
    def __init__(self, images, labels):
        self.images, self.labels = images, labels

    def __len__(self):
        return len(self.images)

    @torch.no_grad()
    def features(self, encoder=None):
        return encoder(self.images) if isinstance(encoder, TunedViT) else backbone()(self.images, encoder)

    def pixels(self, batch_size):
        return iter(self.images.split(batch_size))

    def subset(self, rows):
        return StoredImages(self.images[rows], self.labels[rows])

    def batches(self, batch_size, stream="train", drop_last=False):
        assert not drop_last or len(self) % batch_size == 0
        return list(zip(self.images.split(batch_size), self.labels.split(batch_size), strict=True))


def stored(split, start, stop):
    fixture = golden("fixture")
    return StoredImages(fixture[f"{split}.images"][start:stop] / 255, fixture[f"{split}.labels"][start:stop])


class StoredTask:
    """Also its own monitor, which keeps the loss at each step: of the adapter phase, and by phase of all."""

    cuda_graphs = False

    def __init__(self, index, seed=0):
        self.index, self.classes, self.seed = index, range(4 * index, 4 * index + 4), seed
        self.images = stored("train", 48 * index, 48 * index + 48)
        self.monitor, self.losses = self, defaultdict(list)
        self.phase_losses = defaultdict(lambda: defaultdict(list))

    def generator(self, stream, device="cpu"):
        return torch.Generator().manual_seed(10 * self.seed + self.index)

    def begin_phase(self, name, *details):
        self.phase = name

    def add_steps(self, terms, losses):
        for term, values in zip(terms, losses.T.tolist(), strict=True):
            self.phase_losses[self.phase][term] += values
        self.losses = self.phase_losses["adapter"]

    def found_idle(self, parameters):
        raise AssertionError(f"no gradient reached {list(parameters)}")

    def report(self, *ignored):
        pass

    end_epoch = end_phase = note = report


def assert_close(ours, theirs, tolerance):
    ours, theirs = torch.as_tensor(ours).detach().double(), theirs.double()
    assert ours.shape == theirs.shape
    assert (ours - theirs).norm() <= tolerance * theirs.norm()


def assert_adapter(adapter, numbers, prefix, tolerance=1e-3, down_bias_tolerance=1e-2):
    for key in ADAPTER_KEYS:
        allowed = down_bias_tolerance if key == "down.bias" else tolerance
        assert_close(getattr(adapter, key.replace(".", "_")), numbers[f"{prefix}.{key}"], allowed)


def layer(numbers, prefix):
    return {name: numbers[f"{prefix}.{name}"] for name in ("weight", "bias")}


def covariances(gaussians):
    return gaussians.factors[-4:] @ gaussians.factors[-4:].mT
