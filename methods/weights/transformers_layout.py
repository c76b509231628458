"""ViT and DINOv2 checkpoints in the Transformers layout, expressed in timm's."""

import re
from functools import partial
from typing import Any

import torch
from timm.layers import SwiGLUPacked
from torch import Tensor, nn

from methods.core.errors import SetupError

_ACTIVATIONS = {"gelu": "gelu", "gelu_new": "gelu_tanh", "gelu_pytorch_tanh": "gelu_tanh", "quick_gelu": "quick_gelu"}
_RENAMES = [
    (r"^embeddings\.(cls_token|mask_token|register_tokens)", r"\1"),
    (r"^embeddings\.position_embeddings", "pos_embed"),
    (r"^embeddings\.patch_embeddings\.projection", "patch_embed.proj"),
    (r"^layernorm\.", "norm."),
    (r"^encoder\.layer\.", "blocks."),
    (r"\.attention\.attention\.", ".attn."),
    (r"\.attention\.output\.dense", ".attn.proj"),
    (r"\.intermediate\.dense", ".mlp.fc1"),
    (r"\.output\.dense", ".mlp.fc2"),
    (r"\.weights_in", ".fc1"),
    (r"\.weights_out", ".fc2"),
    (r"\.layernorm_before", ".norm1"),
    (r"\.layernorm_after", ".norm2"),
    (r"\.layer_scale(\d)\.lambda1", r".ls\1.gamma"),
]


def timm_arguments(config: dict[str, Any]) -> dict[str, Any]:
    """Arguments of timm's VisionTransformer for this config.json."""
    kind, activation = config["model_type"], config.get("hidden_act", "gelu")
    if kind not in ("vit", "dinov2", "dinov2_with_registers"):
        raise SetupError(
            f"of Transformers models, only ViT and DINOv2 are supported; this is {kind!r}. "
            "For CLIP, SigLIP or DINOv3, give the timm tag of the same weights"
        )
    if activation not in _ACTIVATIONS:
        raise SetupError(f"its activation {activation!r} is not one of {', '.join(_ACTIVATIONS)}")
    dino = kind != "vit"
    width = config.get("hidden_size", 768)
    arguments = {
        "patch_size": config.get("patch_size", 14 if dino else 16),
        "embed_dim": width,
        "depth": config.get("num_hidden_layers", 12),
        "num_heads": config.get("num_attention_heads", 12),
        "mlp_ratio": config.get("mlp_ratio", 4) if dino else config.get("intermediate_size", 3072) / width,
        "qkv_bias": config.get("qkv_bias", True),
        "init_values": 1.0 if dino else None,
        "act_layer": _ACTIVATIONS[activation],
        "norm_layer": partial(nn.LayerNorm, eps=config.get("layer_norm_eps", 1e-6 if dino else 1e-12)),
    }
    if kind == "dinov2_with_registers":
        arguments |= {"reg_tokens": config.get("num_register_tokens", 4), "no_embed_class": True}
    if config.get("use_swiglu_ffn"):
        hidden = (int(int(width * arguments["mlp_ratio"]) * 2 / 3) + 7) // 8 * 8
        # timm rounds width × ratio down, so half a unit guards against a product just below the integer.
        arguments |= {"mlp_layer": SwiGLUPacked, "act_layer": nn.SiLU, "mlp_ratio": (2 * hidden + 0.5) / width}
    return arguments


def timm_tensors(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    renamed = {}
    for name, tensor in tensors.items():
        for pattern, replacement in _RENAMES:
            name = re.sub(pattern, replacement, name)
        renamed[name] = tensor
    joint = {re.sub(r"\.(query|key|value)\.", ".qkv.", name) for name in renamed} - set(renamed)
    for name in sorted(joint):
        parts = [name.replace(".qkv.", f".{part}.") for part in ("query", "key", "value")]
        if absent := [part for part in parts if part not in renamed]:
            raise SetupError(f"it lacks the tensor {absent[0]}")
        renamed[name] = torch.cat([renamed.pop(part) for part in parts])
    return renamed
