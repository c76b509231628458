"""What a record says about the computer and the code, and how the process is set up for a run."""

import ctypes
import gc
import json
import os
import platform
import re
import resource
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import distribution, version
from pathlib import Path

import torch

import harness
from harness.terminal import counted

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
RUNS_ON_DEVICE = "HARNESS_RUNS_ON_DEVICE"
"""The variable in which a launcher says how many runs it keeps on this process's device."""
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """By default glibc returns each large tensor to the system, and every step pays to fault its pages in again."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 64 * 2**20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def use_device(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.set_device(device)
        # The patch embedding is a convolution, which would otherwise compute "fp32" with 10 bits.
        torch.backends.cudnn.allow_tf32 = False


def synchronize(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def reset_peak_memory(device: torch.device) -> None:
    gc.collect()
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    elif _GLIBC:
        _GLIBC.malloc_trim(0)
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")


def peak_memory(device: torch.device) -> int:
    """Return the peak bytes of the tensors on a GPU, or else of the whole process."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    if kilobytes := _proc_field("self/status", "VmHWM"):
        return 1024 * int(kilobytes.split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{_proc_field('cpuinfo', 'model name') or platform.machine()}, {counted(torch.get_num_threads(), 'thread')}"


def runs_on_device() -> int:
    return int(os.environ.get(RUNS_ON_DEVICE, 1))


def _proc_field(file: str, field: str) -> str | None:
    with suppress(OSError):
        match = re.search(rf"^{field}\s*:\s*(.+)$", Path("/proc", file).read_text(), re.MULTILINE)
        return match and match[1]
    return None


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torchvision", "timm", "numpy", "pillow")}
    return {
        "harness": harness.__version__,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
    } | libraries


def commit() -> str | None:
    """Return the git commit of the harness's own checkout, or of the one that pip installed it from."""
    root = Path(harness.__file__).resolve().parents[1]
    with suppress(OSError, ImportError, KeyError, subprocess.SubprocessError):
        if not (root / ".git").exists():
            return json.loads(distribution("cil-harness").read_text("direct_url.json") or "{}")["vcs_info"]["commit_id"]
        command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout.strip()
    return None
