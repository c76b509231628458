"""Atomic writes, and digests that are remembered while a file is unchanged."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

TEMPORARY_SUFFIX = ".partial"
_CHECKSUM = "/checksum"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to. That file takes `path`'s place once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def remove_unfinished(folder: Path) -> None:
    """Clear what killed writers left. The caller holds the folder's lock."""
    for leftover in [*folder.glob(f".*{TEMPORARY_SUFFIX}"), *folder.glob(".tmp*")]:
        leftover.unlink(missing_ok=True)


def digest_of(value: Any) -> str:
    """Return the SHA-256 of any value that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def stamp_of(path: Path) -> str:
    """Return text that changes whenever the file does. It has the change time, which cannot be set back."""
    status = path.stat()
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


def recall(path: Path) -> dict[str, Any]:
    """Return what `remember` kept, or nothing if the file is absent or damaged."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        value = dict(json.loads(path.read_bytes()))
        if value.pop(_CHECKSUM) == digest_of(value):
            return value
    return {}


def remember(path: Path, value: dict[str, Any]) -> None:
    """Keep a value in a cache file if that can be written. If not, only time is lost."""
    with suppress(OSError):
        write_atomically(path, json.dumps(value | {_CHECKSUM: digest_of(value)}).encode())


def as_text(name: str) -> str:
    """Return a file's name with any bytes that are not UTF-8 spelt out, as in caf\\xe9."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def decoded(content: bytes) -> str:
    """Return the text of a list. Bytes that are not UTF-8 are spelt out, as they are in the names of files."""
    return content.decode(json.detect_encoding(content), errors="backslashreplace")


def resolved(path: Path) -> Path:
    """Return an absolute path without links. A link to a file with no suffix stays, as in Hugging Face's cache."""
    target = path.resolve()
    if path.suffix and target.is_file() and not target.suffix:
        return path.parent.resolve() / path.name
    return target


def file_digest(path: Path, algorithm: str, cache_dir: Path | None = None) -> str:
    note = cache_dir and cache_dir / "digests" / f"{digest_of([str(path.resolve()), algorithm])[:24]}.json"
    stamp = stamp_of(path)
    if note and (known := recall(note).get(stamp)):
        return str(known)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, algorithm).hexdigest()
    if note:
        remember(note, {stamp: digest})
    return digest
