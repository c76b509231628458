"""Notices, without importing a method, that its code or its recipe has changed since a run."""

import ast
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from benchmarks.files import digest_of
from benchmarks.spec import Spec, spelling
from harness.errors import UsageError
from harness.inputs.benches import Bench, find_bench
from harness.inputs.options import PROFILES, Options, is_method_file
from harness.inputs.recipes import layers_for, recipes_beside
from harness.records import PROTOCOL_VERSION, sources_digest

_METHODS_DIR = Path(__file__).resolve().parents[2] / "methods"


class Fingerprints:
    def __init__(self) -> None:
        self._code, self._recipes, self._bench = cache(_code), cache(recipes_beside), cache(_bench)

    def of(self, options: Options, sources: list[str]) -> str | None:
        """None if the method's file is not here to be read."""
        try:
            path, code = self._code(options.method, tuple(sources))
            bench = self._bench(options.bench)
            layers = layers_for(options, bench, self._recipes(path))
        except OSError:
            return "unusable" if Path(options.method).is_file() else None
        except (UsageError, SyntaxError):
            return "unusable"
        values = [layer.settings if layer else None for layer in (layers.recipe, layers.profile)]
        protocol = [PROTOCOL_VERSION, PROFILES[options.profile], bench.spec.split, bench.spec.shuffle_classes]
        return digest_of(msgspec.to_builtins([code, values, layers.preset, protocol]))[:16]


def _bench(reference: str) -> Bench:
    with suppress(UsageError):
        return find_bench(reference)
    return Bench(Spec(name=Path(reference).name.partition(".")[0]), "images", reference)


def _code(method: str, sources: tuple[str, ...]) -> tuple[Path, list]:
    if is_method_file(method):
        path = Path(method)
        return path, [
            _declarations(path),
            sources_digest({name: (path.parent / name).read_bytes() for name in sources}),
        ]
    named = [path for path in _METHODS_DIR.glob("*.py") if spelling(path.stem) == spelling(method)]
    path = named[0] if named else _METHODS_DIR / f"{method}.py"
    return path, _declarations(path)


def _declarations(path: Path) -> list[str]:
    """The versions and default settings in the file's classes, and in those that it imports from `methods`."""
    found = []
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.ClassDef):
            found += [text for line in node.body if (text := _declaration(line))]
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("methods."):
            parent = _METHODS_DIR.parent / f"{str(node.module).replace('.', '/')}.py"
            found += _declarations(parent) if parent.is_file() and parent.parent.name in ("methods", "parts") else []
    return found


def _declaration(line: ast.stmt) -> str | None:
    match line:
        case ast.Assign([ast.Name("version" as name)], value) | ast.AnnAssign(ast.Name(name), _, value) if value:
            return f"{name} = {ast.unparse(value)}"
    return None
