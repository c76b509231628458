"""Errors for the usual mistakes in a method's code. Each names the user's line and the fix."""

import inspect
from pathlib import Path

from torch import Tensor

from methods.core.errors import SetupError
from methods.core.user_code import is_users_module


def mistake(fix: str) -> SetupError:
    """Return an error that begins with the innermost line of the user's code that is running, if there is one."""
    frame = inspect.currentframe()
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module == "harness.engine.learner":  # beyond it lies the program that started the run
            break
        if is_users_module(module):
            return SetupError(f"{Path(inspect.getfile(frame)).name}, line {frame.f_lineno}: {fix}")
        frame = frame.f_back
    return SetupError(fix)


def described(value: object) -> str:
    """Return a few words that say what kind of value a method gave, such as "a tensor of shape [8, 3]"."""
    if value is None:
        return "None"
    if isinstance(value, Tensor):
        return f"a tensor of shape {list(value.shape)}"
    if isinstance(value, type):
        return f"the class {value.__name__}"
    name = type(value).__name__
    return f"an {name}" if name[0].lower() in "aeiou" else f"a {name}"
