"""From the labels in lists to named classes."""

import posixpath
from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple

from benchmarks.errors import DataError, quoted
from benchmarks.layout.folders import Classes


class Entry(NamedTuple):
    image: str
    label: str


def number_in(label: str) -> int | None:
    """3, 03, 3.0 and 3e+00 are one label. 3_1 and 3e1 are names."""
    with suppress(ValueError):
        if "_" not in label and "e" not in label.lower().replace("e+", "") and float(label).is_integer():
            return int(label) if label.isdecimal() else int(float(label))
    return None


def name_classes(*sides: list[Entry]) -> tuple[list[Classes], list[str]]:
    """Each side's classes, and notes. Where each label has a folder of its own, the folder names the class."""
    entries = [entry for side in sides for entry in side]
    numbers = {entry.label: number_in(entry.label) for entry in entries}
    numbered = None not in numbers.values()
    words = Counter(entry.label for entry in entries if numbers[entry.label] is None)
    if set(words.values()) == {1} and 2 * len(words) < len(entries):
        raise DataError(f"the lists' labels are numbers, except {quoted(words)}; correct or remove those lines")
    # Padded, numbers sort as numbers.
    width = len(str(max(number or 0 for number in numbers.values())))
    labels = {label: str(number).zfill(width) if numbered else label for label, number in numbers.items()}
    folders = _folder_names({(labels[entry.label], posixpath.dirname(entry.image)) for entry in entries})
    spellings = defaultdict(set)
    for label in () if folders else labels.values():
        spellings[" ".join(label.lower().split())].add(label)
    if alike := next((sorted(group) for group in spellings.values() if len(group) > 1), None):
        raise DataError(f"the labels {quoted(alike)} differ only in case or spacing; spell them alike, or rename one")

    result = [_grouped(side, {given: folders.get(label, label) for given, label in labels.items()}) for side in sides]
    notes = []
    if numbered and sorted(folders.values()) != [folders[label] for label in sorted(folders)]:
        notes.append("classes are ranked by their folders' names, which is not the order of the lists' numbers")
    if repeats := len(entries) - sum(len(images) for classes in result for images in classes.values()):
        notes.append(f"lines that repeat an image are left out: {repeats:,}")
    return result, notes


def _grouped(entries: list[Entry], names: dict[str, str]) -> Classes:
    class_of: dict[str, str] = {}
    for image, label in entries:
        if class_of.setdefault(image, names[label]) != names[label]:
            raise DataError(f"the image {image} is listed as both {class_of[image]!r} and {names[label]!r}")
    classes = defaultdict(list)
    for image, name in class_of.items():
        classes[name].append(image)
    return dict(classes)


def _folder_names(placed: set[tuple[str, str]]) -> dict[str, str]:
    """By label, if at some depth the folders and the labels pair off."""
    count, deepest = len({label for label, _ in placed}), max(folder.count("/") for _, folder in placed) + 1
    for depth in range(1, deepest + 1):
        pairs = {(label, folder.split("/")[:depth][-1]) for label, folder in placed}
        if len(pairs) == count == len({name for _, name in pairs if name}):
            return dict(pairs)
    return {}
