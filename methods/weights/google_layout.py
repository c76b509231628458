"""Google's `.npz` checkpoints of ViT. Their shapes tell the whole architecture, and timm converts the arrays."""

import math
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor

from methods.core.errors import SetupError

_ARCHITECTURE = "vit_base_patch16_224"
_BLOCK = "Transformer/encoderblock_0"
_KNOWN = re.compile(
    r"(opt/target/)?(cls|(embedding|head|pre_logits)/.*|Transformer/(encoder_norm|posembed_input)/.*|Transformer/"
    r"encoderblock_(?P<block>\d+)/(LayerNorm_[02]|MlpBlock_3|MultiHeadDotProductAttention_1/(query|key|value|out))/.*)"
    r"|opt/state/.*|extra/.*"
)


def read(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return a config and tensors in timm's layout."""
    try:
        with np.load(path) as arrays:
            arguments = _arguments(arrays)
        with torch.device("meta"):
            vit = timm.create_model(_ARCHITECTURE, num_classes=0, **arguments)
        vit.to_empty(device="cpu").load_pretrained(str(path))
    except SetupError:
        raise
    except KeyError as error:
        raise SetupError(f"it lacks an array ({error.args[0]}); use a complete checkpoint of Google's ViT") from error
    except (OSError, EOFError, ValueError, TypeError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise SetupError(f"{path} is not a readable .npz checkpoint of Google's ViT ({error})") from error
    return {"architecture": _ARCHITECTURE, "model_args": arguments}, dict(vit.state_dict())


def _arguments(arrays: Any) -> dict[str, Any]:
    matches = {name: _KNOWN.fullmatch(name) for name in arrays.files}
    if unknown := [name for name, match in matches.items() if not match]:
        raise SetupError(f"it has the unknown array {unknown[0]}; of .npz files, only Google's plain ViT is supported")
    prefix = "opt/target/" if "opt/target/cls" in matches else ""
    patch, _, _, width = arrays[f"{prefix}embedding/kernel"].shape
    positions = arrays[f"{prefix}Transformer/posembed_input/pos_embedding"].shape[1]
    return {
        "img_size": patch * math.isqrt(positions - 1),
        "patch_size": patch,
        "embed_dim": width,
        "num_heads": len(arrays[f"{prefix}{_BLOCK}/MultiHeadDotProductAttention_1/query/bias"]),
        "mlp_ratio": (len(arrays[f"{prefix}{_BLOCK}/MlpBlock_3/Dense_0/bias"]) + 0.5) / width,
        "depth": 1 + max(int(match["block"] or 0) for match in matches.values() if match),
    }
