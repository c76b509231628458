"""Builds timm's ViT from weight files. Nothing is left at its random value, and nothing unknown is dropped."""

import math
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import timm
import torch
from timm.layers import Mlp, resample_abs_pos_embed
from timm.models.vision_transformer import Block, VisionTransformer
from torch import Tensor, nn

from methods.core.errors import SetupError
from methods.vit import transformers_layout
from methods.vit.sources import WeightFiles

_UNUSED = ("head.", "pre_logits.", "pooler.", "classifier.", "mask_token")
# The number of attention heads leaves no trace in the tensors, so a bare checkpoint must be of a standard size.
_STANDARD_SIZES = {192: "tiny", 384: "small", 768: "base", 1024: "large"}


def load_vit(files: WeightFiles, image_size: int) -> VisionTransformer:
    try:
        tensors = _read(files.checkpoint)
        if "model_type" in files.config:
            tensors = transformers_layout.timm_tensors(tensors)
        vit = empty_vit(files.config or _standard_config(tensors), image_size)
        _fill(vit, {name: tensor for name, tensor in tensors.items() if not name.startswith(_UNUSED)})
    except SetupError as error:
        raise SetupError(f"backbone {files.name}: {error}") from error
    return vit


def empty_vit(config: dict[str, Any], image_size: int) -> VisionTransformer:
    """The architecture alone, on the meta device."""
    with torch.device("meta"), _blaming_the_config():
        if "model_type" in config:
            vit = VisionTransformer(img_size=image_size, num_classes=0, **transformers_layout.timm_arguments(config))
        elif str(config.get("architecture")).startswith(("vit_", "deit")) and timm.is_model(config["architecture"]):
            arguments = {**config.get("model_args", {}), "img_size": image_size, "num_classes": 0}
            vit = timm.create_model(config["architecture"], **arguments)
        else:
            raise SetupError("its config names neither a timm ViT (`architecture`) nor a `model_type` of Transformers")
    if not _is_plain(vit):
        raise SetupError("only a plain ViT with a class token, LayerNorm and a two-layer MLP is supported")
    patch = vit.patch_embed.patch_size[0]
    if image_size % patch:
        below = max(patch, image_size - image_size % patch)
        raise SetupError(
            f"patches of {patch} pixels do not divide the image size {image_size}; "
            f"use --image-size {below} or {below + patch}"
        )
    return vit


@contextmanager
def _blaming_the_config() -> Iterator[None]:
    try:
        yield
    except (TypeError, AssertionError) as error:
        raise SetupError(f"timm cannot build the ViT that its config.json describes: {error}") from error


def _is_plain(vit: Any) -> bool:
    if type(vit) is not VisionTransformer or vit.cls_token is None or vit.pos_embed is None:
        return False
    block = vit.blocks[0]
    if type(block) is not Block or type(block.mlp) is not Mlp:
        return False
    extras = [block.attn.q_norm, block.attn.norm, block.mlp.norm, getattr(block.attn, "gate", None)]
    plain_norms = isinstance(block.norm1, nn.LayerNorm) and isinstance(vit.norm, nn.LayerNorm)
    return plain_norms and all(extra is None or isinstance(extra, nn.Identity) for extra in extras)


def _read(path: Path) -> dict[str, Tensor]:
    try:
        # A file in the Hugging Face cache is a link whose own name has the suffix.
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        saved = torch.load(path, map_location="cpu", weights_only=True)
        return dict(saved.get("state_dict", saved.get("model", saved)))
    except (safetensors.SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, AttributeError) as error:
        raise SetupError(
            f"{path} is not a readable safetensors file or PyTorch state dict ({type(error).__name__}); get it again"
        ) from error


def _standard_config(tensors: dict[str, Tensor]) -> dict[str, Any]:
    patches = tensors.get("patch_embed.proj.weight")
    if patches is None:
        raise SetupError("it lacks the tensor patch_embed.proj.weight; a Transformers checkpoint needs its config.json")
    if len(patches) not in _STANDARD_SIZES:
        raise SetupError(
            f"the number of attention heads of a ViT of width {len(patches)} is unknown. Put a config.json beside it: "
            '{"architecture": "vit_base_patch16_224", "model_args": {"embed_dim": ..., "depth": ..., "num_heads": ...}}'
        )
    arguments = {"patch_size": patches.shape[-1], "init_values": 1.0 if "blocks.0.ls1.gamma" in tensors else None}
    return {"architecture": f"vit_{_STANDARD_SIZES[len(patches)]}_patch16_224", "model_args": arguments}


def _fill(vit: VisionTransformer, tensors: dict[str, Tensor]) -> None:
    expected = vit.state_dict()
    for problem, names in (("lacks", set(expected) - set(tensors)), ("has the unknown", set(tensors) - set(expected))):
        if names:
            more = f" and {len(names) - 1} more" if len(names) > 1 else ""
            raise SetupError(f"it {problem} tensor {min(names)}{more}; use a complete checkpoint of this architecture")
    tensors = {name: tensor.float() for name, tensor in tensors.items()}
    prefix = 0 if vit.no_embed_class else vit.num_prefix_tokens
    positions = tensors["pos_embed"].shape[1] - prefix
    if math.isqrt(positions) ** 2 == positions:
        grid = list(vit.patch_embed.grid_size)
        tensors["pos_embed"] = resample_abs_pos_embed(tensors["pos_embed"], grid, num_prefix_tokens=prefix)
    for name, tensor in tensors.items():
        if tensor.shape != expected[name].shape:
            raise SetupError(f"its tensor {name} has shape {list(tensor.shape)}, not {list(expected[name].shape)}")
    vit.load_state_dict(tensors, assign=True)
