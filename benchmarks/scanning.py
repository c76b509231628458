"""Passes over all of a data set's images, which go on past a bad one so that one message names them all."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from benchmarks.decode import reading
from benchmarks.errors import DataError
from benchmarks.files import as_text, write_atomically
from benchmarks.sources.base import Source

T = TypeVar("T")
_CHUNK_BYTES = 32 * 10**6
_CHUNK_IMAGES = 256
_MOST_NAMED = 30


@contextmanager
def noting(source: Source, name: str, problems: dict[str, str]) -> Iterator[None]:
    try:
        with reading(source.describe(name)):
            yield
    except DataError as error:
        problems[name] = as_text(str(error))


def in_threads(
    source: Source, sizes: dict[str, int], work: Callable[[str, bytes], T], problems: dict[str, str]
) -> Iterator[tuple[str, T]]:
    """Reads in order, which compressed tars need. `sizes` are those of the results, of which few are held at a time."""
    pending: dict[str, Future[T]] = {}
    pending_bytes = 0
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for number, (name, size) in enumerate(sizes.items(), 1):
            with noting(source, name, problems):
                pending[name] = pool.submit(work, name, source.read(name))
            pending_bytes += size
            if pending_bytes > _CHUNK_BYTES or len(pending) == _CHUNK_IMAGES or number == len(sizes):
                results = []
                for done, job in pending.items():
                    with noting(source, done, problems):
                        results.append((done, job.result()))
                yield from results
                pending, pending_bytes = {}, 0


def refuse_unreadable(problems: dict[str, str], cache_folder: Path) -> None:
    messages = [problems[name] for name in sorted(problems)]
    if len(messages) == 1:
        raise DataError(messages[0])
    if messages:
        lines = [f"- {message.removesuffix('. Replace or remove it')}" for message in messages]
        shown = lines[:_MOST_NAMED]
        if len(lines) > _MOST_NAMED:
            with suppress(OSError):
                write_atomically(cache_folder / "unreadable.txt", "".join(f"{line}\n" for line in lines).encode())
                shown.append(f"All of them are listed in {cache_folder / 'unreadable.txt'}")
        raise DataError("\n".join([f"{len(lines):,} images cannot be used. Replace or remove them:", *shown]))
