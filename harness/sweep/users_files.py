"""Digests of the user's files behind a cell. With them a report sees an edit, though it cannot plan a run."""

import zlib
from contextlib import suppress
from pathlib import Path

from benchmarks.decode import is_image
from benchmarks.files import digest_of
from benchmarks.layout.places import files_on_disk
from benchmarks.sources.folder import walk
from benchmarks.spec import Spec
from harness.errors import UsageError
from harness.spec.benches import find_bench
from harness.spec.code import code_digest
from harness.spec.options import Options, is_method_file
from harness.spec.yamlfile import SUFFIXES, read_plain

_MOST_BYTES_READ = 100_000_000


def users_files_digest(options: Options, method_files: list[str]) -> str | None:
    """Return a digest of what the files say, or None if one that the options name is not on this machine.

    `method_files` are the helpers and recipes of a user's method, from its folder.
    """
    names = [options.method] if is_method_file(options.method) else []
    if is_bench_file := options.bench.lower().endswith(SUFFIXES):
        names.append(options.bench)
    paths = [Path(name).expanduser() for name in (*names, *options.files.values())]
    if not all(path.is_file() for path in paths):
        return None
    if is_method_file(options.method):
        paths += [paths[0].resolve().parent / name for name in method_files]
    if is_bench_file:
        paths += _files_named_by(options.bench)
    return digest_of([_meaning(path) for path in paths])[:16]


def users_data_digest(reference: str) -> str | None:
    """Return a digest of the user's own data, or None if it is a shipped benchmark or is not on this machine.

    Small files count by their content. Images and large files count by name and size, so that this is quick.
    """
    with suppress(UsageError, OSError):
        bench = find_bench(reference)
        if bench.kind != "shipped" and bench.spec.path:
            root = Path(bench.spec.path)
            files = [path for path in walk(root) if path.is_file()] if root.is_dir() else [root]
            marks = [(str(path.relative_to(root)), _mark_of(path)) for path in files]
            return digest_of(marks + [(path.name, _mark_of(path)) for path in _lists_beside(bench.spec)])[:16]
    return None


def _lists_beside(spec: Spec) -> list[Path]:
    """Return the lists of images that a benchmark file names from its own folder, which may be outside the data."""
    home = Path(spec.file or "").parent
    patterns = [home / Path(place).expanduser() for place in (*spec.train, *spec.test) if "{class" not in place]
    if spec.sessions:
        patterns.append(Path(spec.sessions, "*"))
    return [Path(name) for pattern in patterns for name in files_on_disk(str(pattern))]


def _mark_of(path: Path) -> int:
    size = path.stat().st_size
    return size if size > _MOST_BYTES_READ or is_image(path.name) else zlib.crc32(path.read_bytes())


def _files_named_by(bench_file: str) -> list[Path]:
    with suppress(UsageError):
        spec = find_bench(bench_file).spec
        return [Path(name) for name in (spec.class_order, spec.names) if isinstance(name, str)]
    return []


def _meaning(path: Path) -> str | None:
    """Return what a file says, without its comments and layout."""
    with suppress(OSError, UsageError):
        if path.suffix.lower() in SUFFIXES:
            return repr(read_plain(path))
        return code_digest(path.read_bytes()) if path.suffix == ".py" else repr(path.read_bytes().split())
    return None
