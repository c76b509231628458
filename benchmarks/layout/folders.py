"""The tree of folders that lead to images, and the classes that those folders make."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

from benchmarks.errors import quoted
from benchmarks.layout.paths import folder_of
from benchmarks.layout.table import Question, Row, relabelled
from benchmarks.spec import ClassDepth
from benchmarks.split_names import other_words, split_in, split_named


class FolderTree:
    def __init__(self, images: Iterable[str]) -> None:
        self.images_in: dict[str, list[str]] = {}
        """The images that lie directly in each folder."""
        for image in images:
            self.images_in.setdefault(folder_of(image), []).append(image)
        self.totals: Counter[str] = Counter()
        """The number of images in each folder, with those in the folders below it."""
        self._children: dict[str, set[str]] = defaultdict(set)
        for folder, own in self.images_in.items():
            while folder:
                self.totals[folder] += len(own)
                self._children[folder_of(folder)].add(folder)
                folder = folder_of(folder)
        self.top = self.past_lone_folders("")
        """The folder in which the data begins, inside any that only wrap it."""
        self.split_of = cache(self._split_of)

    def children(self, folder: str) -> list[str]:
        return sorted(self._children.get(folder, ()))

    def below(self, root: str) -> list[str]:
        """Return the folders with images that lie below `root`."""
        start = posixpath.join(root, "")
        return [folder for folder in self.images_in if folder and folder.startswith(start)]

    def past_lone_folders(self, folder: str) -> str:
        while len(inside := self.children(folder)) == 1 and self.children(inside[0]):
            folder = inside[0]
        return folder

    def past_wrappers(self, folder: str) -> str:
        """Go past folders such as images/ in train/images/. Any other lone folder in a split could be a class."""
        while len(inside := self.children(folder)) == 1:
            name = posixpath.basename(inside[0])
            if other_words(name) and name != posixpath.basename(folder):
                break
            folder = inside[0]
        return folder

    def has_classes(self, folder: str) -> bool:
        return bool(self.children(self.past_wrappers(folder)))

    def _split_of(self, folder: str) -> str:
        """Return the split that the outermost folder on this path names, or ""."""
        for name in folder.removeprefix(self.top).split("/"):
            if split := split_in(name):
                return split
        return ""


def from_common_folder(rows: list[Row]) -> list[Row]:
    """Label each row with the path of its image's folder, from the folder that holds its split and domain."""
    above = defaultdict(set)
    for row in rows:
        above[row.split, row.domain].add(folder_of(folder_of(row.image)))
    roots = {group: posixpath.commonpath(list(folders)) for group, folders in above.items()}
    labelled = []
    for image, _, split, domain in rows:
        path = folder_of(image).removeprefix(roots[split, domain]).strip("/")
        labelled.append(Row(image, path, split, domain))
    return labelled


def as_classes(rows: list[Row], depth: ClassDepth | None) -> list[Row]:
    """Turn folders' paths into classes. A class has its folder's name, or its whole path where two share a name."""
    if not depth:
        _require_one_level(rows)
    levels = None if depth == "last" else depth or 1
    cut = {path: "/".join(path.split("/")[:levels]) for path in {row.label for row in rows}}
    trained = {cut[row.label] for row in rows if row.split == "train"} or set(cut.values())
    if len(set(map(posixpath.basename, trained))) == len(trained):
        cut = {path: posixpath.basename(name) for path, name in cut.items()}
    return relabelled(rows, cut)


def _require_one_level(rows: list[Row]) -> None:
    """Ask which folders are the classes, if those inside the top folders could be classes too."""
    placed = {(row.label, row.split) for row in rows}
    paths = {path for path, _ in placed}
    nested = sorted(path for path in paths if "/" in path)
    trained = {path for path, split in placed if split == "train"}
    tested = {path for path, split in placed if split == "test"}
    if not nested or (tested and trained.isdisjoint(tested)):
        return  # the inner folders are albums or recordings, since none is in both splits
    tops = Counter(path.partition("/")[0] for path in nested)
    groups = [top for top, count in tops.items() if count > 1]
    names_a_split = any(split_named(posixpath.basename(path)) for path in nested)
    if groups or names_a_split:
        problem = f"the folders are nested, as in {quoted(nested, 3)}, so it is unclear which are the classes"
        raise Question(f"{problem}; set `class_depth`", [{"class_depth": 1}, {"class_depth": "last"}])
