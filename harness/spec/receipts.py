"""Which options and files gave which run. A report goes by these, so that it never has to plan a run again."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from benchmarks.files import digest_of, write_atomically
from harness.errors import UsageError
from harness.records import Description, Identity
from harness.spec.benches import find_bench
from harness.spec.code import code_digest
from harness.spec.options import Options, is_method_file
from harness.spec.recipes import recipe_paths
from harness.spec.yamlfile import SUFFIXES, read_plain

if TYPE_CHECKING:
    from harness.spec.job import Job

FOLDER = "receipts"
_ROOT = Path(__file__).resolve().parents[2]


class Receipt(msgspec.Struct, frozen=True, kw_only=True):
    """A grid's manifest has one for each cell, and a run's folder one for each way in which it was asked for."""

    slot: str = ""
    definition: str
    run: str
    hash: str
    description: Description = msgspec.field(name="labels")
    identity: Identity | None = None
    former_weights: tuple[str, ...] = ()
    files: list[str] = []
    """Those that the user's method consists of, from its folder."""
    their_files: str | None = None
    our_files: str | None = None
    method_code: str | None = None
    """Release 0.2 wrote this, and no `identity`."""
    conditions: dict[str, str] = {}


def definition_of(typed: Options) -> str:
    """With paths as they were typed, so that it is the same on every machine."""
    return digest_of(
        msgspec.to_builtins(replace(typed, save_memory=False, track=None, save_every=10, keep_states=False))
    )[:16]


def receipt_for(job: "Job", definition: str) -> Receipt:
    method = job.plan.entry
    paths = [file.path for file in method.files.values()]
    paths += [path for each in (method, *method.ancestors()) if method.files for path in recipe_paths(each.path)]
    files = [os.path.relpath(path, method.path.parent) for path in paths if path.parent != _ROOT / "methods"]
    return Receipt(
        definition=definition,
        run=job.folder.name,
        hash=job.hash,
        description=job.description,
        identity=job.identity,
        former_weights=job.weights.former_digests,
        conditions=job.conditions,
        files=files,
        their_files=their_files(job.plan.options, files),
        our_files=source_digest()[:16],
    )


def leave_receipt(receipt: Receipt, out: Path) -> None:
    """It travels with the run's folder. A run that cannot be written to is still good for its own manifest."""
    with suppress(OSError):
        write_atomically(out / receipt.run / FOLDER / f"{receipt.definition}.json", msgspec.json.encode(receipt))


def receipts_in(out: Path, definitions: set[str]) -> list[Receipt]:
    found = []
    for path in sorted(out.glob(f"*/{FOLDER}/*.json")):
        if path.stem in definitions:
            with suppress(OSError, ValueError):
                found.append(replace(msgspec.json.decode(path.read_bytes(), type=Receipt), run=path.parts[-3]))
    return found


@cache
def source_digest() -> str:
    """Any change to the installed harness changes this."""
    digest = hashlib.sha256()
    for package in ("benchmarks", "methods", "harness"):
        for path in sorted((_ROOT / package).rglob("[!.]*")):
            if path.suffix in (".py", ".yaml"):
                digest.update(path.relative_to(_ROOT).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


def their_files(options: Options, method_files: list[str]) -> str | None:
    """A digest of what the user's files say, or None if one that the options name is not on this machine."""
    method = options.method if is_method_file(options.method) else None
    bench = options.bench if options.bench.lower().endswith(SUFFIXES) else None
    named = [Path(name).expanduser() for name in (method, bench, *options.files.values()) if name]
    if not all(path.is_file() for path in named):
        return None
    paths = [*named, *(named[0].resolve().parent / name for name in method_files if method)]
    with suppress(UsageError):
        if bench and (spec := find_bench(bench).spec):
            paths += [Path(name) for name in (spec.class_order, spec.names) if isinstance(name, str)]
    return digest_of([*map(_meaning, paths)])[:16]


def _meaning(path: Path) -> str | None:
    """Comments and layout do not count."""
    with suppress(OSError, UsageError):
        if path.suffix.lower() in SUFFIXES:
            return repr(read_plain(path))
        return code_digest(path.read_bytes()) if path.suffix == ".py" else repr(path.read_bytes().split())
    return None
