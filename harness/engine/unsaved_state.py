"""Finds what a method has learned and its checkpoint would miss."""

import inspect
from typing import Any

from torch import nn

from harness.engine.content import Inventory, content_digest, variables
from methods import Method
from methods.core.user_code import is_users_module

_MODULES_OWN_ATTRIBUTES = vars(nn.Module()).keys() - {"_parameters", "_buffers", "_modules"}


class Holdings:
    """Notes where a method holds tensors and arrays at one moment."""

    def __init__(self, method: Method) -> None:
        saved = method.state_dict(keep_vars=True)
        self.layout = {name: value.shape if isinstance(value, nn.Parameter) else None for name, value in saved.items()}
        """The names that `restore` expects. A buffer takes any shape, and a parameter only its own."""
        self.loose: dict[str, list[Any]] = {}
        """By where they are kept, the tensors and arrays that are neither parameters nor saved buffers."""
        registered = {id(value) for value in saved.values()}
        for place, value in _places(method).items():
            inventory = Inventory(value, with_globals=False)
            items = [tensor for tensor in inventory.tensors if tensor.numel()] + inventory.arrays
            if loose := [item for item in items if id(item) not in registered]:
                self.loose[place] = loose
        self.digests = {place: [content_digest(item) for item in items] for place, items in self.loose.items()}

    def changed_since(self, earlier: "Holdings") -> list[str]:
        return [place for place, digests in self.digests.items() if earlier.digests.get(place) != digests]

    def is_repeated_in(self, restored: "Holdings", place: str) -> bool:
        """Return whether a restored method got equal values of its own. A class attribute is merely shared by both."""
        if restored.digests.get(place) != self.digests[place]:
            return False
        return all(ours is not theirs for ours, theirs in zip(self.loose[place], restored.loose[place], strict=True))


def _places(method: Method) -> dict[str, Any]:
    """Return the method's attributes, those of its classes and the variables of their files, as its code names them."""
    places: dict[str, Any] = {}
    for kind in reversed(type(method).__mro__):
        if not is_users_module(kind.__module__):
            continue
        module = inspect.getmodule(kind)
        # A notebook's variables are its user's own workbench.
        if module and module.__name__ != "__main__":
            places |= {name: value for name, value in variables(vars(module)).items() if _is_data(value)}
        places |= {f"self.{name}": value for name, value in variables(vars(kind)).items() if _is_data(value)}
    places |= {f"self.{name}": value for name, value in attributes(method).items()}
    return places


def _is_data(value: Any) -> bool:
    return not (inspect.isclass(value) or inspect.isroutine(value) or inspect.ismodule(value))


def attributes(module: nn.Module) -> dict[str, Any]:
    """Return what a module's own code has put on it, its parameters, buffers and submodules included."""
    held = {name: value for name, value in vars(module).items() if name not in _MODULES_OWN_ATTRIBUTES}
    for registry in ("_parameters", "_buffers", "_modules"):
        held |= held.pop(registry)
    return held
