"""Finds methods: each module directly in this package is one, and so is a file that the user names."""

import hashlib
import importlib
import pkgutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from methods.core.errors import SetupError
from methods.core.interface import Method
from methods.core.settings import Settings

PACKAGE_DIR = Path(__file__).resolve().parent.parent
_OUR_PACKAGES = {"methods", "benchmarks", "harness"}
_loaded_helpers: set[str] = set()


@dataclass(frozen=True)
class Entry:
    name: str
    method: type[Method]
    path: Path
    sources: dict[str, bytes] = field(default_factory=dict)
    """Of a user's method: its file and the neighbouring modules that it imports, by relative path."""

    @property
    def title(self) -> str:
        return vars(self.method).get("title") or self.method.__name__

    @property
    def version(self) -> str:
        """Covers the classes that it builds on, so a change to SSIAT also retires RSIAT's results."""
        return ".".join(str(vars(c).get("version", 1)) for c in reversed(self.method.__mro__) if issubclass(c, Method))


class MethodFileError(SetupError):
    """A user's method file raised an exception, which is this one's cause."""


def registered_names() -> list[str]:
    modules = pkgutil.iter_modules([str(PACKAGE_DIR)])
    return sorted(module.name for module in modules if not module.ispkg and not module.name.startswith("_"))


def load_registered(name: str) -> Entry:
    path = PACKAGE_DIR / f"{name}.py"
    return Entry(name, _method_in(importlib.import_module(f"methods.{name}"), path), path)


def load_file(path: Path) -> Entry:
    path = path.resolve()
    if not path.is_file():
        raise SetupError(f"the method file {path} does not exist")
    source = path.read_bytes()
    module = ModuleType(f"user_method_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    helpers = _execute(module, source, path)
    sources = {str(helper.relative_to(path.parent)): helper.read_bytes() for helper in helpers}
    return Entry(path.stem, _method_in(module, path), path, {path.name: source, **sources})


def _execute(module: ModuleType, source: bytes, path: Path) -> list[Path]:
    """Run the file, and return the files that it imported from its own folder, each read afresh."""
    while _loaded_helpers:
        sys.modules.pop(_loaded_helpers.pop(), None)
    wrote_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    before = set(sys.modules)
    sys.path.insert(0, str(path.parent))
    importlib.invalidate_caches()
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise MethodFileError(f"{path} could not be loaded: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = wrote_no_bytecode
        imported = [(name, item) for name, item in list(sys.modules.items()) if isinstance(item, ModuleType)]
        helpers = {name: file for name, item in imported if (file := _file_beside(path, name, item))}
        _loaded_helpers.update(set(helpers) - before)
    used = {getattr(value, "__module__", None) or getattr(value, "__name__", None) for value in vars(module).values()}
    return sorted(file for name, file in helpers.items() if name not in before or name in used)


def _file_beside(path: Path, name: str, module: ModuleType) -> Path | None:
    top = name.partition(".")[0]
    file = vars(module).get("__file__")
    if not file or top in _OUR_PACKAGES:
        return None
    local = Path(file) == path.parent / f"{top}.py" or Path(file).is_relative_to(path.parent / top)
    return Path(file) if local else None


def _method_in(module: ModuleType, path: Path) -> type[Method]:
    defined = {
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Method) and value.__module__ == module.__name__
    }
    leaves = [method for method in defined if not any(method in other.__mro__[1:] for other in defined)]
    if len(leaves) != 1:
        found = ", ".join(sorted(method.__name__ for method in leaves)) or "none"
        raise SetupError(f"{path} must define exactly one subclass of methods.Method; found {found}")
    if not issubclass(leaves[0].Settings, Settings):
        raise SetupError(f"{path}: {leaves[0].__name__}.Settings must be a subclass of methods.Settings")
    return leaves[0]
