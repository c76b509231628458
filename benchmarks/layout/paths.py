"""Finds the images that a path in a list, or a pattern, means."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from functools import cache

from benchmarks.decode import is_image
from benchmarks.errors import DataError
from benchmarks.limits import MAX_DEPTH

_TOKEN = re.compile(r"\{(class|domain)(?::([^{}]+))?\}|\[(!?)([^\]]+)\]|\*\*/?|.")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def normal(path: str, dropped: int = 0) -> str:
    """As a source would name it, without its first `dropped` folders."""
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return "/".join([part for part in parts if part not in ("", ".")][dropped:])


def compiled(pattern: str, ending: str = "") -> re.Pattern[str]:
    """A glob in which {class} and {domain} stand for a name, or for one that fits a glob, as in {domain:s[37]}."""
    seen = set()

    def translated(token: re.Match[str]) -> str:
        field, within, negated, characters = token.groups()
        if field in seen:
            return f"(?P={field})"
        if field:
            seen.add(field)
            return f"(?P<{field}>{_TOKEN.sub(translated, within or '?*')})"
        if characters:
            return f"[{'^' * len(negated)}{'-'.join(map(re.escape, characters.split('-')))}]"
        return _WILDCARDS.get(token[0]) or re.escape(token[0])

    try:
        return re.compile(_TOKEN.sub(translated, pattern) + ending, re.IGNORECASE)
    except re.error as error:
        raise DataError(f"{pattern!r} is not a pattern: {error.msg}") from None


class ImagePaths:
    """A path means the images whose names end with it, in any letter case and with or without the suffix."""

    def __init__(self, images: list[str]) -> None:
        self.names, self._whole, self._by_ending = images, set(images), cache(self._index)

    def _index(self, length: int) -> dict[str, list[str]]:
        endings = defaultdict(list)
        for name in self.names:
            ending = "/".join(name.lower().split("/")[-length:])
            endings[ending].append(name)
            if is_image(name):
                endings[ending.rpartition(".")[0]].append(name)
        return endings

    def matches(self, path: str, folder: str = "", dropped: int = 0) -> list[str]:
        """Those under `folder`, where the list lies, come before the others."""
        path = normal(path, dropped)
        for ending in (f"{folder}/{path}", path) if folder else (path,):
            if ending in self._whole:
                return [ending]
            if self._by_ending(1).get(posixpath.basename(ending).lower()) and ending.count("/") < MAX_DEPTH:
                found = self._by_ending(ending.count("/") + 1).get(ending.lower(), [])
                if found:
                    return [name for name in found if name.endswith(ending)] or found
        return []

    def fit(self, paths: list[str], folder: str = "") -> tuple[int, int]:
        """How many of these are found, and how many leading folders, such as /home/me/data/, must go for that.

        It is one number for a whole list, so that an absent image is never taken for its namesake in another class.
        """
        for dropped in range(min(MAX_DEPTH, 1 + max((normal(path).count("/") for path in paths), default=0))):
            if 2 * (found := sum(bool(self.matches(path, folder, dropped)) for path in paths)) >= len(paths):
                return found, dropped
        return 0, 0
