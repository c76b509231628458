"""Finds a ViT's tensors in a file as a lab saved it, and gives them timm's names. No code in a file is run."""

import json
import pickle
import re
import zipfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from methods.core.errors import SetupError
from methods.weights import google_layout, transformers_layout
from methods.weights.sources import WeightFiles

Tensors = dict[str, Tensor]

_DEEPEST = 4
_FIRST_LAYER = re.compile(
    r"(.*\.|)(patch_embed\.proj|embeddings\.patch_embeddings\.projection)\.weight|(.*\.|)patch_embed\.backbone\..*"
)
# Of several ViTs, the one that its trainer's authors evaluate. Those that are not named here come between.
_PREFERRED = ("teacher", "base_encoder", "target_encoder", "state_dict", "model")
_AVOIDED = re.compile(r"student|momentum|(\b|_)ema(\b|_)")
_UNUSED = ("head.", "pre_logits.", "pooler.", "classifier.", "mask_token", "masked_embed", "decoder_")
_DINOV2_RENAMES = [
    (r"^blocks\.\d+\.(\d+)\.", r"blocks.\1."),
    (r"\.mlp\.w12\.", ".mlp.fc1."),
    (r"\.mlp\.w3\.", ".mlp.fc2."),
]
# The number of attention heads leaves no trace in the tensors, so a bare checkpoint must be of a standard size.
_STANDARD_SIZES = {192: "tiny", 384: "small", 768: "base", 1024: "large"}


class SavedViT(NamedTuple):
    config: dict[str, Any]
    tensors: Tensors


def read_vit(files: WeightFiles, note: Callable[[str], None]) -> SavedViT:
    if files.checkpoint.suffix.lower() == ".npz":
        return SavedViT(*google_layout.read(files.checkpoint))
    everything = dict(_flattened(_read(files.checkpoint)))
    prefix = _choose_prefix(everything, note)
    tensors = {name.removeprefix(prefix): tensor for name, tensor in everything.items() if name.startswith(prefix)}
    if "model_type" in files.config:
        tensors = transformers_layout.timm_tensors(tensors)
    tensors = _from_dinov2({name: tensor for name, tensor in tensors.items() if not name.startswith(_UNUSED)})
    return SavedViT(files.config or _standard_config(tensors, prefix, note), tensors)


class _Inert:
    """Takes the place of each class and function that a checkpoint names, such as those of its trainer's options."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def _read(path: Path) -> Any:
    try:
        # A file in the Hugging Face cache is a link whose own name has the suffix.
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        # torch cannot list the names in its format from before version 1.6.
        named = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
        with torch.serialization.safe_globals([(_Inert, name) for name in named] or [Namespace]):
            return torch.load(path, map_location="cpu", weights_only=True)
    except PermissionError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from error
    except (safetensors.SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, ValueError, OSError,
            LookupError, TypeError, AttributeError) as error:  # fmt: skip
        raise SetupError(
            f"{path} is not a readable safetensors file or PyTorch state dict ({type(error).__name__}). If it is "
            "damaged, get it again. If it needs code to load, save its tensors alone: no code from a file is run"
        ) from error


def _flattened(saved: Any, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Tensor]]:
    if isinstance(saved, dict) and depth < _DEEPEST:
        for key, value in saved.items():
            if isinstance(value, Tensor):
                yield f"{prefix}{key}", value
            else:
                yield from _flattened(value, f"{prefix}{key}.", depth + 1)


def _choose_prefix(tensors: Tensors, note: Callable[[str], None]) -> str:
    if not tensors:
        raise SetupError("it holds no state dict. In place of a whole model, save its `state_dict()`")
    found = {match[1] or match[3] or "" for match in map(_FIRST_LAYER.fullmatch, tensors) if match}
    # A hybrid ViT's stem may hold layers that are named like a ViT's first.
    prefixes = sorted((prefix for prefix in found if "patch_embed." not in prefix), key=_rank)
    if not prefixes:
        raise SetupError(
            f"it lacks the tensor patch_embed.proj.weight under any prefix, so it is not a ViT with timm's or "
            f"Transformers' names; its tensors are named like {next(iter(tensors))}"
        )
    if len(prefixes) > 1:
        taken, *others = (prefix.rstrip(".") or "the top level" for prefix in prefixes)
        note(f"the checkpoint holds {len(prefixes)} ViTs: {taken} was taken, not {' or '.join(others)}")
    return prefixes[0]


def _rank(prefix: str) -> tuple[bool, bool, list[bool], str]:
    # Release 0.1 read just these places, in this order, and its runs keep their hashes.
    if prefix in (released := ("state_dict.", "model.", "")):
        return False, False, [], str(released.index(prefix))
    return True, bool(_AVOIDED.search(prefix)), [word not in prefix for word in _PREFERRED], prefix


def _from_dinov2(tensors: Tensors) -> Tensors:
    """DINOv2's own code groups blocks, names SwiGLU's layers otherwise, and gives its registers no position."""
    for pattern, replacement in _DINOV2_RENAMES:
        tensors = {re.sub(pattern, replacement, name): tensor for name, tensor in tensors.items()}
    if {"register_tokens", "cls_token", "pos_embed"} <= tensors.keys():
        positions = tensors["pos_embed"].float()
        tensors |= {"cls_token": tensors["cls_token"] + positions[:, :1], "pos_embed": positions[:, 1:]}
        tensors["reg_token"] = tensors.pop("register_tokens")
    return tensors


def _standard_config(tensors: Tensors, prefix: str, note: Callable[[str], None]) -> dict[str, Any]:
    patches = tensors.get("patch_embed.proj.weight")
    if patches is None:
        raise SetupError("it lacks the tensor patch_embed.proj.weight; a Transformers checkpoint needs its config.json")
    width = len(patches)
    if width not in _STANDARD_SIZES:
        raise SetupError(
            f"the number of attention heads of a ViT of width {width} is unknown. Put a config.json beside it: "
            '{"architecture": "vit_base_patch16_224", "model_args": {"embed_dim": ..., "depth": ..., "num_heads": ...}}'
        )
    config: dict[str, Any] = {"architecture": f"vit_{_STANDARD_SIZES[width]}_patch16_224"}
    if width == 384 and "base_encoder" in prefix:
        raise SetupError(
            "MoCo v3's ViT-S has 12 attention heads and timm's has 6, and the tensors do not tell which this is. "
            f"Put a config.json beside it: {json.dumps(config | {'model_args': {'num_heads': 12}})}"
        )
    arguments = {"patch_size": patches.shape[-1], "init_values": 1.0 if "blocks.0.ls1.gamma" in tensors else None}
    if "reg_token" in tensors:
        arguments["reg_tokens"] = tensors["reg_token"].shape[1]
    if "pos_embed" in tensors and (tensors["pos_embed"].shape[1] ** 0.5).is_integer():
        arguments["no_embed_class"] = True
    if "fc_norm.weight" in tensors:
        note("the checkpoint has fc_norm, as a fine-tuned MAE has, so the feature is the mean of the patch tokens")
        config["pooling"] = "avg"
    return config | {"model_args": arguments}
