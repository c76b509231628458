"""What is known of a set of weights: which published backbone they are, and how their pixels were normalised."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from methods.core.errors import SetupError
from methods.weights.checkpoints import SavedViT, read_vit
from methods.weights.hub import NotInRepository, hub_file
from methods.weights.loading import empty_vit, naming
from methods.weights.sources import WeightFiles, read_json

Channels = tuple[float, float, float]
_PREPROCESSOR = "preprocessor_config.json"
_HALVES = (0.5, 0.5, 0.5)
_OF_MODEL_TYPE = {"clip": (OPENAI_CLIP_MEAN, OPENAI_CLIP_STD), "siglip": (_HALVES, _HALVES)}


class _Known(NamedTuple):
    parameters: int
    fingerprint: str
    statistics: tuple[Channels, Channels]


KNOWN = {
    "vit_base_patch16_224.augreg_in21k": _Known(
        85_798_656, "af0be5bff6b65bcd2987c2f0d5342d512b611a502d2e4aef04e48ffaeda7caac", (_HALVES, _HALVES)
    ),
    "facebook/dinov2-small": _Known(
        22_056_192,
        "e4a002aaffabf7bd4799aba19172d17449906a9149ece49fd432e02f5192d4a0",
        (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD),
    ),
}
_names: dict[tuple[str, int], str] = {}


def published_name(files: WeightFiles) -> str:
    """Return the name of the known backbone that these local weights equal in any format, or else their own."""
    if not (Path(files.name).is_absolute() or "@" in files.name):
        return files.name
    key = repr(files), files.checkpoint.stat().st_ctime_ns
    if key not in _names:
        with naming(files):
            _names[key] = _recognise(read_vit(files)) or files.name
    return _names[key]


def _recognise(saved: SavedViT) -> str | None:
    parameters = sum(tensor.numel() for tensor in saved.tensors.values())
    alike = (name for name, known in KNOWN.items() if known.parameters == parameters)
    return next((name for name in alike if KNOWN[name].fingerprint == fingerprint(saved)), None)


def fingerprint(saved: SavedViT) -> str:
    """Return a digest of the tensors, and of what a config could set otherwise for the same tensors."""
    vit = empty_vit(saved.config, saved.tensors["patch_embed.proj.weight"].shape[-1])
    block = vit.blocks[0]
    activation = f"{block.mlp.act(torch.tensor(-2.0)):.4f}"
    traits = (block.attn.num_heads, block.norm1.eps, activation, vit.global_pool, type(block).__name__)
    digest = hashlib.sha256(repr(traits).encode())
    for name, tensor in sorted(saved.tensors.items()):
        digest.update(name.encode() + tensor.detach().float().numpy().tobytes())
    return digest.hexdigest()


def pixel_statistics(files: WeightFiles) -> tuple[Channels, Channels] | None:
    """Return the mean and the deviation of each colour for pixels in [0, 1], or None if the weights state none."""
    stated = _stated(files)
    if stated is None:
        known = KNOWN.get(published_name(files))
        return known.statistics if known else None
    try:
        mean, deviation = map(_channels, stated)
        if min(deviation) > 0:
            return mean, deviation
    except (TypeError, ValueError):
        pass
    raise no_statistics(files)


def no_statistics(files: WeightFiles) -> SetupError:
    return SetupError(
        f"backbone {files.name} states no valid mean and deviation of its pixels. Put a {_PREPROCESSOR} beside the "
        'weights, on the scale from 0 to 1: {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}'
    )


def _stated(files: WeightFiles) -> tuple[Any, Any] | None:
    if files.name in KNOWN:
        return None
    if "/" not in files.name:
        published = timm.get_pretrained_cfg(files.name)
        return published.mean, published.std
    if files.checkpoint.suffix.lower() == ".npz":
        return _HALVES, _HALVES
    for config in (files.config.get("pretrained_cfg"), files.config):
        if isinstance(config, dict) and "mean" in config:
            return config["mean"], config.get("std")
    path = files.checkpoint.with_name(_PREPROCESSOR)
    if not Path(files.name).is_absolute():
        if "model_type" not in files.config:
            return None
        try:
            path = hub_file(files.name, (_PREPROCESSOR,))
        except NotInRepository:
            pass
        except SetupError as error:
            raise SetupError(f"{error} --normalise none needs no such file.") from error
    if not path.is_file():
        return _OF_MODEL_TYPE.get(str(files.config.get("model_type")))
    config = read_json(path)
    return (config.get("image_mean"), config.get("image_std")) if config.get("do_normalize", True) else (0, 1)


def _channels(values: Any) -> Channels:
    red, green, blue = map(float, values if isinstance(values, list | tuple) else [values] * 3)
    if not all(0 <= value <= 1 for value in (red, green, blue)):
        raise ValueError(values)
    return red, green, blue
