"""A digest of what an object holds, for noticing that it has changed."""

import hashlib
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


def raw_bytes(tensor: Tensor) -> memoryview:
    flat = tensor.detach().cpu().contiguous().as_strided([tensor.numel()], [1])
    return flat.view(torch.uint8).numpy().data


def content_digest(value: Any) -> str:
    """Covers tensors, modules with all their attributes but the train mode, containers, and else the repr."""
    digest = hashlib.sha256()
    visiting: set[int] = set()

    def visit(item: Any) -> None:
        if isinstance(item, Tensor):
            digest.update(f"{item.dtype}{tuple(item.shape)}".encode())
            digest.update(raw_bytes(item))
        elif isinstance(item, np.ndarray):
            digest.update(f"{item.dtype}{item.shape}".encode() + item.tobytes())
        elif isinstance(item, torch.Generator):
            visit(item.get_state())
        elif not isinstance(item, nn.Module | dict | list | tuple):
            digest.update(f"{item!r};".encode())
        elif id(item) not in visiting:
            visiting.add(id(item))
            digest.update(f"{type(item).__qualname__}(".encode())
            if isinstance(item, nn.Module):
                visit({name: attribute for name, attribute in vars(item).items() if name != "training"})
            else:
                for part in item.items() if isinstance(item, dict) else item:
                    visit(part)
            digest.update(b")")
            visiting.remove(id(item))

    visit(value)
    return digest.hexdigest()
