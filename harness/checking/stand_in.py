"""A pretend CUDA device. The CPU computes, and we keep track of which tensors would be on the GPU.

It refuses what CUDA would refuse. It runs no CUDA kernel, and sees nothing of a backward pass. It changes torch for
good, so it needs a process of its own.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

GPU = torch.device("cuda", 0)
_MOVES = {"to", "cuda", "cpu", "type_as"}
_FIRST_DECIDES = {"copy_", "expand_as", "view_as", "reshape_as", "new_tensor", "tensor", "as_tensor", "asarray"}
_UNCHECKED = {"__set__", "_parse_to", "_has_compatible_shallow_copy_type", "is_same_size", "result_type"}


class Misplaced(RuntimeError):
    """What would have been an error on a GPU."""


class StandIn(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        _pretend_cuda_is_there()
        # A mode holds for one thread, and the loader has its own.
        submit = ThreadPoolExecutor.submit
        _replace(ThreadPoolExecutor, submit=lambda pool, *work: submit(pool, self._watching, *work))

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
            return _move(name, args[0], [*args[1:], *kwargs.values()], kwargs)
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
        result = function(*args, **kwargs)
        if name in ("as_tensor", "asarray") and gpu != _on_gpu(result):
            result = result.clone()
        return _put(result) if gpu else result


def _move(name: str, tensor: Tensor, targets: list[Any], kwargs: dict[str, Any]) -> Tensor:
    gpu, dtype = {"cuda": True, "cpu": False}.get(name, _on_gpu(tensor)), tensor.dtype
    for target in targets:
        if isinstance(target, Tensor):
            gpu, dtype = _on_gpu(target), target.dtype
        elif isinstance(target, torch.dtype):
            dtype = target
        elif isinstance(target, str | torch.device) or type(target) is int:
            gpu = _is_gpu(target)
    copy = gpu != _on_gpu(tensor) or kwargs.get("copy", False)
    result = tensor.to(dtype, copy=copy, memory_format=kwargs.get("memory_format", torch.preserve_format))
    return _put(result) if gpu else result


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
    """Return whether the result is on the GPU. A scalar on the CPU may join in, unless it is stacked or written to."""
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


class _Generator(torch.Generator):
    def __new__(cls, device: Any = "cpu") -> "_Generator":
        return super().__new__(cls)

    def __init__(self, device: Any = "cpu") -> None:
        self._device = torch.device(device)

    @property
    def device(self) -> torch.device:  # type: ignore[override]
        return self._device


class _Stream:
    """Nothing runs beside anything else here, so there is nothing to wait for."""

    def __init__(self, device: Any = None) -> None:
        pass

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *args: None


def _pretend_cuda_is_there() -> None:
    answers = {
        **dict.fromkeys(("is_available", "is_bf16_supported"), True),
        **dict.fromkeys(("synchronize", "set_device", "set_rng_state", "manual_seed_all", "empty_cache")),
        "current_stream": _Stream(),
        "stream": nullcontext(),
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (8, 0),
        "get_rng_state": torch.zeros(1),
        "is_current_stream_capturing": False,
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *args, answer=answer, **kwargs: answer)
    _replace(torch.accelerator, current_accelerator=lambda check_available=False: None)
    _replace(torch.cuda, Stream=_Stream)
    _replace(torch, Generator=_Generator)
    _replace(Tensor, record_stream=lambda tensor, stream: None)


def _replace(owner: Any, **attributes: Any) -> None:
    for name, value in attributes.items():
        setattr(owner, name, value)
