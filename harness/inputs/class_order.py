"""A class order from a file: names or ranks, one a line or as a list pasted from Python."""

import ast
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.spec import spelling
from harness.errors import UsageError
from harness.terminal import some

MAX_BYTES = 5_000_000
_LABEL = re.compile(r"(\w+)\s*[=:]\s*")
_LIST = re.compile(r"(?:[\w.]+\()?(?:\[(.*)\]|\((.*)\)\s*$)", re.DOTALL)
_QUOTED = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_ITEM = re.compile(rf"#.*|np\.\w+\(|({_QUOTED}|[0-9]+(?![^\s,;\])])|[^\s,;\[\]()][^,;\[\]()#\t\n]*)")


class _Reading(NamedTuple):
    ranks: list[int]
    unknown: list[str]


def read_class_order(path: Path, names: Sequence[str]) -> list[int]:
    """The ranks of these sorted names, in the file's order."""
    label, entries = _entries(read_text(path, "the class order"), names)
    readings = {"names": _as_names(entries, names), "ranks": _as_ranks(entries, len(names))}
    candidates = [readings[label]] if label in readings else list(readings.values())
    whole = [reading.ranks for reading in candidates if not _faults(reading, names)]
    if not whole:
        nearest = min(candidates, key=lambda reading: len(reading.unknown))
        raise UsageError(f"{path} must list each of the {len(names)} classes once: {_faults(nearest, names)}")
    if whole[0] != whole[-1]:
        raise UsageError(
            f"the numbers in {path} could be the classes' names or their ranks in the sorted names, which give "
            "different orders. Start the file with a line that says `names:` or `ranks:`"
        )
    return whole[0]


def read_text(path: Path, what: str) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{what} {path} is larger than the limit of {MAX_BYTES:,} bytes")
        content = path.read_bytes()
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise UsageError(f"cannot read {what} {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{what} {path} is not UTF-8 text; save it as UTF-8") from None


def _entries(text: str, names: Sequence[str]) -> tuple[str, list[str]]:
    """With the word that stands before them, as in `ranks:` or `order = [...]`."""
    known, label = set(names), ""
    lines = [line for raw in text.splitlines() if (line := raw.strip()) and (line in known or line[0] != "#")]
    if not lines or lines[0] in known:
        return label, [line if line in known else _alone(line) for line in lines]
    text = "\n".join(lines)
    if start := _LABEL.match(text):
        label, text = start[1].lower(), text[start.end() :]
    listed = _LIST.match(text)
    if listed or "\n" not in text:
        body = listed[1] or listed[2] or "" if listed else text
        return label, [item.strip() for item in _ITEM.findall(body) if item]
    return label, [line if line in known else _alone(line) for line in text.splitlines() if line.strip(",;")]


def _alone(line: str) -> str:
    return line.removeprefix("- ").strip(",; \t")


def _as_names(entries: list[str], names: Sequence[str]) -> _Reading:
    """Case and punctuation count only where they tell two names apart."""
    exact, loose = {name: rank for rank, name in enumerate(names)}, {_loose(n): rank for rank, n in enumerate(names)}
    alike = Counter(map(_loose, names))
    reading = _Reading([], [])
    for entry in entries:
        name = entry if entry in exact else _unquoted(entry)
        if name in exact:
            reading.ranks.append(exact[name])
        elif alike[_loose(name)] == 1 and re.search(r"[^\W\d]", name):
            reading.ranks.append(loose[_loose(name)])
        else:
            reading.unknown.append(entry)
    return reading


def _as_ranks(entries: list[str], classes: int) -> _Reading:
    reading = _Reading([], [])
    for entry in entries:
        if re.fullmatch("[0-9]{1,7}", entry) and int(entry) < classes:
            reading.ranks.append(int(entry))
        else:
            reading.unknown.append(f"{entry} (ranks run from 0 to {classes - 1})" if entry.isdecimal() else entry)
    return reading


def _unquoted(entry: str) -> str:
    with suppress(SyntaxError, ValueError):
        return ast.literal_eval(entry) if re.fullmatch(_QUOTED, entry) else entry
    return entry


def _loose(name: str) -> str:
    return spelling(unicodedata.normalize("NFC", name))


def _faults(reading: _Reading, names: Sequence[str]) -> str:
    times = Counter(reading.ranks)
    found = {
        "unknown": [entry[:80] for entry in reading.unknown],
        "repeated": [f"{name} (rank {rank})" for rank, name in enumerate(names) if times[rank] > 1],
        "missing": [f"{name} (rank {rank})" for rank, name in enumerate(names) if times[rank] == 0],
    }
    return "; ".join(f"{fault}: {some(classes)}" for fault, classes in found.items() if classes)
