"""The one table that all data is read as, and how its classes get their names."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple

from benchmarks.errors import DataError, quoted
from benchmarks.spec import Counts


class Row(NamedTuple):
    image: str
    label: str
    split: str
    """train or test."""
    domain: str


class Table(NamedTuple):
    rows: list[Row]
    """All are training rows if the data has no split of its own."""
    notes: list[str]
    follows_folders: bool
    """Each class is a folder."""

    @property
    def counts(self) -> Counts:
        tests = sum(row.split == "test" for row in self.rows)
        return Counts(len({row.label for row in self.rows}), len(self.rows) - tests, tests)

    def equals(self, other: "Table") -> bool:
        """Apart from the order of the rows and the names of the classes."""
        if self.counts != other.counts:
            return False
        pairs = list(zip(sorted(self.rows), sorted(other.rows), strict=True))
        names = {row.label: twin.label for row, twin in pairs}
        return all(row._replace(label=names[row.label]) == twin for row, twin in pairs)


class Senseless(DataError):
    """These are not classes that could be learned and tested, so another choice of them must be meant."""


def number_in(label: str) -> int | None:
    """3, 03, 3.0 and 3e+00 are one label. 3_1 and 3e1 are names."""
    with suppress(ValueError):
        if "_" not in label and "e" not in label.lower().replace("e+", "") and float(label).is_integer():
            return int(label) if label.isdecimal() else int(float(label))
    return None


def relabelled(rows: list[Row], names: dict[str, str]) -> list[Row]:
    return [Row(image, names[label], split, domain) for image, label, split, domain in rows]


def named(rows: list[Row]) -> Table:
    """From the labels in lists. Where each label has a folder of its own, the folder names the class."""
    uses = Counter(row.label for row in rows)
    numbers = {label: number_in(label) for label in uses}
    words = [label for label, number in numbers.items() if number is None]
    if {uses[word] for word in words} == {1} and 2 * len(words) < len(rows) and len(words) < len(uses):
        raise DataError(f"the lists' labels are numbers, except {quoted(words)}; correct or remove those lines")
    # Padded, numbers sort as numbers.
    width = len(str(max((number or 0 for number in numbers.values()), default=0)))
    labels = {label: label if words else str(number).zfill(width) for label, number in numbers.items()}
    folders = _folder_names({(labels[row.label], row.image.rpartition("/")[0]) for row in rows})
    spellings = defaultdict(set)
    for label in () if folders else labels.values():
        spellings[re.sub(r"\s+", " ", label.lower())].add(label)
    if alike := next((sorted(group) for group in spellings.values() if len(group) > 1), None):
        raise DataError(f"the labels {quoted(alike)} differ only in case or spacing; spell them alike, or rename one")
    notes = []
    if not words and sorted(folders.values()) != [folders[label] for label in sorted(folders)]:
        notes.append("classes are ranked by their folders' names, which is not the order of the lists' numbers")
    names = {given: folders.get(label, label) for given, label in labels.items()}
    return Table(relabelled(rows, names), notes, bool(folders))


def _folder_names(placed: set[tuple[str, str]]) -> dict[str, str]:
    """By label, if at some depth the folders and the labels pair off."""
    count, deepest = len({label for label, _ in placed}), max((folder.count("/") for _, folder in placed), default=0)
    for depth in range(1, deepest + 2):
        pairs = {(label, folder.split("/")[:depth][-1]) for label, folder in placed}
        if len(pairs) == count == len({name for _, name in pairs if name}):
            return dict(pairs)
    return {}


def checked(table: Table, location: str, untrained_ok: bool) -> Table:
    """Without repeated rows, and those that stand for empty folders."""
    first: dict[tuple[str, str], Row] = {}
    rows = [row for row in table.rows if row.image]
    for row in rows:
        if (earlier := first.setdefault((row.image, row.split), row)) != row:
            both = (" in ".join(map(repr, filter(None, (item.label, item.domain)))) for item in (earlier, row))
            raise DataError(f"the image {row.image} is listed as both {' and '.join(both)}")
    trained, tested = ({row.label for row in rows if row.split == split} for split in ("train", "test"))
    if not untrained_ok:
        if not trained:
            raise DataError(f"{location} has no training images")
        if len(trained) < 2:
            raise Senseless(f"{location} holds only the class {quoted(trained)}, so every score would be 100")
        if unknown := sorted(tested - trained):
            raise (DataError if tested & trained else Senseless)(
                f"the class {quoted(unknown)} is among the test images of {location} but not among the training "
                "images; a class must have the same name in both"
            )
        if empty := sorted({row.label for row in table.rows} - trained):
            raise DataError(f"the class {quoted(empty)} in {location} has no training image; fill or remove it")
    repeats = [f"lines that repeat an image are left out: {len(rows) - len(first):,}"] * (len(first) < len(rows))
    return table._replace(rows=list(first.values()), notes=table.notes + repeats)
