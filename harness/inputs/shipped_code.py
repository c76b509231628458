"""Tells our own code from a user's edit of it. `make seal` runs this module, once the pinned results hold."""

import ast
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from harness.errors import UsageError
from harness.inputs.code import code_digest

ROOT = Path(__file__).resolve().parents[2]
SEAL = ROOT / "methods/sealed.json"
_PROTOCOL_FILES = (
    *(f"benchmarks/{name}.py" for name in ("views", "batched_view", "strong_view", "decode")),
    *(f"harness/engine/{name}.py" for name in ("features", "images", "learner", "loader", "metrics", "streams")),
)
_when_first_used: dict[str, str] = {}


def current_digests() -> dict[str, str]:
    names = [path.relative_to(ROOT).as_posix() for path in (ROOT / "methods").rglob("[!._]*.py")]
    return {name: code_digest((ROOT / name).read_bytes()) for name in sorted([*names, *_PROTOCOL_FILES])}


def edits_behind(sources: Iterable[bytes]) -> dict[str, str]:
    """Of our files that this code depends on, those that differ from the sealed ones, with their digests."""
    pending = [*_PROTOCOL_FILES, *(name for source in sources for name in _imported_files(source))]
    digests: dict[str, str] = {}
    while pending:
        if (name := pending.pop()) not in digests:
            source = (ROOT / name).read_bytes()
            digests[name] = code_digest(source)
            pending += _imported_files(source) if name.startswith("methods/") else []
    for name, digest in digests.items():
        if _when_first_used.setdefault(name, digest) != digest:
            raise UsageError(f"{ROOT / name} was edited after this process imported it; start Python again")
    sealed = json.loads(SEAL.read_bytes())
    return {name: digest for name, digest in sorted(digests.items()) if sealed.get(name) != digest}


@cache
def _imported_files(source: bytes) -> list[str]:
    exported = _exports()
    modules: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                modules += exported.values() if alias.name == "methods" else [alias.name]
        elif isinstance(node, ast.ImportFrom) and node.module == "methods":
            for alias in node.names:
                modules += (
                    exported.values() if alias.name == "*" else [exported.get(alias.name, f"methods.{alias.name}")]
                )
        elif isinstance(node, ast.ImportFrom):
            modules += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    files = (f"{module.replace('.', '/')}.py" for module in modules if module.startswith("methods."))
    return [name for name in files if (ROOT / name).is_file()]


@cache
def _exports() -> dict[str, str]:
    """The module behind each name that `methods` offers."""
    imports = [n for n in ast.parse((ROOT / "methods/__init__.py").read_bytes()).body if isinstance(n, ast.ImportFrom)]
    return {alias.name: str(node.module) for node in imports for alias in node.names}


if __name__ == "__main__":
    SEAL.write_text(json.dumps(current_digests(), indent=1) + "\n")
