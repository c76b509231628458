"""Looks for the folders and lists that could be the training and the test images."""

import glob
import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from benchmarks.errors import DataError
from benchmarks.layout.lists import ImageList
from benchmarks.layout.reader import Reader
from benchmarks.layout.words import folder_role, role_of, split_named, subject_of
from benchmarks.sources.base import NOT_A_FILE

LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".lst", ".list", ".json", ".jsonl", ".yaml", ".yml", ".parquet")
UNREAD_SUFFIXES = (".mat", ".xlsx", ".xls", ".ods", ".pkl", ".npy", ".h5", ".hdf5")
_MOST_LOOKED_AT = 100
_TELLING = re.compile("split|label|anno|metadata|setid", re.IGNORECASE)
_SHARD = re.compile(r"(\d+-of-\d+[^/]*|\d{4,})(?=\.parquet$)")
_DOMAIN = re.compile(r"[^/]+(?=[_/-](train|test|val)[a-z]*(\.\w+)?$)", re.IGNORECASE)
Sides = tuple[str, str | None]


class Search:
    def __init__(self, reader: Reader, with_lists: bool) -> None:
        self._reader = reader
        self.lists: dict[str, ImageList] = {}
        """By name. The shards of a table share a pattern, and the first stands for them."""
        self.faults: list[str] = []
        """Why files that look as if they give labels or a split cannot be followed."""
        for name in self._files() if with_lists else []:
            try:
                self._open(name)
            except DataError as error:
                file = posixpath.basename(name)
                self.faults += [str(error)] if role_of(file) or _TELLING.search(file) else []

    def _files(self) -> list[str]:
        """Nearest the top first. Files inside class folders, and those that go with one image, are not lists."""
        files = self._reader.source.files
        names = [name for name in files if name.lower().endswith((*LIST_SUFFIXES, *UNREAD_SUFFIXES))]
        names = [
            name for name in names if files[name] != NOT_A_FILE and not any(map(split_named, name.split("/")[:-2]))
        ]
        stems = {name.rpartition(".")[0] for name in self._reader.images.names} if names else set()
        first = {_SHARD.sub("*", name): name for name in sorted(names)[::-1] if name.rpartition(".")[0] not in stems}
        return sorted(first.values(), key=lambda name: (name.count("/"), name))[:_MOST_LOOKED_AT]

    def _open(self, name: str) -> None:
        if name.lower().endswith(UNREAD_SUFFIXES):
            raise DataError(f"{name} is in a format that is not read; turn it into a CSV file of path,label,split")
        if found := self._reader.open_list(name):
            found.require_images()
            self.lists[_SHARD.sub("*", glob.escape(name)) if _SHARD.search(name) else name] = found

    def _partners(self, train: str, folders: list[str]) -> list[str | None]:
        """The test images that go with these, else the validation images. None is a split of our own."""
        titled = train in self.lists and bool(self.lists[train].titled)
        lists = [name for name, item in self.lists.items() if item.has_labels(needs_title=titled)]
        beside = [
            name for name in folders if train in self.lists or posixpath.dirname(name) == posixpath.dirname(train)
        ]
        taken = {_subject(name) for name in [*self.lists, *folders] if self._role(name) == "train"}
        tests = [name for name in lists + beside if self._role(name) == "test" and _subject(name) not in taken]
        for names in (lists, beside) if train in self.lists else (beside, lists):
            for role in ("test", "val"):
                if alike := [name for name in names if self._role(name) == role and _subject(name) == _subject(train)]:
                    alike = [name for name in alike if name[-4:] == train[-4:] and name in lists] or alike
                    return [*alike, *(tests if role == "val" else [])]
        vals = [name for name in lists + beside if self._role(name) == "val" and _subject(name) not in taken]
        return [*(tests or vals), None]

    def _role(self, name: str) -> str:
        return self.lists[name].role if name in self.lists else role_of(posixpath.basename(name))

    def _class_folders(self) -> list[str]:
        """Those with the name of a split, and with classes inside."""
        folders = [name for inside in list(self._reader.children.values()) for name in inside if self._role(name)]
        return sorted(name for name in folders if self._reader.children[self._reader.root(name, is_split=True)])

    def by_lists(self) -> Iterator[Sides]:
        folders = self._class_folders()
        for name, item in self.lists.items():
            partners = self._partners(name, folders) if item.role == "train" else []
            yield from ((name, test) for test in partners)
            if None not in partners and (item.splits or (not item.role and self._gives_labels(item))):
                yield name, None

    def _gives_labels(self, item: ImageList) -> bool:
        """It is no list of predictions for the test images, nor a remark on a few."""
        is_whole = item.titled or _TELLING.search(item.name) or 2 * len(item) >= len(self._reader.images.names)
        trains = (folder_role(name) in ("", "train") for matches in item.images() for name in matches)
        return bool(is_whole and (item.varies() or (self._reader.untrained_ok and item.titled)) and any(trains))

    def by_split_folders(self) -> Iterator[Sides]:
        folders = self._class_folders()
        for train in folders:
            beside = self._reader.children[posixpath.dirname(train)]
            if self._role(train) == "train" and any(self._role(name) in ("test", "val") for name in beside):
                yield from ((train, test) for test in self._partners(train, folders))

    def holds_splits(self, folder: str) -> bool:
        """Taking its folders for classes would give a plausible accuracy on the wrong problem."""
        names = [posixpath.basename(name) for name in self._reader.children[folder]]
        trained = {subject_of(name) for name in names if role_of(name) == "train"}
        return any(role_of(name) in ("test", "val") and subject_of(name) in {(), *trained} for name in names)


def by_domain(sides: list[Sides]) -> list[Sides]:
    """Several pairs such as photo_train.txt and photo_test.txt, or photo/train and photo/test, as one."""
    pairs = ((glob.escape(train), glob.escape(test)) for train, test in sides if test)
    patterns = Counter((_DOMAIN.sub("{domain}", train), _DOMAIN.sub("{domain}", test)) for train, test in pairs)
    return [(train, test) for (train, test), count in patterns.items() if count > 1]


def _subject(name: str) -> tuple[str, ...]:
    return subject_of(re.sub(r"\.\w+$", "", name))
