"""Proposes each benchmark file that the names of the data's folders and lists suggest. It chooses none."""

import csv
import glob
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from msgspec.structs import replace

from benchmarks.errors import DataError, quoted
from benchmarks.files import as_text
from benchmarks.layout.lists import ImageList
from benchmarks.layout.reader import Reader
from benchmarks.layout.readings import Readings
from benchmarks.layout.table import Table
from benchmarks.layout.words import folder_role, role_of, split_named, subject_of
from benchmarks.sources.base import OTHER_FORMATS
from benchmarks.spec import Spec

EXPECTED = f"expected train/<class>/ beside test/<class>/, one folder of <class>/, or lists of images. {OTHER_FORMATS}"
_LISTS = (".txt", ".csv", ".tsv", ".lst", ".list", ".json", ".jsonl", ".yaml", ".yml", ".parquet")
_UNREAD = (".mat", ".xlsx", ".xls", ".ods", ".pkl", ".npy", ".h5", ".hdf5")
_MOST_LOOKED_AT = 100
_TESTS = ("test", "val")
_TELLING = re.compile("split|label|anno|metadata|setid", re.IGNORECASE)
_SHARD = re.compile(r"(\d+-of-\d+[^/]*|\d{4,})(?=\.parquet$)")
_DOMAIN = re.compile(r"[^/]+(?=[_/-](train|test|val)[a-z]*(\.\w+)?$)", re.IGNORECASE)
Sides = tuple[str, str | None]
"""The training and the test images. None is a split that a column gives, or else our own."""


class Search:
    def __init__(self, reader: Reader, spec: Spec) -> None:
        self._reader, self._spec, self._readings = reader, spec, Readings(reader)
        self._lists: dict[str, ImageList] = {}
        """By name. The shards of a table share a pattern, and the first stands for them."""
        named = [name for inside in list(reader.children.values()) for name in inside if self._role(name)]
        self._folders = sorted(name for name in named if reader.children[reader.root(name, is_split=True)])
        """Those with the name of a split, and with classes inside."""

    def table(self) -> Table:
        reader, spec, readings = self._reader, self._spec, self._readings
        # A shipped benchmark is read as the papers read it, whatever else its folders hold.
        if (spec.class_depth or (spec.download and not spec.file)) and any(test for _, test in self._by_folders()):
            self._spec = replace(spec, class_depth=spec.class_depth or 1)
        else:
            self._open_lists()
        self._add(self._by_lists())
        # By Hugging Face's convention, the labels in its metadata count and the folders do not.
        if not (readings.tables and any(item.is_metadata for item in self._lists.values())):
            self._add_folders()
        if not (readings.tables or readings.faults):
            raise DataError(f"{reader.source.location} has no classes to learn; {EXPECTED}")
        if len(readings.tables) == 1:
            self._account_for_lists(*readings.tables[0])
        table = readings.only()
        is_for_testing = any(split_named(folder) in _TESTS for folder in self._top().split("/"))
        if reader.untrained_ok and is_for_testing and not table.counts.test:
            return table._replace(rows=[row._replace(split="test") for row in table.rows])
        return table

    def _add(self, found: Iterable[Sides]) -> None:
        """Several pairs such as photo_train.txt and photo_test.txt, or photo/train and photo/test, may be domains."""
        sides = list(found)
        uses = Counter(tuple(_DOMAIN.sub("{domain}", glob.escape(name or "")) for name in pair) for pair in sides)
        domains: list[Sides] = [(train, test) for (train, test), count in uses.items() if count > 1 and test]
        for train, test in domains if self._spec.domains and domains else domains + sides:
            self._readings.add(replace(self._spec, train=(train,), test=(test,) if test else ()))

    def _open_lists(self) -> None:
        """Nearest the top first. Files inside class folders, and those that go with one image, are not lists."""
        files = self._reader.source.files
        names = [name for name in files if name.lower().endswith(_LISTS + _UNREAD)]
        stems = {name.rpartition(".")[0] for name in self._reader.images.names} if names else set()
        names = [n for n in names if n.rpartition(".")[0] not in stems and not any(map(split_named, n.split("/")[:-2]))]
        first = {_SHARD.sub("*", name): name for name in sorted(names, reverse=True)}
        nearest = {first[key]: key for key in sorted(first, key=lambda key: (key.count("/"), key))[:_MOST_LOOKED_AT]}
        for key in filter(None, map(nearest.get, names)):  # in the source's order, which a compressed tar needs
            try:
                if key.lower().endswith(_UNREAD):
                    raise DataError(f"{key} is in a format that is not read; turn it into a CSV of path,label,split")
                if found := self._reader.open_list(first[key]):
                    found.require_images()
                    self._lists[key] = found
            except DataError as error:
                file = posixpath.basename(key)
                if role_of(file) or _TELLING.search(file) or isinstance(error.__cause__, csv.Error):
                    self._readings.faults.append(str(error))

    def _role(self, name: str) -> str:
        return self._lists[name].role if name in self._lists else role_of(posixpath.basename(name))

    def _partners(self, train: str) -> list[str | None]:
        """The test images that are named like these, else the validation images. Others are only a second reading."""
        own = self._lists.get(train)
        lists = [name for name, item in self._lists.items() if item.has_labels(needs_title=bool(own and own.titled))]
        folders = [name for name in self._folders if own or posixpath.dirname(name) == posixpath.dirname(train)]
        taken = {_subject(name) for name in [*self._lists, *self._folders] if self._role(name) == "train"}
        unpaired = [name for name in lists + folders if _subject(name) not in taken]
        tests, vals = ([name for name in unpaired if self._role(name) == role] for role in _TESTS)
        same_format = [name for name in lists if Path(name).suffix == Path(train).suffix]
        for names, role in product((same_format, lists, folders) if own else (folders, lists), _TESTS):
            if alike := [name for name in names if self._role(name) == role and _subject(name) == _subject(train)]:
                return [*alike, *(tests if role == "val" else [])]
        return [*(tests or vals), None]

    def _by_lists(self) -> Iterator[Sides]:
        for name, item in sorted(self._lists.items()):
            partners = self._partners(name) if item.role == "train" else []
            yield from ((name, test) for test in partners)
            if None not in partners and (item.splits or (not item.role and self._gives_labels(item))):
                yield name, None

    def _gives_labels(self, item: ImageList) -> bool:
        """It is no list of predictions for the test images, nor a remark on a few."""
        is_whole = item.titled or _TELLING.search(item.name) or 2 * len(item) >= len(self._reader.images.names)
        trains = (folder_role(name) in ("", "train") for matches in item.images() for name in matches)
        return bool(is_whole and (item.varies() or (self._reader.untrained_ok and item.titled)) and any(trains))

    def _by_folders(self) -> Iterator[Sides]:
        for train in self._folders:
            beside = self._reader.children[posixpath.dirname(train)]
            if self._role(train) == "train" and any(self._role(name) in _TESTS for name in beside):
                yield from ((train, test) for test in self._partners(train))

    def _top(self) -> str:
        return self._reader.root("", is_split=False)

    def _add_folders(self) -> None:
        """Split folders, or else the top folders as the classes."""
        reader, top, tables = self._reader, self._top(), self._readings.tables
        is_covered = any(self._covers(table, top) for _, table in tables)
        self._add(pairs := list(self._by_folders()))
        if is_covered or any(self._holds_splits(posixpath.dirname(train)) for train, _ in pairs):
            return
        if self._holds_splits(top) and not self._spec.class_depth:
            if tables or pairs:
                return
            self._readings.faults.append(
                f"the folders in {reader.source.describe(top)} could be classes or splits. As splits they need class "
                "folders inside, or lists that give the labels"
            )
        if len(reader.children[top]) >= (1 if reader.untrained_ok else 2):
            self._add([("", None)])

    def _holds_splits(self, folder: str) -> bool:
        names = [posixpath.basename(name) for name in self._reader.children[folder]]
        trained = {subject_of(name) for name in names if role_of(name) == "train"}
        return any(role_of(name) in _TESTS and subject_of(name) in {(), *trained} for name in names)

    def _covers(self, table: Table, top: str) -> bool:
        """Lists leave the top folders nothing to say: they add a split to class folders, or lie within one folder."""
        folders = {row.image.removeprefix(top).lstrip("/").partition("/")[0] for row in table.rows}
        is_within = len(folders) == 1 and 2 * len(table.rows) >= len(self._reader.images.names)
        return is_within or (table.follows_folders and table.counts.test > 0)

    def _account_for_lists(self, spec: Spec, table: Table) -> None:
        followed = [part.place for part in self._reader.parts(spec)]
        others = [item for item in self._lists.values() if item not in followed and (item.role or item.varies())]
        table.notes.extend([f"lists that are not followed: {quoted(item.name for item in others)}"] if others else [])
        if table.counts.test:
            return
        # A split of our own would pass for the real one, where the data names its test images.
        used = {row.image for row in table.rows}
        for item in others:
            if item.role in _TESTS and any(used.intersection(matches) for matches in item.images()):
                self._readings.faults.append(f"{item.name} lists test images, and no list has the other images")
        with suppress(OSError):
            data = Path(self._reader.source.location).resolve(strict=True)
            names = sorted(as_text(path.name) for path in data.parent.iterdir() if path.suffix.lower() in _LISTS)
            if {"train"} < set(map(role_of, names)) - {""}:
                table.notes.append(f"lists beside the data need a benchmark file: {quoted(filter(role_of, names))}")


def _subject(name: str) -> tuple[str, ...]:
    return subject_of(posixpath.splitext(name)[0])
