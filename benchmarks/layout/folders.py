"""Classes and splits that are given as folders."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from benchmarks.errors import DataError, quoted
from benchmarks.layout.words import preference, role_of, subject_of
from benchmarks.sources.base import Source
from benchmarks.spec import ClassDepth

Classes = dict[str, list[str]]
"""Image names by class name."""

EXPECTED = "train/<class>/<image> beside test/<class>/<image>, one folder of <class>/<image>, or lists of images"
_CHOOSE_DEPTH = "a benchmark file with `class_depth: 1` takes the top folders, and `class_depth: last` the deepest"


@dataclass
class Layout:
    train: Classes
    test: Classes | None
    """None if the data has no split of its own."""
    notes: list[str] = field(default_factory=list)


class Folders:
    """A folder's name ends with a slash here, and the root's is empty."""

    def __init__(self, source: Source, images: list[str], depth: ClassDepth | None) -> None:
        self._source, self._images, self.depth = source, images, depth
        self._filled = {f"{posixpath.dirname(name)}/".lstrip("/") for name in images}
        self._children: dict[str, set[str]] = defaultdict(set)
        for folder in self._filled:
            parts = folder.split("/")[:-1]
            for level, part in enumerate(parts):
                self._children["".join(f"{above}/" for above in parts[:level])].add(part)

    def splits(self) -> tuple[str, str | None] | None:
        """The training and test folders, under the one root that has them. A test folder needs classes to count."""
        found = {root: pairs for root in list(self._children) if (pairs := self._pairs_in(root))}
        found = {root: pairs for root, pairs in found.items() if pairs[0][1]} or found
        outer = sorted(root for root in found if not any(root != other and root.startswith(other) for other in found))
        if len(outer) > 1:
            raise DataError(
                f"{self._source.location} holds several data sets: {quoted(outer)}. Give the one you mean on its own"
            )
        if outer and len(found[outer[0]]) > 1:
            raise DataError(
                f"{self._source.location} has several training folders: {quoted(pair[0] for pair in found[outer[0]])}. "
                "Choose with `train:` and `test:` in a benchmark file"
            )
        return found[outer[0]][0] if outer else None

    def _pairs_in(self, root: str) -> list[tuple[str, str | None]]:
        by_subject = defaultdict(list)
        for name in sorted(filter(role_of, self._children[root]), key=lambda name: (preference(name), name)):
            by_subject[subject_of(name)].append(name)
        pairs: dict[tuple[str, ...], tuple[str, str | None]] = {}
        for subject, names in sorted(by_subject.items()):
            labelled = [name for name in names if self._children[self.unwrapped(f"{root}{name}/")]]
            train, test = ([n for n in labelled if (role_of(n) == "train") == wanted] for wanted in (True, False))
            if train and any(role_of(name) != "train" for name in names):
                pairs[subject] = self._first(root, train), self._first(root, test) if test else None
        return [pairs[()]] if () in pairs else list(pairs.values())

    def _first(self, root: str, names: list[str]) -> str:
        if len(alike := [name for name in names if preference(name) == preference(names[0])]) > 1:
            raise DataError(
                f"{self._source.location} has both {' and '.join(alike)}; keep one, "
                "or choose with `train:` and `test:` in a benchmark file"
            )
        return f"{root}{names[0]}/"

    def lone_test_folder(self) -> str | None:
        folder = ""
        while len(self._children[folder]) == 1:
            (only,) = self._children[folder]
            folder += f"{only}/"
            if role_of(only) in ("test", "val") and not subject_of(only):
                return self.unwrapped(folder)
        return None

    def unwrapped(self, folder: str) -> str:
        """Past a lone folder that is no class, as in train/images/ or seg_train/seg_train/."""
        while len(self._children[folder]) == 1:
            (only,) = self._children[folder]
            is_wrapper = not subject_of(only) or f"/{folder}".endswith(f"/{only}/")
            if not is_wrapper:
                break
            folder += f"{only}/"
        return folder

    def split_layout(self, train: str, test: str) -> Layout:
        train, test = self.unwrapped(train), self.unwrapped(test)
        notes = self._depth_notes(train, test)
        return Layout(self.classes(train), self.classes(test, train), notes)

    def one_folder(self, folder: str) -> Layout:
        while len(self._children[folder]) == 1:
            folder += f"{min(self._children[folder])}/"
        names, place = sorted(self._children[folder]), self._source.describe(folder)
        if not names:
            raise DataError(
                f"{self._source.location} has fewer than two class folders with images; expected {EXPECTED}"
            )
        # Taking these for classes would give a plausible accuracy on the wrong problem.
        if self.depth is None and _look_like_splits(names):
            raise DataError(
                f"cannot tell whether {quoted(names)} in {place} are classes or splits. As splits they need class "
                "folders inside, or lists that give the labels. If they are classes, say `class_depth: 1` in a "
                "benchmark file"
            )
        if self.depth is None and not any(f"{folder}{name}/" in self._filled for name in names):
            raise DataError(f"cannot tell whether {quoted(names)} in {place} are classes; {_CHOOSE_DEPTH}")
        return Layout(self.classes(folder), None, self._depth_notes(folder, folder))

    def _depth_notes(self, train: str, test: str) -> list[str]:
        """Subfolders may be the classes if both splits have them, and they don't recur as day/ and night/ would."""
        if self.depth is not None:
            return []
        inside = {name: self._children[f"{train}{name}/"] for name in sorted(self._children[train])}
        divided = {name: subfolders for name, subfolders in inside.items() if len(subfolders) > 1}
        uses = Counter(subfolder for subfolders in inside.values() for subfolder in subfolders)
        for name, subfolders in divided.items():
            own = sorted(subfolder for subfolder in subfolders if uses[subfolder] == 1)
            if f"{train}{name}/" not in self._filled and self._children[f"{test}{name}/"].intersection(own):
                raise DataError(
                    f"cannot tell whether {name!r} in {self._source.describe(train)} is a class, or its subfolders "
                    f"{quoted(sorted(subfolders))} are; {_CHOOSE_DEPTH}"
                )
        return [f"the subfolders of {quoted(divided)} are not classes of their own"] if divided else []

    def classes(self, folder: str, named_as_in: str | None = None) -> Classes:
        """A class has its folder's name, or its whole path where two would share a name."""
        paths, naming = self._class_paths(folder), set(self._class_paths(named_as_in or folder).values())
        distinct = len({posixpath.basename(path) for path in naming}) == len(naming)
        names = {inner: posixpath.basename(path) if distinct else path for inner, path in paths.items()}
        classes: Classes = {name: [] for name in names.values()}
        for image in self._images:
            if name := names.get(posixpath.dirname(image)):
                classes[name].append(image)
        return classes

    def _class_paths(self, folder: str) -> dict[str, str]:
        """For each folder inside that has images or is empty, the path from `folder` to its class."""
        inside = {name for name in self._source.folders if name.startswith(folder)}
        parents = {posixpath.dirname(name) for name in inside}
        depth = None if self.depth == "last" else self.depth or 1
        ends = (name for name in inside if f"{name}/" in self._filled or name not in parents)
        return {name: "/".join(name.removeprefix(folder).split("/")[:depth]) for name in ends}


def _look_like_splits(names: Iterable[str]) -> bool:
    names = list(names)
    train = [name for name in names if role_of(name) == "train"]
    test = [name for name in names if role_of(name) in ("test", "val")]
    paired = {subject_of(name) for name in train} & {subject_of(name) for name in test}
    plain = any(name.lower() in ("test", "val", "valid", "validation") for name in test)
    return bool(paired or plain or (train and test and len(names) <= 3))
