"""Looks through all that an object holds, in order to notice that it has changed."""

import hashlib
import io
import pickle
from collections.abc import Callable, Iterator, Mapping
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from methods import Backbone, TextTower
from methods.core.user_code import is_users_module
from methods.vit.backbone import PassCounter

_INTEGERS_BY_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
# What IPython puts among a notebook's variables. It leads to the whole kernel.
_IPYTHON_NAMES = ("In", "Out", "get_ipython", "exit", "quit", "_", "__", "___", "_oh", "_ih", "_dh")
# Pickle cannot look into properties, locks, types' annotations and the like, but a training step does not change them.
_MODULES_OF_CONSTANTS = ("builtins", "_abc", "_thread", "functools", "msgspec", "types", "typing", "weakref")


def raw_bytes(tensor: Tensor) -> memoryview:
    flat = tensor.detach().cpu().contiguous().as_strided([tensor.numel()], [1])
    return flat.view(torch.uint8).numpy().data


def sum_of_bits(tensor: Tensor) -> Tensor:
    """Return a quick checksum of some weights. It is computed on their device, and does not make the host wait."""
    return tensor.detach().view(_INTEGERS_BY_SIZE[tensor.element_size()]).sum()


def content_digest(value: Any, with_globals: bool = False) -> str:
    """Return a digest of the tensors, containers, objects, closures and user's classes that `value` can reach.

    A module's training mode is left out. `with_globals` adds the variables of the user's files that its code is from.
    """
    return _walk(value, lambda item: _parts(item, with_globals) or [id(item)])


class Inventory:
    """Lists what an object can reach, the variables of the user's files included, in an order that does not vary."""

    def __init__(self, value: Any, with_globals: bool = True) -> None:
        self._with_globals = with_globals
        self.tensors: list[Tensor] = []
        self.generators: list[torch.Generator] = []
        self.arrays: list[np.ndarray] = []
        self.modules: list[nn.Module] = []
        self.opaque: list[object] = []
        """The objects that may change without our seeing it, such as a running Python generator."""
        self.layout = _walk(value, self._note)
        """A digest of everything but the values in `tensors` and `generators`. It holds for this process only."""

    def _note(self, item: Any) -> list[Any]:
        if _is_dense(item):
            self.tensors.append(item)
            hooks = list((item._backward_hooks or {}).values())
            return [id(item), item.data_ptr(), f"{item.dtype} {item.shape} {item.requires_grad}", hooks]
        if isinstance(item, torch.Generator):
            self.generators.append(item)
            return [id(item)]
        parts = _parts(item, self._with_globals)
        if parts is None:
            if isinstance(item, Iterator) or type(item).__module__ not in _MODULES_OF_CONSTANTS:
                self.opaque.append(item)
            return [id(item)]
        if isinstance(item, np.ndarray):
            self.arrays.append(item)
        if isinstance(item, nn.Module):
            self.modules.append(item)
            parts.append(item.training)
        return parts


def _walk(value: Any, parts_of: Callable[[Any], list[Any]]) -> str:
    """Visit each object once, and return a digest of all their parts."""

    class Walk(pickle.Pickler):
        def reducer_override(self, item: Any) -> Any:
            """Turn an object into a list of its parts. Pickle itself follows plain containers and cycles."""
            if item is list:
                return NotImplemented
            return list, (), None, iter(parts_of(item))

    written = io.BytesIO()
    Walk(written).dump(value)
    return hashlib.sha256(written.getbuffer()).hexdigest()


def _is_dense(item: Any) -> bool:
    return isinstance(item, Tensor) and item.layout == torch.strided and not item.is_meta


def _parts(item: Any, with_globals: bool) -> list[Any] | None:
    """Return what an object holds directly, or None if it cannot be looked into."""
    if _is_dense(item):
        return [f"{item.dtype} {item.shape} {hashlib.sha256(raw_bytes(item)).hexdigest()}"]
    if isinstance(item, nn.Module | torch.optim.Optimizer):
        return [type(item), {name: value for name, value in vars(item).items() if name != "training"}]
    if isinstance(item, FunctionType):
        return [id(item), *_parts_of_function(item, with_globals)]
    if isinstance(item, type | ModuleType):
        return [id(item), *_parts_of_namespace(item)]
    # These never change, or lead to all of the harness, as a task or a set of images does.
    if isinstance(item, Backbone | TextTower | PassCounter) or type(item).__module__.startswith("harness."):
        return [id(item)]
    return _parts_as_pickled(item)


def _parts_as_pickled(item: Any) -> list[Any] | None:
    try:
        if isinstance(item, CellType):
            return [item.cell_contents]
        # Pickle gives the items of a list or a dict as iterators.
        return [list(part) if isinstance(part, Iterator) else part for part in item.__reduce_ex__(4)]
    except Exception:  # an object that cannot be pickled may raise anything
        return None


def _parts_of_function(function: FunctionType, with_globals: bool) -> list[Any]:
    bound = [function.__defaults__, function.__kwdefaults__, function.__closure__]
    if is_users_module(function.__module__):
        return [*bound, variables(function.__globals__)] if with_globals else bound
    # A library's function holds nothing that changes, unless it is a lambda or a nested function.
    return bound if "<" in function.__qualname__ else []


def _parts_of_namespace(item: type | ModuleType) -> list[Any]:
    if is_users_module(item.__name__ if isinstance(item, ModuleType) else item.__module__):
        return [getattr(item, "__bases__", ()), variables(vars(item))]
    return []


def variables(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Return a namespace without the entries that Python or IPython made, such as `__builtins__`."""
    left_out = _IPYTHON_NAMES if "get_ipython" in namespace else ()
    found = {}
    for name, value in namespace.items():
        if name not in left_out and (callable(value) or not name.startswith("__")):
            found[name] = value
    return found
