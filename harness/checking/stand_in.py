"""A pretend CUDA device. The CPU computes, and we keep track of which tensors would be on the GPU.

It refuses what CUDA would refuse, and notes where the host would wait. It runs no CUDA kernel, and sees nothing of a
backward pass. It changes torch for good, so it needs a process of its own.
"""

import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any
from unittest.mock import Mock, patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

GPU = torch.device("cuda", 0)
_MOVES = {"to", "cuda", "cpu", "type_as"}
_FIRST_DECIDES = {"copy_", "expand_as", "view_as", "reshape_as", "new_tensor", "tensor", "as_tensor", "asarray"}
_UNCHECKED = {"__set__", "_parse_to", "_has_compatible_shallow_copy_type", "is_same_size", "result_type"}
_WAITING = {
    *("item", "tolist", "__bool__", "__int__", "__float__", "__index__", "equal", "allclose", "nonzero", "argwhere"),
    *("unique", "unique_consecutive", "masked_select", "bincount", "new_tensor"),
    *(f"linalg_{name}" for name in ("inv", "solve", "cholesky", "eigh", "svd", "pinv", "lstsq")),
}


class Misplaced(RuntimeError):
    """What would have been an error on a GPU."""


class StandIn(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.waits: list[tuple[str, traceback.StackSummary]] = []
        _pretend_cuda_is_there()
        # A mode holds for one thread, and the loader has its own.
        submit = ThreadPoolExecutor.submit
        patch.object(ThreadPoolExecutor, "submit", lambda pool, *work: submit(pool, self._watching, *work)).start()

    def _watching(self, work: Callable[..., Any], *args: Any) -> Any:
        with self:
            return work(*args)

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name in _UNCHECKED:
            return function(*args, **kwargs)
        if name == "pin_memory":
            return args[0]
        if name == "__get__":
            return _attribute(function, args[0])
        if name in _MOVES:
            return self._move(name, args[0], [*args[1:], *kwargs.values()], kwargs)
        kwargs.pop("pin_memory", None)
        inputs = list(_tensors([args, kwargs]))
        if (device := kwargs.get("device")) is not None:
            gpu, kwargs["device"] = _is_gpu(device), "cpu" if _is_gpu(device) else device
        elif name in _FIRST_DECIDES:
            gpu = bool(args) and isinstance(args[0], Tensor) and _on_gpu(args[0])
        else:
            gpu = _check_index(name, *args) if name in ("__getitem__", "__setitem__") else _check_mix(name, inputs)
        if gpu and name in ("numpy", "__array__"):
            raise Misplaced("NumPy cannot read a tensor that is on the GPU; call .cpu() first")
        if (generator := kwargs.get("generator")) is not None and _is_gpu(generator.device) != gpu:
            where = "is on the CPU, and draws for the GPU" if gpu else "is on the GPU, and draws for the CPU"
            raise Misplaced(f"the generator of {name} {where}; give task.generator(name, device) the tensor's device")
        if gpu and _makes_host_wait(name, args, kwargs):
            self._wait(name)
        result = function(*args, **kwargs)
        if name in ("as_tensor", "asarray") and gpu != _on_gpu(result):
            result = result.clone()
        return _put(result) if gpu else result

    def _move(self, name: str, tensor: Tensor, targets: list[Any], kwargs: dict[str, Any]) -> Tensor:
        gpu, dtype = {"cuda": True, "cpu": False}.get(name, _on_gpu(tensor)), tensor.dtype
        for target in targets:
            if isinstance(target, Tensor):
                gpu, dtype = _on_gpu(target), target.dtype
            elif isinstance(target, torch.dtype):
                dtype = target
            elif isinstance(target, str | torch.device) or type(target) is int:
                gpu = _is_gpu(target)
        moved = gpu != _on_gpu(tensor)
        if moved and not kwargs.get("non_blocking"):
            self._wait(name)
        layout = kwargs.get("memory_format", torch.preserve_format)
        result = tensor.to(dtype, copy=moved or kwargs.get("copy", False), memory_format=layout)
        return _put(result) if gpu else result

    def _wait(self, name: str) -> None:
        self.waits.append((name, traceback.StackSummary.extract(traceback.walk_stack(None), lookup_lines=False)))


def _on_gpu(tensor: Tensor) -> bool:
    """The mark is on the storage, so views and parameters made from a tensor share it."""
    return hasattr(tensor.untyped_storage(), "on_gpu")


def _put(result: Any) -> Any:
    for tensor in _tensors(result):
        vars(tensor.untyped_storage())["on_gpu"] = True
    return result


def _is_gpu(device: str | int | torch.device) -> bool:
    return isinstance(device, int) or str(device).startswith("cuda")


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors(item)


def _attribute(getter: Callable[[Tensor], Any], tensor: Tensor) -> Any:
    if not _on_gpu(tensor):
        return getter(tensor)
    pretended = {"device": GPU, "is_cuda": True, "is_cpu": False}
    name = getattr(getattr(getter, "__self__", None), "__name__", "")
    # This marks `.grad` too, which the backward pass made unseen.
    return pretended[name] if name in pretended else _put(getter(tensor))


def _check_mix(name: str, inputs: list[Tensor]) -> bool:
    """Whether the result is on the GPU. A scalar on the CPU may join in, unless it is stacked or written to."""
    if not any(map(_on_gpu, inputs)):
        return False
    writes_first = name.startswith("__i") or (name.endswith("_") and not name.endswith("__"))
    for tensor in inputs:
        may_join = tensor.ndim == 0 and name != "stack" and not (writes_first and tensor is inputs[0])
        if not (_on_gpu(tensor) or may_join):
            raise Misplaced(
                f"{name} got a tensor of shape {list(tensor.shape)} on the CPU, beside one on the GPU; make tensors "
                "with device=self.backbone.device, and move a module that `learn` makes with .to(self.backbone.device)"
            )
    return True


def _check_index(name: str, tensor: Tensor, index: Any, value: Any = None) -> bool:
    """Indices may stay on the CPU, and an assignment to a plain slice copies."""
    indices = [part for part in _tensors(index) if part.ndim]
    if not _on_gpu(tensor) and any(map(_on_gpu, indices)):
        raise Misplaced(f"a tensor of shape {list(tensor.shape)} on the CPU is indexed by one on the GPU")
    if indices and isinstance(value, Tensor) and value.ndim:
        _check_mix("an assignment by index", [tensor, value])
    return _on_gpu(tensor)


def _makes_host_wait(name: str, args: Any, kwargs: dict[str, Any]) -> bool:
    if name in ("__getitem__", "__setitem__"):
        fills = name == "__setitem__" and not isinstance(args[2], Tensor)
        return any(
            not _on_gpu(part) or part.ndim == 0 or (part.dtype == torch.bool and not fills)
            if isinstance(part, Tensor)
            else isinstance(part, list)
            for part in (args[1] if isinstance(args[1], tuple) else [args[1]])
        )
    if name in ("tensor", "as_tensor", "asarray"):
        return not (isinstance(args[0], Tensor) and _on_gpu(args[0]))
    return name in _WAITING or (name in ("where", "one_hot") and len(args) + len(kwargs) == 1)


class _Generator(torch.Generator):
    def __new__(cls, device: Any = "cpu") -> "_Generator":
        return super().__new__(cls)

    def __init__(self, device: Any = "cpu") -> None:
        self._device = torch.device(device)

    @property
    def device(self) -> torch.device:  # type: ignore[override]
        return self._device


def _pretend_cuda_is_there() -> None:
    answers = {
        **dict.fromkeys(("is_available", "is_bf16_supported"), True),
        **dict.fromkeys(("synchronize", "set_device", "set_rng_state", "manual_seed_all", "empty_cache")),
        **dict.fromkeys(("Stream", "current_stream"), Mock()),
        "stream": nullcontext(),
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (8, 0),
        "get_rng_state": torch.zeros(1),
        "is_current_stream_capturing": False,
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *args, answer=answer, **kwargs: answer)
    patch.object(torch.accelerator, "current_accelerator", lambda check_available=False: None).start()
    patch.object(torch, "Generator", _Generator).start()
    patch.object(Tensor, "record_stream", lambda tensor, stream: None).start()
