"""CLIP checkpoints in open_clip's layout, expressed in that of Transformers."""

import re
from typing import Any

from torch import Tensor

from methods.core.errors import SetupError

FIRST_LAYER = "visual.conv1.weight"
# open_clip's defaults. Any other key changes the architecture.
_VISION = {"width": 768, "layers": 12, "mlp_ratio": 4, "head_width": 64, "patch_size": 16, "image_size": 224}
_TEXT = {"width": 512, "layers": 12, "mlp_ratio": 4, "heads": 8, "context_length": 77, "vocab_size": 49408}
_RENAMES = [
    (r"^visual\.proj$", "visual_projection.weight"),
    (r"^text_projection$", "text_projection.weight"),
    (r"^visual\.", "vision_model."),
    (r"^(transformer|token_embedding|positional_embedding|ln_final)", r"text_model.\1"),
    (r"\.conv1", ".embeddings.patch_embedding"),
    (r"\.(class|token)_embedding", r".embeddings.\1_embedding"),
    (r"\.positional_embedding", ".embeddings.position_embedding.weight"),
    (r"\.transformer\.resblocks", ".encoder.layers"),
    (r"\.ln_pre", ".pre_layrnorm"),
    (r"\.ln_post", ".post_layernorm"),
    (r"\.ln_final", ".final_layer_norm"),
    (r"\.ln_(\d)", r".layer_norm\1"),
    (r"\.attn\.", ".self_attn."),
    (r"\.c_fc", ".fc1"),
    (r"\.c_proj", ".fc2"),
]


def transformers_config(saved: dict[str, Any]) -> dict[str, Any]:
    """`saved` is an open_clip_config.json."""
    try:
        model, pixels = saved.get("model_cfg", saved), saved.get("preprocess_cfg", {})
        vision, text = _VISION | model["vision_cfg"], _TEXT | model["text_cfg"]
        if unknown := (vision.keys() - _VISION.keys()) | (text.keys() - _TEXT.keys()):
            raise SetupError(f"of open_clip's models, only plain CLIP is supported; this one sets {min(unknown)}")
        activation = "quick_gelu" if model.get("quick_gelu") else "gelu"
        return {key: pixels[key] for key in ("mean", "std", "resize_mode") if key in pixels} | {
            "model_type": "clip",
            "projection_dim": model["embed_dim"],
            "vision_config": _tower(vision, vision["width"] // vision["head_width"], activation)
            | {"patch_size": vision["patch_size"]},
            "text_config": _tower(text, text["heads"], activation)
            | {"max_position_embeddings": text["context_length"], "vocab_size": text["vocab_size"]}
            | {"bos_token_id": text["vocab_size"] - 2, "eos_token_id": text["vocab_size"] - 1},
        }
    except (KeyError, TypeError, ZeroDivisionError) as error:
        raise SetupError(f"its open_clip_config.json does not describe a CLIP ({error!r})") from error


def _tower(sizes: dict[str, Any], heads: int, activation: str) -> dict[str, Any]:
    return {
        "hidden_size": sizes["width"],
        "intermediate_size": int(sizes["width"] * sizes["mlp_ratio"]),
        "num_hidden_layers": sizes["layers"],
        "num_attention_heads": heads,
        "hidden_act": activation,
    }


def transformers_tensors(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    renamed: dict[str, Tensor] = {}
    for name, tensor in tensors.items():
        for pattern, replacement in _RENAMES:
            name = re.sub(pattern, replacement, name)
        if "in_proj_" in name:
            parts = zip("qkv", tensor.chunk(3), strict=True)
            renamed |= {name.replace("in_proj_", f"{letter}_proj."): part for letter, part in parts}
        else:
            renamed[name] = tensor.T if name.endswith("_projection.weight") else tensor
    return renamed
