"""Runs a user's method file, and finds every file of theirs that it runs."""

import ast
import importlib
import os
import pkgutil
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from methods.core.errors import MethodFileError, SetupError

_OUR_PACKAGES = ("methods", "benchmarks", "harness")
# A second copy of these would not work beside the first, even where they come from a checkout.
_NEVER_THE_USERS = {*_OUR_PACKAGES, "torch", "torchvision", "timm", "numpy", "__main__", "__mp_main__"}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_loaded_helpers: set[str] = set()


class Source(NamedTuple):
    path: Path
    content: bytes


@contextmanager
def compiling_afresh() -> Iterator[None]:
    """What is imported meanwhile runs from its source. A .pyc can be stale, as it goes by whole seconds."""
    usual = sys.pycache_prefix, sys.dont_write_bytecode
    sys.pycache_prefix, sys.dont_write_bytecode = os.devnull, True
    try:
        yield
    finally:
        sys.pycache_prefix, sys.dont_write_bytecode = usual


@cache
def _compiled_texts() -> dict[str, bytes]:
    """By file, as Python reports them from now on. Reading a file afterwards could give a newer text than ran."""
    texts: dict[str, bytes] = {}

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "compile" and sys.pycache_prefix == os.devnull and isinstance(arguments[0], bytes):
            texts[str(arguments[1])] = arguments[0]

    sys.addaudithook(note)
    return texts


def execute(module: ModuleType, main: Source, is_copy: bool) -> dict[str, Source]:
    """Returns the file and its helpers, by the paths that they have in a copy."""
    folder, sources, texts = main.path.parent, {main.path.name: main}, _compiled_texts()
    texts.clear()
    with _own_imports(folder), compiling_afresh():
        try:
            if is_copy:
                _import_helpers_first(main.path)
            exec(compile(main.content, main.path, "exec"), vars(module))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}{_name_clash(error, folder)}"
            raise MethodFileError(f"{main.path} could not be loaded: {cause}") from error
        names = {_file_of(each): name for name, each in list(sys.modules.items())}
        for file in sorted({*texts, *map(_file_of, _users_modules().values())}):
            path = Path(file)
            if path.is_file() and _is_users(name := names.get(file, path.stem), path):
                place = _place_in_copy(name, path, folder)
                if sources.setdefault(place, Source(path, texts.get(file) or path.read_bytes())).path != path:
                    raise SetupError(f"it uses both {path} and {sources[place].path}; rename one of them")
        _refuse_late_imports(sources)
    return sources


def _import_helpers_first(main: Path) -> None:
    """So that a copy's own helpers win, even if it puts the originals' folder on the search path."""
    for helper in pkgutil.iter_modules([str(main.parent)]):
        if helper.name != main.stem:
            with suppress(ImportError):  # it may need that search path
                importlib.import_module(helper.name)


def _file_of(module: object) -> str:
    return getattr(module, "__dict__", {}).get("__file__") or ""


@contextmanager
def _own_imports(folder: Path) -> Iterator[None]:
    """Helpers are run again even if they were imported before, so the code that runs is the code that is hashed."""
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
        nodes = ast.walk(ast.parse(content)) if path.suffix == ".py" else ()
        for node in (inner for outer in nodes if isinstance(outer, ast.FunctionDef) for inner in ast.walk(outer)):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += ["." * node.level + (node.module or "")] if isinstance(node, ast.ImportFrom) else []
            for top in {name.partition(".")[0] for name in names}:
                if not top or ((spec := PathFinder.find_spec(top)) and _holds_users_code(top, spec)):
                    raise SetupError(
                        f"{path}, line {getattr(node, 'lineno', 0)}: move this import to the top of the file, "
                        "so that edits to what it imports are noticed"
                    )


def _holds_users_code(name: str, spec: Any) -> bool:
    """A folder of data, such as wandb/, may have the name of an installed package."""
    has_code = spec.has_location or any(any(Path(place).glob("*.py")) for place in spec.submodule_search_locations)
    return has_code and _has_users_files(name, spec)


def _name_clash(error: Exception, folder: Path) -> str:
    top = (error.name or "").partition(".")[0] if isinstance(error, ImportError) else ""
    if top in _OUR_PACKAGES and (folder / top).is_dir() and folder != Path(__file__).resolve().parents[2]:
        return f". Your folder {folder / top} has the name of one of the harness's packages; rename it"
    return ""
