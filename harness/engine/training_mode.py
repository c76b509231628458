"""Refuses a `Group` of bare parameters that would train a module with its dropout or its batch statistics off."""

import inspect
import re
from functools import cache

from torch import Tensor, nn

from harness.engine.content import Inventory
from methods import Method
from methods.core.mistakes import mistake
from methods.core.phase import Phase


def require_training_mode(phase: Phase) -> None:
    bare_groups = [group for group in phase.groups if group.train_mode is None]
    if not bare_groups:
        return
    modules = [module for module in Inventory(phase.parts).modules if not isinstance(module, Method)]
    for group in bare_groups:
        for holder in _holders(set(group.trainable().values()), modules):
            if any(_depends_on_mode(module) and not module.training for module in holder.modules()):
                raise mistake(
                    f"the phase {phase.name!r} trains parameters of {type(holder).__name__}, which behaves differently "
                    "in training and would stay in eval mode. Give the Group the module itself, or add "
                    "train_mode=that_module to it. If eval mode is what you want, add train_mode=False"
                )


def _holders(parameters: set[Tensor], modules: list[nn.Module]) -> list[nn.Module]:
    """Return the modules that own these parameters directly, and the smallest module that contains them all."""
    owners = [module for module in modules if parameters & set(module.parameters(recurse=False))]
    containers = [module for module in modules if parameters and parameters <= set(module.parameters())]
    containers.sort(key=lambda module: len(list(module.modules())))
    return owners + containers[:1]


def _depends_on_mode(module: nn.Module) -> bool:
    rate = vars(module).get("p", vars(module).get("dropout"))
    has_dropout_off = isinstance(rate, int | float) and rate == 0
    return not has_dropout_off and any(_reads_mode(kind) for kind in type(module).__mro__)


@cache
def _reads_mode(kind: type) -> bool:
    # timm's attention reads its mode only for its nn.Dropout, which is examined by itself.
    if kind is nn.Module or kind.__module__.startswith("timm.layers.attention"):
        return False
    for function in filter(inspect.isfunction, vars(kind).values()):
        try:
            if re.search(r"\bself\.training\b", inspect.getsource(function)):
                return True
        except OSError:  # code that was typed at Python's plain prompt has no source
            continue
    return False
