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
from methods.core.user_code import Source, compiling_afresh, execute

PACKAGE_DIR = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Entry:
    name: str
    method: type[Method]
    path: Path
    files: dict[str, Source] = field(default_factory=dict)
    """Of a user's method: its file and the helpers that it imports, by the paths that they have in a run's copy."""

    @property
    def sources(self) -> dict[str, bytes]:
        return {name: file.content for name, file in self.files.items()}

    @property
    def title(self) -> str:
        return vars(self.method).get("title") or self.method.__name__

    @property
    def version(self) -> str:
        """Covers the classes that it builds on, so a change to SSIAT also retires RSIAT's results."""
        return ".".join(str(vars(c).get("version", 1)) for c in reversed(self.method.__mro__) if issubclass(c, Method))

    def ancestors(self) -> list["Entry"]:
        """The methods that it builds on, the nearest last."""
        kinds = [kind for kind in reversed(self.method.__mro__[1:]) if issubclass(kind, Method) and kind is not Method]
        files = [getattr(sys.modules.get(kind.__module__), "__file__", None) for kind in kinds]
        return [
            Entry(Path(f).stem, kind, Path(f))
            for kind, f in zip(kinds, files, strict=True)
            if f and Path(f) != self.path
        ]


def registered_names() -> list[str]:
    modules = pkgutil.iter_modules([str(PACKAGE_DIR)])
    return sorted(module.name for module in modules if not module.ispkg and not module.name.startswith("_"))


def load_registered(name: str) -> Entry:
    path = PACKAGE_DIR / f"{name}.py"
    with compiling_afresh():
        return Entry(name, _method_in(importlib.import_module(f"methods.{name}"), path), path)


def load_file(path: Path, is_copy: bool = False) -> Entry:
    path = path.resolve()
    if not path.is_file():
        raise SetupError(f"the method file {path} does not exist")
    main = Source(path, path.read_bytes())
    module = ModuleType(f"user_method_{hashlib.sha256(bytes(path) + main.content).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    files = execute(module, main, is_copy)
    return Entry(path.stem, _method_in(module, path), path, files)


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
