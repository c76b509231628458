"""Looks for lists of images, among the data and beside it."""

import posixpath
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from benchmarks.errors import DataError, quoted
from benchmarks.files import as_text
from benchmarks.layout.lists import ImageList, role_and_subject
from benchmarks.layout.paths import ImagePaths
from benchmarks.layout.tables import SUFFIXES, YAML_SUFFIXES, read_table
from benchmarks.layout.words import role_of, subject_of, words_of
from benchmarks.limits import MAX_IMAGE_BYTES
from benchmarks.sources.archives import READ_ERRORS
from benchmarks.sources.base import NOT_A_FILE, Source

_MOST_LOOKED_AT = 100
_UNREAD_SUFFIXES = (".json", ".jsonl", ".xlsx", ".xls", ".ods", ".mat", ".parquet", ".pkl", ".npy")


class Lists:
    def __init__(self, source: Source, images: list[str], label_column: str | None) -> None:
        self._source, self._images, self._label_column = source, images, label_column
        self._paths = ImagePaths(images)
        self.found: list[ImageList] = []
        self.unusable: dict[str, str] = {}
        """Files that seem to give labels or a split, and why they cannot be followed."""
        self._unlabelled: list[str] = []

    def open(self, name: str, file: Path | None = None) -> ImageList | None:
        """From the data, or from `file`. None if it does not list images."""
        try:
            if file and file.stat().st_size > MAX_IMAGE_BYTES:
                raise DataError(f"{file} is larger than the limit of {MAX_IMAGE_BYTES:,} bytes")
            table = read_table(name, file.read_bytes() if file else self._source.read(name), self._paths)
        except READ_ERRORS as error:
            raise DataError(f"cannot read the list {name}: {error}") from error
        return ImageList(name, table, self._paths, self._label_column) if table and table.rows else None

    def search(self) -> None:
        empty = []
        for name in self._candidates():
            stem = posixpath.splitext(posixpath.basename(name))[0]
            telling = bool(role_of(stem) or {"split", "splits", "labels"} & set(words_of(stem)))
            try:
                if not name.lower().endswith(SUFFIXES):
                    raise DataError(f"{name} is not a text, CSV, TSV or YAML file")
                if not (found := self.open(name)):
                    empty += [name] if role_of(stem) and not name.lower().endswith(YAML_SUFFIXES) else []
                    continue
                telling = True
                if not found.table.fits:
                    example = next(iter(found.table.rows.values()))[found.table.path_column]
                    raise DataError(f"most images that {name} lists, such as {example!r}, are not in the data")
                if found.has_labels:
                    self.found.append(found)
                else:
                    self._unlabelled.append(name)
            except DataError as error:
                if telling:
                    self.unusable[name] = str(error)
        # Beside a real test.txt, an empty train.txt is a failed export and not a stray file.
        subjects = {item.subject for item in self.found if item.role}
        self.unusable |= {name: f"{name} lists no images" for name in empty if role_and_subject(name)[1] in subjects}

    def _candidates(self) -> list[str]:
        """Nearest the top first. Files inside class folders, and those that go with one image, are not lists."""
        stems = {posixpath.splitext(name)[0] for name in self._images}
        names = [
            name
            for name, stamp in self._source.files.items()
            if name.lower().endswith((*SUFFIXES, *_UNREAD_SUFFIXES))
            and stamp != NOT_A_FILE
            and posixpath.splitext(name)[0] not in stems
            and not any(role_of(part) and not subject_of(part) for part in name.split("/")[:-2])
        ]
        nearest = set(sorted(names, key=lambda name: (name.count("/"), name))[:_MOST_LOOKED_AT])
        return [name for name in names if name in nearest]

    def with_role(self, *roles: str | None) -> list[ImageList]:
        """Of the first of these roles that any list has."""
        by_role = ([item for item in self.found if item.role == role and item.split_column is None] for role in roles)
        return next(filter(None, by_role), [])

    def splits(self) -> list[tuple[ImageList, ImageList]]:
        """Each way to get a training and a test set from lists alone. A table with a split column is both."""
        by_subject: dict[tuple, dict[str, list[ImageList]]] = defaultdict(lambda: defaultdict(list))
        for item in self.found:
            if item.role:
                by_subject[item.subject][item.role].append(item)
        pairs = [(a, b) for lists in by_subject.values() for a in lists["train"] for b in lists["test"] or lists["val"]]
        pairs = pairs or [(a, b) for a in self.with_role("train") for b in self.with_role("test", "val")]
        return pairs or [(item, item) for item in self.found if item.split_column is not None]

    def notes(self, followed: set[str]) -> list[str]:
        names = sorted({*self.unusable, *self._unlabelled, *(item.name for item in self.found)} - followed)
        return [f"lists that are not followed: {quoted(names)}"] if names else []


def lists_outside(source: Source) -> list[str]:
    """A training list and a test list in the folder that holds the data."""
    with suppress(OSError):
        beside = [path.name for path in Path(source.location).parent.iterdir() if path.suffix.lower() in SUFFIXES]
        roles = {as_text(name): role for name in beside if (role := role_and_subject(name)[0])}
        if Path(source.location).exists() and "train" in roles.values() and len(set(roles.values())) > 1:
            return sorted(roles)
    return []
