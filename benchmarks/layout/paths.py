"""Finds the images that a path in a list, or a pattern, means."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property

from benchmarks.decode import is_image
from benchmarks.errors import DataError
from benchmarks.limits import MAX_DEPTH

_TOKEN = re.compile(r"\{(class|domain)(?::([^{}]+))?\}|\[(!?)([^\]]+)\]|\*\*/?|.")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def normal(path: str, dropped: int = 0) -> str:
    """Return a path as a source would name it, without its first `dropped` folders."""
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return "/".join([part for part in parts if part not in ("", ".")][dropped:])


def folder_of(name: str) -> str:
    return name.rpartition("/")[0]


def stem_of(path: str) -> str:
    """Return a file's name in lower case, without its folders and without the suffix of an image."""
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    return name.rpartition(".")[0] if is_image(name) else name


def compiled(pattern: str, ending: str = "") -> re.Pattern[str]:
    """Compile a glob in which {class} and {domain} stand for a name, and {domain:s[37]} for a name that fits."""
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
        self.names = images
        self._names = set(images)
        self._by_ending = cache(self._index)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    @cached_property
    def stems(self) -> set[str]:
        return set(map(stem_of, self.names))

    def has_namesake(self, path: str) -> bool:
        """Return whether an image has this file's name, even if in another folder or with another suffix."""
        return path in self._names or stem_of(path) in self.stems

    def _index(self, length: int) -> dict[str, list[str]]:
        """Group the images by the last `length` parts of their names."""
        endings = defaultdict(list)
        for name in self.names:
            ending = "/".join(name.lower().split("/")[-length:])
            endings[ending].append(name)
            if is_image(name):
                endings[ending.rpartition(".")[0]].append(name)
        return endings

    def matches(self, path: str, folder: str = "", dropped: int = 0) -> list[str]:
        """Return the images that a path could mean. If it means any from its list's `folder`, only those count."""
        if not folder and not dropped and path in self._names:
            return [path]
        path = normal(path, dropped)
        return self._ending_with(posixpath.join(folder, path)) or self._ending_with(path)

    def _ending_with(self, ending: str) -> list[str]:
        if ending in self._names:
            return [ending]
        if ending.count("/") >= MAX_DEPTH or not self.has_namesake(ending):
            return []
        found = self._by_ending(ending.count("/") + 1).get(ending.lower(), [])
        return [name for name in found if name.endswith(ending)] or found

    def folders_to_drop(self, paths: Sequence[str], folder: str = "") -> int:
        """Return how many leading folders, such as /home/me/data/, these paths have and the images lack.

        It is one number for a whole list, so that an absent image is never taken for its namesake in another class.
        """
        deepest = max((normal(path).count("/") for path in paths), default=0)
        for dropped in range(min(MAX_DEPTH, deepest + 1)):
            if any(self.matches(path, folder, dropped) for path in paths):
                return dropped
        return 0
