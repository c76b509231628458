"""Builds timm's ViT from weight files. Nothing is left at its random value, and nothing unknown is dropped."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import timm
import torch
from timm.layers import resample_abs_pos_embed
from timm.models.eva import Eva
from timm.models.vision_transformer import VisionTransformer

from methods.core.errors import SetupError
from methods.weights import transformers_layout
from methods.weights.checkpoints import SavedViT, Tensors, read_vit
from methods.weights.sources import WeightFiles

_FAMILIES = ("vit_", "deit", "eva", "aimv2_", "beit3_")


def load_vit(files: WeightFiles, image_size: int, note: Callable[[str], None] = lambda text: None) -> Any:
    """`note` is told what had to be chosen, such as one of a checkpoint's two models."""
    with naming(files):
        return vit_from(read_vit(files, note), image_size)


def vit_from(saved: SavedViT, image_size: int) -> Any:
    config, tensors = saved.config, saved.tensors
    vit = empty_vit(config, image_size)
    if (
        "pooling" in config
        and "norm.weight" in tensors
        and "fc_norm.weight" in vit.state_dict().keys() - tensors.keys()
    ):
        # timm's default is to normalise after pooling, and a config need not say that this model does it before.
        switch = "use_fc_norm" if isinstance(vit, Eva) else "fc_norm"
        config = config | {"model_args": {switch: False, **(config.get("model_args") or {})}}
        vit = empty_vit(config, image_size)
    if dict(vit.named_buffers()).keys() - vit.state_dict().keys():
        # Tables such as the rotary embedding's are not saved, and only a real build computes them.
        vit = build_vit(config, image_size)
    _fill(vit, tensors)
    return vit


@contextmanager
def naming(files: WeightFiles) -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise SetupError(f"backbone {files.name}: {error}") from error


def empty_vit(config: dict[str, Any], image_size: int) -> Any:
    """Build the architecture alone, on the meta device."""
    with torch.device("meta"):
        return build_vit(config, image_size)


def build_vit(config: dict[str, Any], image_size: int) -> Any:
    """Build a ViT with timm's random weights, and no classifier."""
    try:
        vit = _create(config, image_size)
    except SetupError:
        raise
    except (TypeError, AttributeError, AssertionError, KeyError, ValueError, RuntimeError, ZeroDivisionError) as error:
        raise SetupError(f"timm cannot build the ViT that its config.json describes: {error}") from error
    if type(vit) not in (VisionTransformer, Eva):
        raise SetupError(f"timm builds it as a {type(vit).__name__}; only VisionTransformer and Eva are supported")
    patch = vit.patch_embed.patch_size[0]
    if image_size % patch:
        below = max(patch, image_size - image_size % patch)
        raise SetupError(
            f"patches of {patch} pixels do not divide the image size {image_size}; "
            f"use --image-size {below} or {below + patch}"
        )
    vit.global_pool = vit.global_pool or ("avg" if vit.cls_token is None else "token")
    return vit


def _create(config: dict[str, Any], image_size: int) -> Any:
    if "model_type" in config:
        return VisionTransformer(img_size=image_size, num_classes=0, **transformers_layout.timm_arguments(config))
    architecture = str(config.get("architecture"))
    if not (architecture.startswith(_FAMILIES) and timm.is_model(architecture)):
        if "architecture" not in config:
            raise SetupError("its config names neither a timm ViT (`architecture`) nor a `model_type` of Transformers")
        raise SetupError(f"{architecture} is no plain ViT of timm's, and the methods attach only to a ViT's blocks")
    if "_radio_" in architecture:
        raise SetupError("RADIO is not supported, since it fits its position table to the image in a way of its own")
    # A config's own `global_pool` says how the saved model pooled, though timm's loader passes over it.
    stated = {
        "global_pool": config.get("pooling", config.get("global_pool") or None),
        "act_layer": config.get("activation"),
    }
    arguments = {**stated, **(config.get("model_args") or {}), "img_size": image_size, "num_classes": 0}
    return timm.create_model(architecture, **arguments)


def _fill(vit: Any, tensors: Tensors) -> None:
    expected = vit.state_dict()
    for problem, names in (("lacks", set(expected) - set(tensors)), ("has the unknown", set(tensors) - set(expected))):
        if names:
            more = f" and {len(names) - 1} more" if len(names) > 1 else ""
            raise SetupError(
                f"it {problem} tensor {min(names)}{more}; use a complete checkpoint of this architecture, "
                "or name its own architecture in a config.json beside it"
            )
    tensors = {name: tensor.to(expected[name].dtype) for name, tensor in tensors.items()}
    if "pos_embed" in tensors and tensors["pos_embed"].ndim == 3:
        prefix = 0 if vit.no_embed_class else vit.num_prefix_tokens
        positions = tensors["pos_embed"].shape[1] - prefix
        if positions > 0 and math.isqrt(positions) ** 2 == positions:
            grid = list(vit.patch_embed.grid_size)
            tensors["pos_embed"] = resample_abs_pos_embed(tensors["pos_embed"], grid, num_prefix_tokens=prefix)
    for name, tensor in tensors.items():
        if tensor.shape != expected[name].shape:
            raise SetupError(f"its tensor {name} has shape {list(tensor.shape)}, not {list(expected[name].shape)}")
    vit.load_state_dict(tensors, assign=True)
