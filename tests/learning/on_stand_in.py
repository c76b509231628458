"""Prints, for each method named, its misplaced tensor and where a training step makes the host wait for the GPU."""

import json
import sys
import traceback

import torch
from torch import Tensor

from harness.checking import stand_in
from harness.checking.placement import find_fault
from harness.checking.stand_in import _on_gpu, _tensors
from methods.core import step

WAITING = {
    *("item", "tolist", "__bool__", "__int__", "__float__", "__index__", "equal", "allclose", "nonzero", "argwhere"),
    *("unique", "unique_consecutive", "masked_select", "bincount", "new_tensor"),
    *(f"linalg_{name}" for name in ("inv", "solve", "cholesky", "eigh", "svd", "pinv", "lstsq")),
}


def makes_host_wait(name, args, kwargs, result):
    if name in stand_in._MOVES:
        return _on_gpu(args[0]) != _on_gpu(result) and not kwargs.get("non_blocking")
    if name in ("__getitem__", "__setitem__"):
        fills = name == "__setitem__" and not isinstance(args[2], Tensor)
        return _on_gpu(args[0]) and any(
            not _on_gpu(part) or part.ndim == 0 or (part.dtype == torch.bool and not fills)
            if isinstance(part, Tensor)
            else isinstance(part, list)
            for part in (args[1] if isinstance(args[1], tuple) else [args[1]])
        )
    if name in ("tensor", "as_tensor", "asarray"):
        return _on_gpu(result) and not (isinstance(args[0], Tensor) and _on_gpu(args[0]))
    waits = name in WAITING or (name in ("where", "one_hot") and len(args) + len(kwargs) == 1)
    return waits and any(map(_on_gpu, _tensors(args)))


class Watching(stand_in.StandIn):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        result, name = super().__torch_function__(function, types, args, kwargs), getattr(function, "__name__", "")
        if makes_host_wait(name, args, kwargs or {}, result):
            stack = traceback.extract_stack()[:-1]
            # torch's clipping groups the gradients in C++, which sees past the stand-in, and moves its factor to them.
            if name == "to" and stack[-1].filename == torch.nn.utils.clip_grad.__file__:
                return result
            if any((frame.filename, frame.name) == (step.__file__, "__call__") for frame in stack):
                frame = [frame for frame in stack if "site-packages" not in frame.filename][-1]
                self.waits.add(f"{name} in {frame.filename}, line {frame.lineno}: {frame.line}")
        return result


findings = []
with Watching() as watching:
    for method in sys.argv[2:]:
        watching.waits = set()
        findings.append([find_fault(method, {}, getattr(torch, sys.argv[1])), sorted(watching.waits)])
print(json.dumps(findings))
