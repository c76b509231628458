"""Chooses the device and the precision."""

import re
import subprocess
import sys
import warnings
from collections.abc import Sequence

import torch

from harness import children
from harness.errors import UsageError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


_OTHER_BUILD = (
    "Take its index from pytorch.org/get-started, and run `make install TORCH_INDEX=URL` "
    "or `pip install --force-reinstall --index-url URL torch torchvision`"
)


def find_device(name: str) -> torch.device:
    device = _named(name)
    if device.type == "cuda":
        _try_a_kernel(device)
    return device


def find_devices_for_workers(names: Sequence[str]) -> list[torch.device]:
    """GPUs are tried in a child process, since this one would hold on to memory on each."""
    devices = [_named(name) for name in names]
    if gpus := sorted({str(device) for device in devices if device.type == "cuda"}):
        command = [*children.command(__name__), *gpus]
        tried = subprocess.run(command, env=children.environment(), capture_output=True, encoding="utf-8")
        if tried.returncode:
            raise UsageError(tried.stdout.strip() or f"trying {', '.join(gpus)} failed: {tried.stderr.strip()}")
    return devices


def _named(name: str) -> torch.device:
    name = name.strip().lower()
    if name == "auto":
        # Unlike is_available(), this also sees a GPU whose driver is too old, which the user should hear about.
        name = "cuda" if torch.cuda.device_count() else "cpu"
    if name == "cpu":
        return torch.device("cpu")
    match = re.fullmatch(r"(?:cuda:)?([0-9]{1,3})|cuda", name)
    if not match:
        raise UsageError(f"unknown device {name!r}; use auto, cpu, cuda or cuda:N")
    index, count = int(match[1] or 0), torch.cuda.device_count()
    if index >= count and not (torch.version.cuda or torch.version.hip):
        raise UsageError(
            f"the device cuda:{index} is absent: this torch is for CPUs. Install a CUDA build. {_OTHER_BUILD}"
        )
    if index >= count:
        present = f"only cuda:0 to cuda:{count - 1}" if count else "no CUDA GPU"
        raise UsageError(f"the device cuda:{index} is absent: torch sees {present} here. Use another, or cpu")
    return torch.device("cuda", index)


def _try_a_kernel(device: torch.device) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(2, device=device).sum().item()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0].partition(" Please ")[0].rstrip(".")
        advice = "Choose another GPU"
        if re.search("driver|kernel image", cause):
            advice = (
                "Builds for CUDA 13 need driver 580 and a T4 or a newer card. With an older driver, or a V100, "
                f"install the build for CUDA 12.6. {_OTHER_BUILD}"
            )
        raise UsageError(
            f"torch {torch.__version__} cannot compute on {device}: {cause}.\n"
            f"{advice}. To use the CPU, add --device cpu"
        ) from None


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        # With no GPU in sight, this is a cluster's login node, which plans for current ones.
        return not torch.cuda.is_available() or torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def choose_precision(name: str, device: torch.device) -> str:
    """`auto` never means fp16, which has not been measured on the cards that would need it."""
    if name == "auto":
        return "bf16" if has_fast_bf16(device) else "fp32"
    return name


if __name__ == "__main__":
    try:
        for gpu in sys.argv[1:]:
            find_device(gpu)
    except UsageError as refusal:
        print(refusal)
        sys.exit(2)
