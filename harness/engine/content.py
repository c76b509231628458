"""A digest of what an object holds, for noticing that it has changed."""

import hashlib
import io
import pickle
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import CellType, FunctionType, ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from methods import Backbone
from methods.core.user_code import is_users_module
from methods.vit.backbone import PassCounter


def raw_bytes(tensor: Tensor) -> memoryview:
    flat = tensor.detach().cpu().contiguous().as_strided([tensor.numel()], [1])
    return flat.view(torch.uint8).numpy().data


def content_digest(value: Any, with_globals: bool = False) -> str:
    """Covers tensors, containers, objects, closures and a user's classes. A module's train mode is left out.

    `with_globals` adds the variables of the user's files that its code comes from.
    """

    class Walk(pickle.Pickler):
        def reducer_override(self, item: Any) -> Any:
            """Pickle itself follows plain containers and cycles. Anything else becomes a list of its parts."""
            return NotImplemented if item is list else (list, (), None, iter(_parts(item, with_globals)))

    Walk(written := io.BytesIO()).dump(value)
    return hashlib.sha256(written.getbuffer()).hexdigest()


def _parts(item: Any, with_globals: bool) -> list[Any]:
    if isinstance(item, Tensor) and item.layout == torch.strided and not item.is_meta:
        return [f"{item.dtype} {item.shape} {hashlib.sha256(raw_bytes(item)).hexdigest()}"]
    if isinstance(item, nn.Module):
        return [type(item), {name: value for name, value in vars(item).items() if name != "training"}]
    if isinstance(item, FunctionType | type | ModuleType):
        return [id(item), *_parts_of_code(item, with_globals)]
    # These never change, or lead to all of the harness, as a task or a set of images does.
    if not (isinstance(item, Backbone | PassCounter) or type(item).__module__.startswith("harness.")):
        with suppress(Exception):
            as_pickled = [item.cell_contents] if isinstance(item, CellType) else item.__reduce_ex__(4)
            return [list(part) if isinstance(part, Iterator) else part for part in as_pickled]
    return [id(item)]


def _parts_of_code(item: Any, with_globals: bool) -> list[Any]:
    """A library's code holds nothing that changes, unless it is a lambda or a nested function."""
    is_users = is_users_module(item.__name__ if isinstance(item, ModuleType) else item.__module__)
    if not isinstance(item, FunctionType):
        return [getattr(item, "__bases__", ()), _variables(vars(item))] if is_users else []
    bound = [item.__defaults__, item.__kwdefaults__, item.__closure__] if is_users or "<" in item.__qualname__ else []
    return [*bound, _variables(item.__globals__)] if is_users and with_globals else bound


def _variables(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Without Python's own entries, such as `__builtins__`."""
    return {name: value for name, value in namespace.items() if callable(value) or not name.startswith("__")}
