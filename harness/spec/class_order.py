"""A class order from a file: names or ranks, one a line or as a list pasted from Python."""

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from benchmarks.spec import spelling
from harness.errors import UsageError
from harness.spec.text import read_text
from harness.terminal import first_few

_LABEL = re.compile(r"(\w+)\s*[=:]\s*")
_LIST = re.compile(r"(?:[\w.]+\()?(?:\[(.*)\]|\((.*)\)\s*$)", re.DOTALL)
_QUOTED = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_ITEM = re.compile(rf"#.*|np\.\w+\(|({_QUOTED}|[0-9]+(?![^\s,;\])])|[^\s,;\[\]()][^,;\[\]()#\t\n]*)")


def read_class_order(path: Path, names: Sequence[str]) -> list[int]:
    """Return the ranks of these sorted names, in the file's order."""
    label, entries = _entries(read_text(path), set(names))
    as_ranks = [int(entry) if re.fullmatch("[0-9]{1,7}", entry) else -1 for entry in entries]
    readings = {"names": _as_names(entries, names), "ranks": as_ranks}
    candidates, known = [readings[label]] if label in readings else list(readings.values()), range(len(names))
    whole = [ranks for ranks in candidates if sorted(ranks) == list(known)]
    if not whole:
        nearest = max(candidates, key=lambda ranks: sum(rank in known for rank in ranks))
        raise UsageError(f"{path} must list each of the {len(names)} classes once: {_faults(nearest, entries, names)}")
    if whole[0] != whole[-1]:
        raise UsageError(
            f"the numbers in {path} could be the classes' names or their ranks in the sorted names, which give "
            "different orders. Start the file with a line that says `names:` or `ranks:`"
        )
    return whole[0]


def _items(text: str) -> list[str]:
    return [item.strip() for item in _ITEM.findall(text) if item]


def _entries(text: str, known: set[str]) -> tuple[str, list[str]]:
    """Return the word before a file's entries, as in `ranks:` or `order = [...]`, and then the entries."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    lines = [line for line in lines if line in known or not line.startswith("#")]
    label, text = "", "\n".join(lines)
    if lines and lines[0] not in known:
        if start := _LABEL.match(text):
            label, text = start[1].lower(), text[start.end() :]
        if listed := _LIST.match(text):
            return label, _items(listed[1] or listed[2] or "")
        if "\n" not in text:
            return label, _items(text)
    alone = (line if line in known else line.removeprefix("- ").strip(",; \t") for line in text.splitlines())
    return label, list(filter(None, alone))


def _as_names(entries: list[str], names: Sequence[str]) -> list[int]:
    """An unknown one is -1. Case and punctuation count only where they tell two names apart."""
    exact, alike = {name: rank for rank, name in enumerate(names)}, Counter(map(_loose, names))
    loose = {key: rank for name, rank in exact.items() if alike[key := _loose(name)] == 1 and not key.isdecimal()}
    unquoted = [entry if entry in exact else _unquoted(entry) for entry in entries]
    return [exact.get(name, loose.get(_loose(name), -1)) for name in unquoted]


def _unquoted(entry: str) -> str:
    with suppress(SyntaxError, ValueError):
        return ast.literal_eval(entry) if re.fullmatch(_QUOTED, entry) else entry
    return entry


def _loose(name: str) -> str:
    return spelling(unicodedata.normalize("NFC", name))


def _faults(ranks: list[int], entries: list[str], names: Sequence[str]) -> str:
    times, hint = Counter(ranks), f" (ranks run from 0 to {len(names) - 1})"
    unknown = [(entry, rank) for entry, rank in zip(entries, ranks, strict=True) if rank not in range(len(names))]
    found = {
        "unknown": [entry[:80] + hint * (rank > 0) for entry, rank in unknown],
        "repeated": [f"{name} (rank {rank})" for rank, name in enumerate(names) if times[rank] > 1],
        "missing": [f"{name} (rank {rank})" for rank, name in enumerate(names) if times[rank] == 0],
    }
    return "; ".join(f"{fault}: {first_few(classes)}" for fault, classes in found.items() if classes)
