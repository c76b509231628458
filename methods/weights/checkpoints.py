"""Finds a ViT's tensors in a file as a lab saved it, and gives them timm's names. No code in a file is run."""

import pickle
import re
import zipfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from methods.core.errors import SetupError
from methods.weights import google_layout, open_clip_layout, transformers_layout
from methods.weights.sources import WeightFiles

Tensors = dict[str, Tensor]

_DEEPEST = 4
_FIRST_LAYER = re.compile(
    r"(.*\.|)(patch_embed\.proj|embeddings\.patch_embedding(?:s\.projection)?)\.weight|(.*\.|)patch_embed\.backbone\..*"
)
# Of several ViTs, the one that its trainer's authors evaluate comes first, and its helpers in training come last.
_PREFERRED = re.compile(r"teacher|base_encoder|target_encoder|encoder_q", re.IGNORECASE)
_AVOIDED = re.compile(r"student|momentum|encoder_k|(\b|_)ema(\b|_)", re.IGNORECASE)
_USUAL_PLACES = ("state_dict.", "model.", "")
_UNUSED = ("head.", "pre_logits.", "pooler.", "classifier.", "mask_token", "masked_embed", "decoder_", "position_ids")
_TEXT_SIDE = ("text_model.", "text_projection.", "visual_projection.", "logit_")
_DINOV2_RENAMES = [
    (r"^blocks\.\d+\.(\d+)\.", r"blocks.\1."),
    (r"\.mlp\.w12\.", ".mlp.fc1."),
    (r"\.mlp\.w3\.", ".mlp.fc2."),
]


class SavedViT(NamedTuple):
    config: dict[str, Any]
    tensors: Tensors
    text_side: Tensors = {}
    """Of CLIP and SigLIP: the text tower, the projections and the logit scale, with the names of Transformers."""
    prefixes: tuple[str, ...] = ("",)
    """Of each ViT in the file. The first was taken."""


def _without_open_clips_names(tensors: dict[str, Tensor], files: WeightFiles) -> dict[str, Tensor]:
    """Return tensors in open_clip's layout under the names of Transformers, and any others as they are."""
    roots = [name for name in tensors if name.endswith(open_clip_layout.FIRST_LAYER)]
    if not roots:
        return tensors
    if files.config.get("model_type") != "clip" or len(roots) > 1:
        raise SetupError(
            "a file in open_clip's layout must hold one model, and have its open_clip_config.json beside it: "
            "the tensors do not tell GELU from QuickGELU"
        )
    root = roots[0].removesuffix(open_clip_layout.FIRST_LAYER)
    return open_clip_layout.transformers_tensors(_under(root, tensors))


def read_vit(files: WeightFiles, note: Callable[[str], None] = lambda text: None) -> SavedViT:
    if files.checkpoint.suffix.lower() == ".npz":
        return SavedViT(*google_layout.read(files.checkpoint))
    everything = {name: tensor for shard in files.shards for name, tensor in _flattened(_read(shard))}
    everything = _without_open_clips_names(everything, files)
    prefixes = _prefixes(everything, note)
    tensors, model = _under(prefixes[0], everything), _under(prefixes[0].removesuffix("vision_model."), everything)
    if "model_type" in files.config:
        tensors = transformers_layout.timm_tensors(tensors)
    tensors = _from_dinov2({name: tensor for name, tensor in tensors.items() if not name.startswith(_UNUSED)})
    config = files.config if files.config.keys() - {"num_heads"} else _config_from_shapes(tensors, files, note)
    text_side = {name: t for name, t in model.items() if name.startswith(_TEXT_SIDE) and "position_ids" not in name}
    return SavedViT(config, tensors, text_side, prefixes)


def _under(prefix: str, tensors: Tensors) -> Tensors:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


class _Inert:
    """Takes the place of each class and function that a checkpoint names, such as those of its trainer's options."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def _read(path: Path) -> Any:
    if _is_torchscript(path):
        raise SetupError(
            "it is a TorchScript archive, which holds code and so is not opened. OpenAI's ViT-B-16.pt is one; "
            "its weights are also in the repository openai/clip-vit-base-patch16, which --backbone takes"
        )
    try:
        # A file in the Hugging Face cache is a link whose own name has the suffix.
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        # torch cannot list the names in its format from before version 1.6.
        named = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
        with torch.serialization.safe_globals([(_Inert, name) for name in named] or [Namespace]):
            return torch.load(path, map_location="cpu", weights_only=True)
    except (PermissionError, FileNotFoundError) as error:
        raise SetupError(f"cannot read {path}: {error.strerror or 'it does not exist'}") from error
    except (safetensors.SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, ValueError, OSError,
            LookupError, TypeError, AttributeError) as error:  # fmt: skip
        raise SetupError(
            f"{path} is not a readable safetensors file or PyTorch state dict ({type(error).__name__}). If it is "
            "damaged, get it again. If it needs code to load, save its tensors alone: no code from a file is run"
        ) from error


def _is_torchscript(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return any(name.endswith("/constants.pkl") for name in archive.namelist())
    return False


def _flattened(saved: Any, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Tensor]]:
    if isinstance(saved, dict) and depth < _DEEPEST:
        for key, value in saved.items():
            if isinstance(value, Tensor):
                yield f"{prefix}{key}", value
            else:
                yield from _flattened(value, f"{prefix}{key}.", depth + 1)


def _prefixes(tensors: Tensors, note: Callable[[str], None]) -> tuple[str, ...]:
    if not tensors:
        raise SetupError("it holds no state dict. In place of a whole model, save its `state_dict()`")
    found = {match[1] or match[3] or "" for match in map(_FIRST_LAYER.fullmatch, tensors) if match}
    # A hybrid ViT's stem may hold layers that are named like a ViT's first.
    prefixes = sorted((prefix for prefix in sorted(found) if "patch_embed." not in prefix), key=_rank)
    if not prefixes:
        raise SetupError(
            f"it lacks the tensor patch_embed.proj.weight under any prefix, so it is not a ViT with timm's or "
            f"Transformers' names; its tensors are named like {next(iter(tensors))}"
        )
    if len(prefixes) > 1:
        taken, *others = (prefix.rstrip(".") or "the top level" for prefix in prefixes)
        if _rank(prefixes[0]) == _rank(prefixes[1]):
            raise SetupError(f"it holds the ViTs {taken} and {others[0]}; save the one that you mean alone")
        note(f"the checkpoint holds {len(prefixes)} ViTs: {taken} was taken, not {' or '.join(others)}")
    return tuple(prefixes)


def _rank(prefix: str) -> tuple[bool, ...]:
    return not _PREFERRED.search(prefix), bool(_AVOIDED.search(prefix)), *(prefix != place for place in _USUAL_PLACES)


def _from_dinov2(tensors: Tensors) -> Tensors:
    """DINOv2's own code groups blocks, names SwiGLU's layers otherwise, and gives its registers no position."""
    for pattern, replacement in _DINOV2_RENAMES:
        tensors = {re.sub(pattern, replacement, name): tensor for name, tensor in tensors.items()}
    if {"register_tokens", "cls_token", "pos_embed"} <= tensors.keys():
        positions = tensors["pos_embed"].float()
        tensors |= {"cls_token": tensors["cls_token"] + positions[:, :1], "pos_embed": positions[:, 1:]}
        tensors["reg_token"] = tensors.pop("register_tokens")
    return tensors


def _config_from_shapes(tensors: Tensors, files: WeightFiles, note: Callable[[str], None]) -> dict[str, Any]:
    patches = tensors.get("patch_embed.proj.weight")
    if patches is None:
        raise SetupError("it lacks the tensor patch_embed.proj.weight; a Transformers checkpoint needs its config.json")
    if not files.config:
        raise SetupError(
            f"its tensors do not tell the number of attention heads. Write it into "
            f'{files.checkpoint.with_name("config.json")}, as in {{"num_heads": {max(1, len(patches) // 64)}}}. '
            f"Most ViTs of width {len(patches)} have that many, but not all: MoCo v3's ViT-S has 12"
        )
    config: dict[str, Any] = {"architecture": "vit_base_patch16_224"}
    arguments = files.config | {
        "embed_dim": len(patches),
        "depth": len({name.split(".")[1] for name in tensors if name.startswith("blocks.")}),
        "patch_size": patches.shape[-1],
        "init_values": 1.0 if "blocks.0.ls1.gamma" in tensors else None,
    }
    if "reg_token" in tensors:
        arguments["reg_tokens"] = tensors["reg_token"].shape[1]
    if "pos_embed" in tensors and (tensors["pos_embed"].shape[1] ** 0.5).is_integer():
        arguments["no_embed_class"] = True
    if "fc_norm.weight" in tensors:
        note("the checkpoint has fc_norm, as a fine-tuned MAE has, so the feature is the mean of the patch tokens")
        config["pooling"] = "avg"
    return config | {"model_args": arguments}
