"""Finds methods: each module directly in this package is one, and so is a file or a class that the user gives."""

import hashlib
import importlib
import pkgutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from methods.core.errors import SetupError
from methods.core.interface import Method
from methods.core.mistakes import described
from methods.core.settings import Settings
from methods.core.user_code import Source, compiling_afresh, execute

PACKAGE_DIR = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Entry:
    name: str
    method: type[Method]
    path: Path
    files: dict[str, Source] = field(default_factory=dict)
    """A user's method file and the helpers that it imports, by the paths that they have in a run's copy."""
    is_bare_class: bool = False
    """Whether it was given as a class. Its code is then unknown, so it cannot be hashed or copied."""

    @property
    def sources(self) -> dict[str, bytes]:
        return {name: file.content for name, file in self.files.items()}

    @property
    def is_users(self) -> bool:
        return bool(self.files) or self.is_bare_class

    @property
    def title(self) -> str:
        return vars(self.method).get("title") or self.method.__name__

    @property
    def version(self) -> str:
        """Return its version and those of the classes that it builds on, so a change to SSIAT retires RSIAT's runs."""
        return ".".join(str(vars(c).get("version", 1)) for c in reversed(self.method.__mro__) if issubclass(c, Method))

    def ancestors(self) -> list["Entry"]:
        """Return the methods in other files that it builds on, the nearest last."""
        found = []
        for kind in reversed(self.method.__mro__[1:]):
            file = getattr(sys.modules.get(kind.__module__), "__file__", None)
            if issubclass(kind, Method) and kind is not Method and file and Path(file) != self.path:
                found.append(Entry(Path(file).stem, kind, Path(file)))
        return found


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


def load_class(method: object) -> Entry:
    """Return the entry of a class that has no file of its own, such as one in a notebook."""
    if not (isinstance(method, type) and issubclass(method, Method)):
        raise SetupError(f"a method is a name, a .py file or a subclass of methods.Method, not {described(method)}")
    name = method.__name__
    return Entry(name, _checked(method), Path(f"<class {name}>"), is_bare_class=True)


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
    return _checked(leaves[0])


def _checked(method: type[Method]) -> type[Method]:
    name, settings = method.__name__, method.Settings
    if not (isinstance(settings, type) and issubclass(settings, Settings)):
        raise SetupError(f"{name}.Settings must be a subclass of methods.Settings, not {described(settings)}")
    for function, signature in (("learn", "learn(self, task)"), ("score", "score(self, images)")):
        if getattr(method, function) is getattr(Method, function):
            raise SetupError(f"{name} must define {signature}")
    for attribute, value in vars(settings).items():
        is_plain_value = isinstance(value, int | float | str) and not attribute.startswith("_")
        if is_plain_value and attribute not in settings.__annotations__:
            raise SetupError(
                f"the setting {attribute} of {name} has no type, so it could be neither set nor recorded. "
                f"Write `{attribute}: {type(value).__name__} = {value!r}`, or mark a constant with ClassVar"
            )
    return method
