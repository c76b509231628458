"""Finds the classes and the splits among a source's files."""

import posixpath
from collections import defaultdict
from pathlib import Path

from benchmarks.errors import DataError, quoted
from benchmarks.layout.cub import official_cub
from benchmarks.layout.finding import Lists, lists_outside
from benchmarks.layout.folders import EXPECTED, Folders, Layout
from benchmarks.layout.images import find_images, unread_files
from benchmarks.layout.labels import Entry, name_classes
from benchmarks.layout.lists import ImageList
from benchmarks.layout.paths import parts_of
from benchmarks.layout.tables import SUFFIXES
from benchmarks.layout.words import role_of
from benchmarks.sources.base import Source
from benchmarks.spec import Spec

Side = str | ImageList
"""Where the training or the test images are given: a folder, or a list."""
Sides = tuple[Side, Side | None]
_CHOOSE = "Choose lists or folders with `train:` and `test:` in a benchmark file"


def find_layout(source: Source, spec: Spec | None = None, untrained_ok: bool = False) -> Layout:
    """With `untrained_ok`, a class may have test images alone, as an old class does when a run is extended."""
    spec, images = spec or Spec("data"), find_images(source)
    if not images:
        raise DataError(f"{source.location} holds no images; expected {EXPECTED}")
    folders, lists = Folders(source, images, spec.class_depth), Lists(source, images, spec.label_column)
    if spec.train:
        test = _chosen(spec.test, spec, source, lists) if spec.test else None
        train = _chosen(spec.train, spec, source, lists)
        layout = _read(train, train if spec.test == spec.train else test, folders)
    elif untrained_ok and (only_test := folders.lone_test_folder()):
        layout = Layout({}, folders.classes(only_test))
    else:
        layout = _search(source, spec, folders, lists)
    _check_classes(source, layout, untrained_ok)
    used = {name for classes in (layout.train, layout.test or {}) for files in classes.values() for name in files}
    if unused := [name for name in images if name not in used]:
        layout.notes.append(f"{len(unused):,} other images are not used, such as {min(unused)}")
    if unread := unread_files(source, used.union(images)):
        layout.notes.append(f"files beside the images that are not read as images: {quoted(unread, 3)}")
    return layout


def _chosen(place: str, spec: Spec, source: Source, lists: Lists) -> Side:
    """What a benchmark file names, from its own folder or from the top of the data."""
    local, name = Path(spec.file or "").parent / Path(place).expanduser(), "/".join(parts_of(place))
    known = not name or name in source.folders or name in source.files
    if (local.is_file() or not known) and local.resolve().is_relative_to(source.location):
        name = "/".join(local.resolve().relative_to(source.location).parts)
    if local.is_file() or name in source.files:
        if found := lists.open(name, local if local.is_file() else None):
            return found
        raise DataError(f"{place} does not list images; expected lines of a path and a label")
    if name and name not in source.folders:
        raise DataError(f"{spec.file} names {place!r}, which is neither a list nor a folder in {source.location}")
    return f"{name}/".lstrip("/")


def _search(source: Source, spec: Spec, folders: Folders, lists: Lists) -> Layout:
    try:
        split = folders.splits()
    except DataError:
        lists.search()
        if len(lists.splits()) != 1:
            raise
        return _read(*lists.splits()[0], folders)
    if not split and (layout := official_cub(source)):
        return layout
    lists.search()
    if split and spec.download and not spec.file:
        # A shipped benchmark is read as the papers read it, whatever else its folders hold.
        folders.depth = 1
    sides = _pick(source, split, lists, prefer_folders=folders.depth is not None)
    try:
        layout = _read(*sides, folders)
    except DataError as error:
        if any(isinstance(side, ImageList) for side in sides):
            raise
        if len(tables := lists.with_role(None)) != 1 or split:
            remarks = [*lists.unusable.values(), *lists.notes(set())]
            raise DataError("\n- ".join([str(error), *remarks[-5:]])) from error
        sides = tables[0], None
        layout = _read(*sides, folders)
    layout.notes += lists.notes({side.name for side in sides if isinstance(side, ImageList)})
    if layout.test is None and (outside := lists_outside(source)):
        layout.notes.append(
            f"lists beside the data are followed only if a benchmark file names them: {quoted(outside)}"
        )
    return layout


def _pick(source: Source, split: tuple[str, str | None] | None, lists: Lists, prefer_folders: bool) -> Sides:
    """One pair of lists comes first, then a pair of folders, and then whatever gives half of the answer."""
    pairs, has_folders = lists.splits(), split is not None and split[1] is not None
    if len(pairs) == 1 and not (prefer_folders and has_folders):
        return pairs[0]
    if split and has_folders:
        return split
    if pairs:
        names = sorted({item.name for pair in pairs for item in pair})
        raise DataError(f"{source.location} has several splits as lists: {quoted(names, 10)}. {_CHOOSE}")
    # Drawing a split of our own, when the data's is in a file that we could not read, would pass for the real one.
    for name, why in lists.unusable.items():
        if role_of(posixpath.basename(name)) and name.lower().endswith(SUFFIXES):
            raise DataError(f"in {source.location}, {why}. {_CHOOSE}; `train: .` is the class folders alone")
    train, test = lists.with_role("train"), lists.with_role("test", "val")
    if split and len(test) == 1:
        return split[0], test[0]
    train = train or [item for item in lists.with_role(None) if item.titled_labels and not split]
    return train[0] if len(train) == 1 else split[0] if split else "", None


def _read(train: Side, test: Side | None, folders: Folders) -> Layout:
    if isinstance(train, str) and test is None:
        return folders.one_folder(train)
    if isinstance(train, str) and isinstance(test, str):
        layout = folders.split_layout(train, test)
        if role_of(posixpath.basename(test.rstrip("/"))) == "val":
            layout.notes.append(f"the test images are those in {test}")
        return layout
    if isinstance(train, ImageList) and train.split_column is not None and test in (None, train):
        if "train" not in (roles := train.roles):
            raise DataError(f"{train.name} has no row whose split is train")
        entries, notes = [train.entries("train")], [f"the split is that of {train.name}"]
        if "test" in roles:
            entries.append(train.entries("test"))
        elif "val" in roles:
            entries.append(train.entries("val"))
            notes.append("the test images are its validation rows")
    elif isinstance(train, ImageList) and test is None and (by_folder := _divided_by_folder(train.entries())):
        entries, notes = by_folder, [f"the labels are those of {train.name}, and the split is that of the folders"]
    else:
        entries = [_entries(side, folders) for side in (train, test) if side is not None]
        names = " and ".join(side if isinstance(side, str) else side.name for side in (train, test) if side is not None)
        notes = [f"the split is that of {names}" if test is not None else f"the labels are those of {names}"]
    classes, more_notes = name_classes(*entries)
    return Layout(classes[0], classes[1] if len(classes) > 1 else None, notes + more_notes)


def _divided_by_folder(entries: list[Entry]) -> list[list[Entry]] | None:
    """For one list of labels whose images lie in train/ and test/."""
    by_role = defaultdict(list)
    for entry in entries:
        by_role[role_of(posixpath.dirname(entry.image))].append(entry)
    train, test = by_role["train"], by_role["test"] or by_role["val"]
    return [train, test] if train and test and not by_role[None] else None


def _entries(side: Side, folders: Folders) -> list[Entry]:
    if isinstance(side, ImageList):
        return side.entries()
    return [Entry(image, name) for name, images in folders.classes(folders.unwrapped(side)).items() for image in images]


def _check_classes(source: Source, layout: Layout, untrained_ok: bool) -> None:
    if layout.test is not None and not any(layout.test.values()):
        raise DataError(f"the test folder of {source.location} has no class folders with images")
    if untrained_ok:
        return
    if unknown := sorted(set(layout.test or ()) - set(layout.train)):
        raise DataError(
            f"the class {quoted(unknown)} is among the test images of {source.location} but not among the training "
            "images; a class must have the same name in both"
        )
    if empty := sorted(name for name, files in layout.train.items() if not files):
        raise DataError(f"the class {quoted(empty)} in {source.location} has no training image; fill or remove it")
    if len(layout.train) < 2:
        raise DataError(
            f"{source.location} holds only the class {quoted(layout.train)}, so every score would be 100. "
            f"Expected {EXPECTED}"
        )
