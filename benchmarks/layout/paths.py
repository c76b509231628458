"""Finds the image that a path in a list means, wherever the list's author kept the data."""

import posixpath
import unicodedata
from collections import defaultdict
from functools import cache

from benchmarks.decode import is_image
from benchmarks.layout.words import Role, role_of
from benchmarks.limits import MAX_DEPTH

Parts = tuple[str, ...]


def parts_of(path: str) -> Parts:
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", "."))


class ImagePaths:
    """A path means the image whose name ends with it, in any letter case and with or without the suffix."""

    def __init__(self, images: list[str]) -> None:
        self._images = images
        self._by_ending = cache(self._index)

    def _index(self, length: int) -> dict[Parts, list[str]]:
        endings = defaultdict(list)
        for name in self._images:
            ending = parts_of(name.lower())[-length:]
            endings[ending].append(name)
            if is_image(name):
                endings[(*ending[:-1], posixpath.splitext(ending[-1])[0])].append(name)
        return endings

    def matches(self, path: str, dropped: int) -> list[str]:
        ending = parts_of(path.lower())[dropped:]
        return self._by_ending(len(ending)).get(ending, []) if 0 < len(ending) <= MAX_DEPTH else []

    def fit(self, paths: list[str]) -> tuple[int, int]:
        """How many of these are found, and how many leading folders, such as /home/me/data/, must go for that.

        It is one number for a whole list, so that an absent image is never taken for its namesake in another class.
        """
        enough = len(paths) / 2
        for dropped in range(min(MAX_DEPTH, max((len(parts_of(path)) for path in paths), default=0))):
            if (found := sum(bool(self.matches(path, dropped)) for path in paths)) >= enough:
                return found, dropped
        return 0, 0


def narrowed(matches: list[str], path: str, list_folder: str, role: Role | None, label: str) -> list[str]:
    """Of several images with one ending, those that fit the rest of what the list says."""
    written = "/".join(parts_of(path))
    for fits in (
        lambda name: name == posixpath.join(list_folder, written),
        lambda name: role is not None and role in map(role_of, name.split("/")[:-1]),
        lambda name: label in name.split("/")[:-1],
        lambda name: name.endswith(posixpath.basename(written)),
    ):
        if len(matches) > 1:
            matches = list(filter(fits, matches)) or matches
    return matches
