"""Passes over all of a data set's images, which go on past a bad one so that one message names them all."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from benchmarks.decode import Decoding, decode, open_image, peak_of, reading, shown_size
from benchmarks.errors import DataError
from benchmarks.files import as_text, recall, remember, write_atomically
from benchmarks.sources.base import Source

T = TypeVar("T")
_INDEX = "index-3.json"
_THREADS = min(8, os.cpu_count() or 1)
_MOST_NAMED = 30


class Facts(NamedTuple):
    stamp: str
    digest: str
    size: tuple[int, int]
    shown_size: tuple[int, int] | None
    peak: int


def content_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def index(source: Source, names: Collection[str], cache_folder: Path) -> dict[str, Facts]:
    """Return the facts of these images. Only files that changed since the last time are read."""

    def inspect(name: str, content: bytes) -> Facts:
        image = open_image(content)
        peak = peak_of(image)  # first, since a loaded image no longer tells that its colours had 16 bits
        return Facts(source.files[name], content_digest(content), (image.height, image.width), shown_size(image), peak)

    known, problems = recall(cache_folder / _INDEX), dict[str, str]()
    used = [name for name in source.files if name in names]
    facts = {name: Facts(*known[name]) for name in used if name in known and known[name][0] == source.files[name]}
    if changed := [name for name in used if name not in facts]:
        facts.update(in_threads(source, changed, inspect, problems))
        remember(cache_folder / _INDEX, facts)
    if problems:
        # Images that are damaged further in would otherwise stop the next attempt.
        readable = [name for name in used if name in facts]
        list(in_threads(source, readable, lambda name, content: decode(content, Decoding()).shape, problems))
        refuse_unreadable(problems, cache_folder)
    return facts


def in_threads(
    source: Source, names: Collection[str], work: Callable[[str, bytes], T], problems: dict[str, str]
) -> Iterator[tuple[str, T]]:
    """Yield the result of `work` for each file. Files are read in order, which compressed tars need."""
    pending: deque[tuple[str, Future[T]]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for number, name in enumerate(names, 1):
            with _noting(source, name, problems):
                pending.append((name, pool.submit(work, name, source.read(name))))
            while len(pending) > (2 * _THREADS if number < len(names) else 0):
                done, job = pending.popleft()
                with _noting(source, done, problems):
                    yield done, job.result()


@contextmanager
def _noting(source: Source, name: str, problems: dict[str, str]) -> Iterator[None]:
    try:
        with reading(source.describe(name)):
            yield
    except DataError as error:
        problems[name] = as_text(str(error))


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
