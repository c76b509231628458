"""Tells our own code from an edit of it. `make seal` runs this module, once the tests pass."""

import ast
import json
import os
import sys
import time
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from harness import IMPORTED_AT
from harness.errors import UsageError
from harness.spec.code import Sources, code_digest, former_code_digest

ROOT = Path(__file__).resolve().parents[2]
SEAL = ROOT / "methods/sealed.json"
DECIDING_NOTHING = ("checking", "cli", "reports", "sweep")
"""Folders of `harness` that ask for runs or read their records. Every other file of ours counts."""
_as_imported: Sources = {}


def our_sources() -> Sources:
    paths = [path for package in ("benchmarks", "harness", "methods") for path in (ROOT / package).rglob("[!.]*.py")]
    names = sorted(path.relative_to(ROOT).as_posix() for path in paths)
    left_out = tuple(f"harness/{folder}/" for folder in DECIDING_NOTHING)
    return {name: (ROOT / name).read_bytes() for name in names if not name.startswith(left_out)}


def current_digests() -> dict[str, str]:
    return {name: code_digest(source) for name, source in our_sources().items()}


def edits_behind(method: Iterable[bytes]) -> dict[str, str]:
    """Of the files that all methods share or that this code imports, the digests that are not the sealed ones."""
    ours = our_sources()
    used, pending = [name for name in ours if not _is_a_method(name)], list(method)
    while pending:
        imported = [name for name in _imported_methods(pending.pop()) if name in ours and name not in used]
        used += imported
        pending += [ours[name] for name in imported]
    for name in used:
        _refuse_if_outdated(name, ours[name])
    sealed = json.loads(Path(os.environ.get("HARNESS_SEAL", SEAL)).read_bytes())
    return {name: digest for name in sorted(used) if (digest := code_digest(ours[name])) != sealed.get(name)}


def former_edits(edits: dict[str, str]) -> dict[str, str]:
    """As release 0.2 stated them. Only a method's file can be the same as it was then."""
    return edits | {name: former_code_digest((ROOT / name).read_bytes()) for name in edits if _is_a_method(name)}


def _is_a_method(name: str) -> bool:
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
    """Notes the text of the files that are still to be imported."""
    for name, source in our_sources().items():
        if name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") not in sys.modules:
            _as_imported[name] = source


def _refuse_if_outdated(name: str, source: bytes) -> None:
    """The code that this process runs must be the code on the disk, which is what is hashed."""
    is_unknown = name not in _as_imported and IMPORTED_AT < (ROOT / name).stat().st_mtime < time.time()
    if is_unknown or code_digest(_as_imported.setdefault(name, source)) != code_digest(source):
        raise UsageError(f"{ROOT / name} was edited after this process imported it; start Python again")


def write_seal(path: Path) -> None:
    path.write_text(json.dumps(current_digests(), indent=1) + "\n")


if __name__ == "__main__":
    write_seal(SEAL)
