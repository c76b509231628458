"""Chooses the device and the precision."""

import re

import torch

from harness.errors import UsageError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def find_device(name: str) -> torch.device:
    name = name.strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device("cpu")
    match = re.fullmatch(r"(?:cuda:)?([0-9]{1,3})|cuda", name)
    if not match:
        raise UsageError(f"unknown device {name!r}; use auto, cpu, cuda or cuda:N")
    index, count = int(match[1] or 0), torch.cuda.device_count()
    if index >= count:
        present = f"only cuda:0 to cuda:{count - 1}" if count else "no CUDA GPU"
        raise UsageError(f"the device cuda:{index} is absent: torch sees {present} here. Use another, or cpu")
    return torch.device("cuda", index)


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        # With no GPU in sight, this is a cluster's login node, which plans for current ones.
        return not torch.cuda.is_available() or torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def choose_precision(name: str, device: torch.device) -> str:
    if name == "auto":
        return "bf16" if has_fast_bf16(device) else "fp32"
    return name
