"""Saves the plain Python values that a method changes as it learns, such as a counter, and its frozen parameters."""

import ast
import math
from argparse import Namespace
from collections import deque
from types import SimpleNamespace
from typing import Any

import numpy as np
from torch import nn

from harness.engine.content import Inventory
from methods import Method

# torch and the harness set these.
_NOT_LEARNED = {*vars(nn.Module()), "tasks", "class_names", "total_classes", "total_tasks"}
_DATA = (dict, list, tuple, set, range, deque, SimpleNamespace, Namespace)
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}"}
_REQUIRES_GRAD = "requires_grad"


def plain_values(method: Method) -> dict[str, str]:
    """Return each plain attribute of the method and its modules as a Python literal, by its dotted name."""
    found = {place: literal for place, value in _attributes(method).items() if (literal := _literal(value))}
    for path, parameter in method.named_parameters():
        found[f"{path}.{_REQUIRES_GRAD}"] = repr(parameter.requires_grad)
    return found


def unsaved_values(method: Method) -> dict[str, str]:
    """Return the text of each attribute that is mere data and yet no literal, such as a Counter or a list with NaN."""
    found = {}
    for place, value in _attributes(method).items():
        if isinstance(value, _DATA) and not _literal(value):
            held = Inventory(value, with_globals=False)
            # Tensors have a check of their own, and an object that shows only its address cannot be compared.
            if not (held.tensors or held.arrays or " at 0x" in (text := repr(value))):
                found[place] = text
    return found


def _attributes(method: Method) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for path, module in method.named_modules():
        found |= {f"{path}.{name}": value for name, value in vars(module).items() if name not in _NOT_LEARNED}
    return found


def set_plain_values(method: Method, values: dict[str, str]) -> None:
    """Put values back. One whose module is not restored, such as a teacher that `learn` makes anew, is passed over."""
    owners: dict[str, Any] = dict(method.named_modules()) | dict(method.named_parameters())
    for place, literal in values.items():
        path, _, name = place.rpartition(".")
        if path in owners:
            setattr(owners[path], name, ast.literal_eval(literal))


def _literal(value: Any) -> str | None:
    """Return text from which `ast.literal_eval` makes the value again, or None if the value is not plain."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is float and not math.isfinite(value):
        return None if math.isnan(value) else repr(value).replace("inf", "1e999")
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if type(value) is dict:
        return _joined("{}", [_pair(key, item) for key, item in value.items()])
    if type(value) is set and not value:
        return "set()"
    brackets = _BRACKETS.get(type(value))
    return _joined(brackets, [_literal(item) for item in value]) if brackets else None


def _pair(key: Any, item: Any) -> str | None:
    left, right = _literal(key), _literal(item)
    return f"{left}: {right}" if left and right else None


def _joined(brackets: str, parts: list[str | None]) -> str | None:
    if None in parts:
        return None
    return brackets[0] + "".join(f"{part}," for part in parts) + brackets[1]
