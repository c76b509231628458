"""Tells our own code from an edit of it. `make seal` runs this module, once the tests pass."""

import ast
import hashlib
import json
import os
import sys
import time
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from harness import IMPORTED_AT
from harness.errors import UsageError
from harness.spec.code import Sources, code_digest

ROOT = Path(__file__).resolve().parents[2]
SEAL = ROOT / "methods/sealed.json"
DECIDING_NOTHING = ("checking/", "cli/", "reports/", "sweep/", "metrics.py")
"""The parts of `harness` that only ask for runs or read their records. Every other file of ours counts."""
_as_imported: Sources = {}


def our_sources() -> Sources:
    paths = [path for package in ("benchmarks", "harness", "methods") for path in (ROOT / package).rglob("[!.]*.py")]
    names = sorted(path.relative_to(ROOT).as_posix() for path in paths)
    left_out = tuple(f"harness/{part}" for part in DECIDING_NOTHING)
    return {name: (ROOT / name).read_bytes() for name in names if not name.startswith(left_out)}


def current_digests() -> dict[str, str]:
    return {name: code_digest(source) for name, source in our_sources().items()}


def edits_behind(method: Iterable[bytes]) -> dict[str, str]:
    """Return the digests that are not the sealed ones, among the shared files and those that this code imports."""
    ours = our_sources()
    used, pending = [name for name in ours if not is_a_method(name)], list(method)
    while pending:
        imported = [name for name in _imported_methods(pending.pop()) if name in ours and name not in used]
        used += imported
        pending += [ours[name] for name in imported]
    for name in used:
        _refuse_if_outdated(name, ours[name])
    sealed = json.loads(Path(os.environ.get("HARNESS_SEAL", SEAL)).read_bytes())
    return {name: digest for name in sorted(used) if (digest := code_digest(ours[name])) != sealed.get(name)}


def is_a_method(name: str) -> bool:
    return Path(name).parent == Path("methods") and name != "methods/__init__.py"


@cache
def _imported_methods(source: bytes) -> set[str]:
    modules: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = f"methods.{node.module or ''}".rstrip(".") if node.level else str(node.module)
            modules += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return {f"{module.replace('.', '/')}.py" for module in modules}


def before_importing() -> None:
    """Note the text of the files that are still to be imported."""
    for name, source in our_sources().items():
        if name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") not in sys.modules:
            _as_imported[name] = source


def _refuse_if_outdated(name: str, source: bytes) -> None:
    """The code that this process runs must be the code on the disk, which is what is hashed."""
    is_unknown = name not in _as_imported and IMPORTED_AT < (ROOT / name).stat().st_mtime < time.time()
    if is_unknown or code_digest(_as_imported.setdefault(name, source)) != code_digest(source):
        raise UsageError(f"{ROOT / name} was edited after this process imported it; start Python again")


@cache
def source_digest() -> str:
    """Return a digest that any change to the installed harness changes, even in a comment or a recipe."""
    digest = hashlib.sha256()
    for package in ("benchmarks", "methods", "harness"):
        for path in sorted((ROOT / package).rglob("[!.]*")):
            if path.suffix in (".py", ".yaml"):
                digest.update(path.relative_to(ROOT).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


def write_seal(path: Path) -> None:
    path.write_text(json.dumps(current_digests(), indent=1) + "\n")


if __name__ == "__main__":
    write_seal(SEAL)
