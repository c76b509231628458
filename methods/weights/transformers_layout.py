"""ViT, DINOv2, CLIP and SigLIP checkpoints in the Transformers layout, expressed in timm's."""

import re
from functools import partial
from typing import Any

import torch
from timm.layers import SwiGLUPacked
from torch import Tensor, nn

from methods.core.errors import SetupError

_ACTIVATIONS = {"gelu": "gelu", "gelu_new": "gelu_tanh", "gelu_pytorch_tanh": "gelu_tanh", "quick_gelu": "quick_gelu"}
# What Transformers takes where a config.json is silent: the activation, the LayerNorms' ε and the patch size.
_DEFAULTS = {
    "vit": ("gelu", 1e-12, 16),
    "dinov2": ("gelu", 1e-6, 14),
    "dinov2_with_registers": ("gelu", 1e-6, 14),
    "clip": ("quick_gelu", 1e-5, 32),
    "siglip": ("gelu_pytorch_tanh", 1e-6, 16),
}
_RENAMES = [
    (r"^embeddings\.(cls_token|mask_token|register_tokens|position_ids)", r"\1"),
    (r"^embeddings\.class_embedding", "cls_token"),
    (r"^embeddings\.position_embedding(s|\.weight)", "pos_embed"),
    (r"^embeddings\.patch_embedding(s\.projection)?", "patch_embed.proj"),
    (r"^pre_layrnorm\.", "norm_pre."),
    (r"^(post_)?layernorm\.", "norm."),
    (r"^(encoder\.)?layers?\.", "blocks."),
    (r"^head\.probe", "attn_pool.latent"),
    (r"^head\.layernorm", "attn_pool.norm"),
    (r"^head\.(attention\.|(?=mlp))", "attn_pool."),
    (r"\.(attention\.attention|self_attn|attention(?=\.._proj))\.", ".attn."),
    (r"\.(q|k|v)(uery|ey|alue)\.", r".\1_proj."),
    (r"\.(o|out)_proj", ".proj"),
    (r"\.attention\.output\.dense", ".attn.proj"),
    (r"\.intermediate\.dense", ".mlp.fc1"),
    (r"\.output\.dense", ".mlp.fc2"),
    (r"\.weights_in", ".fc1"),
    (r"\.(weights_out|down_proj)", ".fc2"),
    (r"\.(layernorm_before|layer_norm1)", ".norm1"),
    (r"\.(layernorm_after|layer_norm2)", ".norm2"),
    (r"\.layer_scale(\d)\.lambda1", r".ls\1.gamma"),
]
_JOINED = {"qkv": ("q_proj", "k_proj", "v_proj"), "fc1": ("gate_proj", "up_proj")}


def timm_arguments(config: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of timm's VisionTransformer for this config.json."""
    kind, config = str(config["model_type"]).removesuffix("_vision_model"), config.get("vision_config") or config
    if kind not in _DEFAULTS:
        raise SetupError(
            f"of Transformers models, only ViT, DINOv2, CLIP and SigLIP are supported; this is {kind!r}. "
            "For DINOv3, give the timm tag of the same weights"
        )
    usual_activation, epsilon, patch = _DEFAULTS[kind]
    activation = config.get("hidden_act", usual_activation)
    if activation not in _ACTIVATIONS:
        raise SetupError(f"its activation {activation!r} is not one of {', '.join(_ACTIVATIONS)}")
    dino = kind.startswith("dinov2")
    width = config.get("hidden_size", 768)
    arguments = {
        "patch_size": config.get("patch_size", patch),
        "embed_dim": width,
        "depth": config.get("num_hidden_layers", 12),
        "num_heads": config.get("num_attention_heads", 12),
        # timm rounds width × ratio down, so half a unit guards against a product just below the integer.
        "mlp_ratio": config.get("mlp_ratio", 4) if dino else (config.get("intermediate_size", 3072) + 0.5) / width,
        "qkv_bias": config.get("qkv_bias", True),
        "init_values": 1.0 if dino else None,
        "act_layer": _ACTIVATIONS[activation],
        "norm_layer": partial(nn.LayerNorm, eps=config.get("layer_norm_eps", epsilon)),
        "pre_norm": kind == "clip",
    }
    if kind == "siglip":
        arguments |= {"class_token": False, "global_pool": "map"}
    if kind == "dinov2_with_registers":
        arguments |= {"reg_tokens": config.get("num_register_tokens", 4), "no_embed_class": True}
    if config.get("use_swiglu_ffn"):
        hidden = (int(int(width * arguments["mlp_ratio"]) * 2 / 3) + 7) // 8 * 8
        arguments |= {"mlp_layer": SwiGLUPacked, "act_layer": nn.SiLU, "mlp_ratio": (2 * hidden + 0.5) / width}
    return arguments


def timm_tensors(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    renamed: dict[str, Tensor] = {}
    for name, tensor in tensors.items():
        for pattern, replacement in _RENAMES:
            name = re.sub(pattern, replacement, name)
        if "in_proj_" in name:
            query, key, value = tensor.chunk(3)
            renamed |= {name.replace("in_proj_", "q."): query, name.replace("in_proj_", "kv."): torch.cat([key, value])}
        else:
            renamed[name] = tensor.reshape(1, -1, tensor.shape[-1]) if name in ("cls_token", "pos_embed") else tensor
    for whole, layers in _JOINED.items():
        for name in sorted({re.sub("|".join(layers), whole, name) for name in renamed} - set(renamed)):
            parts = [name.replace(whole, layer) for layer in layers]
            if absent := [part for part in parts if part not in renamed]:
                raise SetupError(f"it lacks the tensor {absent[0]}")
            renamed[name] = torch.cat([renamed.pop(part) for part in parts])
    return renamed
