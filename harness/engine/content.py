"""A digest of what an object holds, for noticing that it has changed."""

import hashlib
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path, PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from methods import Backbone
from methods.core.user_code import is_users
from methods.vit.backbone import PassCounter

_SAID_BY_REPR = (type(None), int, float, complex, str, bytes, range, slice, Enum, PurePath, np.generic, torch.dtype)
_NEVER_CHANGING = (torch.device, BuiltinFunctionType, Backbone, PassCounter)


def raw_bytes(tensor: Tensor) -> memoryview:
    flat = tensor.detach().cpu().contiguous().as_strided([tensor.numel()], [1])
    return flat.view(torch.uint8).numpy().data


def content_digest(value: Any) -> str:
    """Covers tensors, containers, objects, and the variables that functions read. A module's train mode is left out."""
    return _Digest(value).hash.hexdigest()


def cache_key(value: Any) -> str:
    """Where a part of it cannot be looked into, each call gives a new key, so nothing stale is ever served."""
    digest = _Digest(value)
    return digest.hash.hexdigest() if digest.saw_everything else uuid.uuid4().hex


class _Digest:
    def __init__(self, value: Any) -> None:
        self.hash, self.saw_everything = hashlib.sha256(), True
        self._entered: set[int] = set()
        self._visit(value)

    def _visit(self, item: Any) -> None:
        if isinstance(item, Tensor):
            self.hash.update(f"{item.dtype}{tuple(item.shape)}".encode())
            self.hash.update(raw_bytes(item))
        elif isinstance(item, np.ndarray):
            self.hash.update(f"{item.dtype}{item.shape}".encode() + item.tobytes())
        elif isinstance(item, _SAID_BY_REPR + _NEVER_CHANGING) or _is_library_code(item):
            self.hash.update(f"{item!r};".encode(errors="backslashreplace"))
        elif id(item) not in self._entered:
            self._entered.add(id(item))
            self.hash.update(f"{type(item).__qualname__}(".encode())
            for part in self._parts(item):
                self._visit(part)
            self.hash.update(b")")
            if not isinstance(item, type | FunctionType | ModuleType):
                self._entered.remove(id(item))

    def _parts(self, item: Any) -> list[Any]:
        if isinstance(item, dict):
            return [part for pair in item.items() for part in pair]
        if isinstance(item, list | tuple):
            return list(item)
        if isinstance(item, set | frozenset):
            return sorted(item, key=repr)
        if isinstance(item, torch.Generator):
            return [item.get_state()]
        if isinstance(item, nn.Module):
            return [type(item), {name: value for name, value in vars(item).items() if name != "training"}]
        if isinstance(item, FunctionType):
            return [item.__code__.co_code, item.__defaults__, item.__kwdefaults__, *_read_by(item)]
        if isinstance(item, type | ModuleType):
            own = {name: value for name, value in vars(item).items() if callable(value) or not name.startswith("__")}
            return [item.__name__, getattr(item, "__bases__", ()), own]
        if isinstance(item, property | staticmethod | classmethod):
            return [item.fget if isinstance(item, property) else item.__func__]
        # A task or a set of images leads to all of the harness, which is not followed.
        if not type(item).__module__.startswith("harness."):
            with suppress(Exception):
                as_pickled = item.__reduce_ex__(4)
                return [list(part) if isinstance(part, Iterator) else part for part in as_pickled]
        self.saw_everything &= type(item).__name__ in ("member_descriptor", "_tuplegetter", "_abc_data")
        return [repr(item)]


def _read_by(function: FunctionType) -> Iterator[Any]:
    """Its constants, the variables that it closes over, and the globals that it names."""
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            yield cell.cell_contents
    codes, users = [function.__code__], _is_users_module(function.__module__)
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        yield [code.co_names, *(constant for constant in code.co_consts if not isinstance(constant, CodeType))]
        yield from (function.__globals__.get(name) for name in code.co_names if users)


def _is_library_code(item: Any) -> bool:
    if isinstance(item, ModuleType):
        return not _is_users_module(item.__name__)
    named = isinstance(item, type) or (isinstance(item, FunctionType) and "<locals>" not in item.__qualname__)
    return named and not _is_users_module(item.__module__)


@cache
def _is_users_module(name: str) -> bool:
    if name == "__main__" or name not in sys.modules:
        return True
    file = vars(sys.modules[name]).get("__file__")
    return file is not None and is_users(name, Path(file))
