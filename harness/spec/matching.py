"""Matching a typed name against the known ones."""

import difflib
from collections.abc import Iterable

from benchmarks.spec import spelling
from harness.errors import UsageError


def choose(kind: str, name: str, known: Iterable[str], hint: str = "") -> str:
    """Return the known name that `name` spells. Case and punctuation count only where they tell two names apart."""
    known = list(known)
    for same in (str, lambda text: "".join(text.lower().split()), spelling, _either_english):
        matches = [candidate for candidate in known if same(candidate) == same(name)]
        if len(matches) == 1:
            return matches[0]
    raise unknown(kind, name, known, hint)


def _either_english(name: str) -> str:
    return spelling(name).replace("ize", "ise")


def unknown(kind: str, name: str, known: list[str], hint: str = "") -> UsageError:
    by_spelling = {spelling(candidate): candidate for candidate in known}
    nearest = difflib.get_close_matches(spelling(name), by_spelling, n=1)
    guess = f" Did you mean {by_spelling[nearest[0]]!r}?" if nearest else ""
    choices = f" Known: {', '.join(known)}." if known else " There are none."
    return UsageError(f"unknown {kind} {name!r}.{guess}{choices}{hint and ' '}{hint}")
