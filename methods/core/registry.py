"""Finds methods: each module directly in this package is one, and so is a file that the user names."""

import ast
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
    sources = {str(helper.relative_to(path.parent)): helper.read_bytes() for helper in _execute(module, source, path)}
    sources = {path.name: source, **sources}
    _refuse_late_imports(path, sources)
    return Entry(path.stem, _method_in(module, path), path, sources)


def _execute(module: ModuleType, source: bytes, path: Path) -> list[Path]:
    """Run the file, and return the files that it imported from its own folder.

    Those are read afresh even if they were imported before, so the code that runs is the code that is hashed.
    """
    while _loaded_helpers:
        sys.modules.pop(_loaded_helpers.pop(), None)
    callers = {name: sys.modules.pop(name) for name in _modules_beside(path)}
    wrote_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(path.parent))
    importlib.invalidate_caches()
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise MethodFileError(f"{path} could not be loaded: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = wrote_no_bytecode
        helpers = _modules_beside(path)
        _loaded_helpers.update(set(helpers) - set(callers))
        sys.modules.update(callers)
    return sorted(helpers.values())


def _refuse_late_imports(path: Path, sources: dict[str, bytes]) -> None:
    for file, source in sources.items():
        nodes = ast.walk(ast.parse(source)) if file.endswith(".py") else ()
        for node in (inner for outer in nodes if isinstance(outer, ast.FunctionDef) for inner in ast.walk(outer)):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += ["." * node.level + (node.module or "")] if isinstance(node, ast.ImportFrom) else []
            for top in {name.partition(".")[0] for name in names} - _OUR_PACKAGES:
                if not top or (path.parent / f"{top}.py").exists() or any((path.parent / top).glob("*.py")):
                    raise SetupError(
                        f"{path.parent / file}, line {getattr(node, 'lineno', 0)}: move this import to the top of the "
                        "file, so that edits to what it imports are noticed"
                    )


def _modules_beside(path: Path) -> dict[str, Path]:
    modules = [(name, module) for name, module in list(sys.modules.items()) if isinstance(module, ModuleType)]
    return {name: file for name, module in modules if (file := _file_beside(path, name, module))}


def _file_beside(path: Path, name: str, module: ModuleType) -> Path | None:
    top = name.partition(".")[0]
    file = vars(module).get("__file__")
    if not file or top in _OUR_PACKAGES or top == "__main__":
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
