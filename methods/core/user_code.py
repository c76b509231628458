"""Runs a user's method file, and finds every file of theirs that it runs."""

import ast
import importlib
import inspect
import os
import pkgutil
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from methods.core.errors import MethodFileError, SetupError

_OUR_PACKAGES = ("methods", "benchmarks", "harness")
# A second copy of these would not work beside the first, even where they come from a checkout.
_NEVER_THE_USERS = {*_OUR_PACKAGES, "torch", "torchvision", "timm", "numpy", "__main__", "__mp_main__"}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_loaded_helpers: set[str] = set()
"""The modules that the last method file imported. Like any import, they stay loaded, until the next file runs."""


class Source(NamedTuple):
    path: Path
    content: bytes


@contextmanager
def compiling_afresh() -> Iterator[None]:
    """Run what is imported meanwhile from its source. A .pyc can be stale, since it goes by whole seconds."""
    usual = sys.pycache_prefix, sys.dont_write_bytecode
    sys.pycache_prefix, sys.dont_write_bytecode = os.devnull, True
    try:
        yield
    finally:
        sys.pycache_prefix, sys.dont_write_bytecode = usual


@contextmanager
def _noting_files_that_run() -> Iterator[dict[str, bytes]]:
    """Collect the text of each file whose top level runs meanwhile, be it imported or loaded by its path.

    A file is read as it starts to run, since reading it afterwards could give a newer text than the one that ran.
    """
    texts: dict[str, bytes] = {}

    def note(frame: FrameType, event: str, argument: object) -> None:
        if event == "call" and frame.f_code.co_name == "<module>":
            file = inspect.getfile(frame)
            with suppress(OSError):  # code that was made from a string has no file
                texts[file] = Path(file).read_bytes()

    profiler: Any = sys.getprofile()
    sys.setprofile(note)
    try:
        yield texts
    finally:
        sys.setprofile(profiler if callable(profiler) else None)
        if hasattr(profiler, "enable"):  # cProfile can only be put back by itself
            profiler.enable()


def execute(module: ModuleType, main: Source, is_copy: bool) -> dict[str, Source]:
    """Run a method file in `module`. Return that file and its helpers, by the paths that they have in a run's copy."""
    folder = main.path.parent
    with _own_imports(folder), compiling_afresh():
        try:
            with _noting_files_that_run() as texts:
                if is_copy:
                    _import_helpers_first(main.path)
                exec(compile(main.content, main.path, "exec"), vars(module))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}{_name_clash(error, folder)}"
            raise MethodFileError(f"{main.path} could not be loaded: {cause}") from error
        sources = _users_sources(main, texts)
        _refuse_late_imports(sources)
    return sources


def _users_sources(main: Source, texts: dict[str, bytes]) -> dict[str, Source]:
    sources = {main.path.name: main}
    module_names = {_file_of(module): name for name, module in list(sys.modules.items())}
    # A compiled extension is among the modules, but has no top level that runs as Python.
    for file in sorted({*texts, *map(_file_of, _users_modules().values())}):
        path = Path(file)
        name = module_names.get(file, path.stem)
        if not (path.is_file() and _is_users(name, path)):
            continue
        place = _place_in_copy(name, path, main.path.parent)
        if place not in sources:
            sources[place] = Source(path, texts.get(file) or path.read_bytes())
        elif sources[place].path != path:
            raise SetupError(f"it uses both {path} and {sources[place].path}; rename one of them")
    return sources


def _import_helpers_first(main: Path) -> None:
    """Import a copy's own helpers, so that they win even if it puts the originals' folder on the search path."""
    for helper in pkgutil.iter_modules([str(main.parent)]):
        if helper.name != main.stem:
            with suppress(ImportError):  # it may need that search path
                importlib.import_module(helper.name)


def _file_of(module: object) -> str:
    return getattr(module, "__dict__", {}).get("__file__") or ""


@contextmanager
def _own_imports(folder: Path) -> Iterator[None]:
    """Have helpers run again even if they were imported before, so that the code that runs is what is hashed."""
    while _loaded_helpers:
        sys.modules.pop(_loaded_helpers.pop(), None)
    callers, search_path = {name: sys.modules.pop(name) for name in _users_modules()}, list(sys.path)
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        _loaded_helpers.update(set(_users_modules()) - set(callers))
        sys.path[:] = search_path
        sys.modules.update(callers)


def _is_users(name: str, path: Path) -> bool:
    installed = {"site-packages", "dist-packages"} & set(path.parts) or path.is_relative_to(_STANDARD_LIBRARY)
    return name.partition(".")[0] not in _NEVER_THE_USERS and not installed


@cache
def is_users_module(name: str) -> bool:
    """Return whether a module is the user's own code, and neither ours nor an installed library's."""
    if name == "__main__" or name not in sys.modules:
        return True
    return bool(file := _file_of(sys.modules[name])) and _is_users(name, Path(file))


def _users_modules() -> dict[str, ModuleType]:
    found = {}
    for name, module in list(sys.modules.items()):
        spec = vars(module).get("__spec__") if isinstance(module, ModuleType) else None
        if spec and name.partition(".")[0] not in _NEVER_THE_USERS and _has_users_files(name, spec):
            found[name] = module
    return found


def _has_users_files(name: str, spec: Any) -> bool:
    if spec.has_location:
        return "site-packages" not in spec.origin and _is_users(name, Path(spec.origin))
    # A folder with no __init__.py. Its list of places is read directly, since asking for it searches anew.
    return any(_is_users(name, Path(place)) for place in getattr(spec.submodule_search_locations, "_path", ()))


def _place_in_copy(name: str, path: Path, folder: Path) -> str:
    if path.is_relative_to(folder) and ".." not in path.parts:
        return path.relative_to(folder).as_posix()
    return name.replace(".", "/") + ("/__init__.py" if path.stem == "__init__" else path.suffix)


def _refuse_late_imports(sources: dict[str, Source]) -> None:
    for path, content in sources.values():
        if path.suffix != ".py":
            continue
        for node in _imports_in_functions(content):
            if _imports_users_code(node):
                raise SetupError(
                    f"{path}, line {node.lineno}: move this import to the top of the file, "
                    "so that edits to what it imports are noticed"
                )


def _imports_in_functions(content: bytes) -> Iterator[ast.Import | ast.ImportFrom]:
    for function in ast.walk(ast.parse(content)):
        if isinstance(function, ast.FunctionDef):
            yield from (node for node in ast.walk(function) if isinstance(node, ast.Import | ast.ImportFrom))


def _imports_users_code(node: ast.Import | ast.ImportFrom) -> bool:
    if isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    elif node.level or node.module is None:
        return True
    else:
        names = [node.module]
    for name in names:
        package = name.partition(".")[0]
        if (spec := PathFinder.find_spec(package)) and _holds_users_code(package, spec):
            return True
    return False


def _holds_users_code(name: str, spec: Any) -> bool:
    """Return whether this is the user's code, and not a folder of data with a package's name, such as wandb/."""
    has_code = spec.has_location or any(any(Path(place).glob("*.py")) for place in spec.submodule_search_locations)
    return has_code and _has_users_files(name, spec)


def _name_clash(error: Exception, folder: Path) -> str:
    top = (error.name or "").partition(".")[0] if isinstance(error, ImportError) else ""
    if top in _OUR_PACKAGES and (folder / top).is_dir() and folder != Path(__file__).resolve().parents[2]:
        return f". Your folder {folder / top} has the name of one of the harness's packages; rename it"
    return ""
