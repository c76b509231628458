"""Finds the classes and the splits among a source's files."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass, field

from benchmarks.decode import is_image
from benchmarks.errors import DataError
from benchmarks.sources.base import Source

Classes = dict[str, list[str]]
"""Image names by class name."""

_TEST_FOLDERS = ("test", "val", "valid", "validation")
_SPLIT_WORDS = {"train", "training", "testing", "eval", "trainset", "testset", "train_set", "test_set", *_TEST_FOLDERS}
_EXPECTED = "train/<class>/<image> beside test/<class>/<image> (or val/), or one folder of <class>/<image>"


@dataclass
class Layout:
    train: Classes
    test: Classes | None
    """None if the data has no split of its own."""
    notes: list[str] = field(default_factory=list)


def find_layout(source: Source) -> Layout:
    images = [name for name in source.files if is_image(name)]
    if not images:
        raise DataError(f"{source.location} holds no images; expected {_EXPECTED}")
    splits = _split_folders(source, images)
    layout = _given_split(source, images, *splits) if splits else _official_cub(source) or _unsplit(source, images)
    if empty := sorted(name for name, files in layout.train.items() if not files):
        raise DataError(f"the class {_some(empty)} in {source.location} has no training image; fill or remove it")
    used = sum(len(files) for classes in (layout.train, layout.test or {}) for files in classes.values())
    if used < len(images):
        layout.notes.append(f"{len(images) - used} image files outside the class folders are not used")
    return layout


def _some(names: list[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def _split_folders(source: Source, images: list[str]) -> tuple[str, str] | None:
    """The train and test folders under the one root that has both. A root inside another is ignored."""
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for folder in {posixpath.dirname(name) for name in images}:
        parts = folder.split("/")
        for depth, part in enumerate(parts[:-1]):
            if part.lower() in ("train", *_TEST_FOLDERS):
                found["".join(f"{above}/" for above in parts[:depth])][part.lower()].add(part)
    roots = sorted(root for root, splits in found.items() if "train" in splits and len(splits) > 1)
    outer = [root for root in roots if not any(root != other and root.startswith(other) for other in roots)]
    if not outer:
        return None
    if len(outer) > 1:
        raise DataError(f"{source.location} holds several data sets: {_some(outer)}. Give the one you mean on its own")
    root, splits = outer[0], found[outer[0]]
    train, test = splits["train"], next(splits[name] for name in _TEST_FOLDERS if name in splits)
    for spellings in (train, test):
        if len(spellings) > 1:
            raise DataError(f"{source.location} has both {' and '.join(sorted(spellings))}; keep one")
    return f"{root}{min(train)}/", f"{root}{min(test)}/"


def _classes_under(source: Source, images: list[str], prefix: str) -> Classes:
    inside = (folder.removeprefix(prefix) for folder in source.folders if folder.startswith(prefix))
    classes: Classes = {name: [] for name in inside if "/" not in name}
    for image in images:
        name, slash, _ = image.removeprefix(prefix).partition("/")
        if image.startswith(prefix) and slash:
            classes[name].append(image)
    return classes


def _given_split(source: Source, images: list[str], train_folder: str, test_folder: str) -> Layout:
    train, test = _classes_under(source, images, train_folder), _classes_under(source, images, test_folder)
    if unknown := sorted(set(test) - set(train)):
        raise DataError(
            f"the class {_some(unknown)} is in {source.describe(test_folder)} but not in {train_folder}; "
            "class folders must have the same names in both"
        )
    if len(train) < 2:
        raise DataError(
            f"{source.describe(train_folder)} holds only the class {_some(list(train))}, so every score would be 100. "
            f"Expected {_EXPECTED}"
        )
    return Layout(train, test)


def _unsplit(source: Source, images: list[str]) -> Layout:
    prefix = ""
    while True:
        classes = _classes_under(source, images, prefix)
        filled = [name for name, files in classes.items() if files]
        if len(filled) != 1:
            break
        prefix += f"{filled[0]}/"
    if not filled:
        raise DataError(f"{source.location} has fewer than two class folders with images; expected {_EXPECTED}")
    # Taking these for classes would give a plausible accuracy on the wrong problem.
    looks_split = any(name.lower().startswith("train") for name in filled) and len(filled) <= 3
    looks_split = looks_split and any(name.lower() in _SPLIT_WORDS - {"train"} for name in filled)
    nested = all(image.count("/") > prefix.count("/") + 1 for files in classes.values() for image in files)
    if looks_split or nested or any(name.lower() in _TEST_FOLDERS for name in filled):
        raise DataError(
            f"cannot tell whether {_some(sorted(filled))} in {source.location} are classes; expected {_EXPECTED}"
        )
    return Layout(classes, None)


def _official_cub(source: Source) -> Layout | None:
    lists = [name for name in source.files if posixpath.basename(name) == "train_test_split.txt"]
    root = lists[0].removesuffix("train_test_split.txt") if len(lists) == 1 else None
    if root is None or f"{root}images.txt" not in source.files:
        return None
    train: Classes = defaultdict(list)
    test: Classes = defaultdict(list)
    try:
        paths, is_training = (
            dict(line.split(maxsplit=1) for line in source.read(name).decode("utf-8-sig").strip().splitlines())
            for name in (f"{root}images.txt", lists[0])
        )
        for number, path in paths.items():
            (train if int(is_training[number]) else test)[path.partition("/")[0]].append(f"{root}images/{path}")
    except (ValueError, KeyError) as error:
        raise DataError(f"{source.describe(lists[0])} does not match images.txt beside it: {error}") from error
    if absent := [path for path in paths.values() if f"{root}images/{path}" not in source.files]:
        raise DataError(f"{source.location} lacks {_some(absent)}, which its images.txt lists")
    return Layout({name: train[name] for name in {*train, *test}}, test, ["the split is that of train_test_split.txt"])
