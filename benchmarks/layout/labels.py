"""The gate that every label passes, and the names of classes that a list gives as numbers."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from benchmarks.errors import DataError, quoted
from benchmarks.layout.paths import folder_of
from benchmarks.layout.table import Question, Row

_PLACEHOLDER = re.compile(r"(?i:nan|null|#?n/a|<na>|unlabell?ed)|NA|\?+|-+|-\d+(\.0*)?")
_AS_THEY_ARE = [{"exact_labels": True}]


def is_missing(label: str) -> bool:
    """Return whether a label is blank, or a placeholder such as NaN or -1."""
    return not label.strip() or bool(_PLACEHOLDER.fullmatch(label.strip()))


def check_labels(places: dict[str, str], noun: str, exact: bool = False) -> None:
    """Refuse blanks, placeholders, and labels that differ only in case or spacing.

    `places` says where each label occurs first. With `exact`, the user has said that the labels are meant as they are.
    """
    spellings = defaultdict(list)
    for label in places:
        _check_one(label, places, noun, exact)
        spellings[_without_case_and_spacing(label)].append(label)
    if {label[-2:] for label in places} == {" 0", " 1"} and len(places) > 2 and not exact:
        problem = f"the {noun}s, such as {quoted(places, 3)}, all end in 0 or 1, which could be a column of its own"
        raise Question(f"{problem}; put commas between the columns", _AS_THEY_ARE)
    for alike in spellings.values():
        if len(alike) > 1 and not exact:
            first, second = (f"{label!r} ({places[label]})" for label in alike[:2])
            problem = f"the {noun}s {first} and {second} differ only in case or spacing"
            raise Question(f"{problem}; spell them alike, or rename one", _AS_THEY_ARE)


def _check_one(label: str, places: dict[str, str], noun: str, exact: bool) -> None:
    place = places[label]
    if not label.strip():
        raise DataError(f"{place} has no {noun}; mend or remove it")
    if re.search("[\0-\x1f]", label):
        raise DataError(f"{place} has a line break or another control character in its {noun} {label!r}")
    if re.search(r"\\x[89a-f]", label) and label not in place:
        raise DataError(f"{place} has the {noun} {label}, which is not UTF-8; save the list as UTF-8")
    if is_missing(label) and not exact:
        raise Question(f"{place} has no {noun}, but the placeholder {label!r}; mend or remove it", _AS_THEY_ARE)
    if _is_several(label, places) and not exact:
        raise Question(f"{place} seems to have several {noun}s, {label!r}; an image can have only one", _AS_THEY_ARE)


def _is_several(label: str, labels: Collection[str]) -> bool:
    """Return whether a label is a list such as [0, 1], or other labels in a row, as "cat dog" may be."""
    parts = re.split(r"[\s,;|]+", label)
    return len(parts) > 1 and (label[0] + label[-1] == "[]" or all(part in labels for part in parts))


def _without_case_and_spacing(label: str) -> str:
    """Return a label's letters and signs. A gap between digits stays, so 1_11 and 11_1 remain two labels."""
    spaced = re.sub(r"[\s_]+", " ", label.casefold()).strip()
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced)


def number_in(label: str) -> int | None:
    """Return the whole number that a label is. 3, 03, 3.0 and 3e+00 are numbers, but 3_1 and 3e1 are names."""
    if "_" in label or "e" in label.lower().replace("e+", ""):
        return None
    with suppress(ValueError):
        if label.isdecimal():
            return int(label)
        if float(label).is_integer():
            return int(float(label))
    return None


def are_numbers(labels: Iterable[str]) -> bool:
    return all(number_in(label) is not None for label in labels)


def pair_off(pairs: set[tuple[str, str]]) -> bool:
    """Return whether two ways to label images are one up to their names. `pairs` has both labels of each image."""
    return len(pairs) == len({first for first, _ in pairs}) == len({second for _, second in pairs})


def own_folders(rows: list[Row]) -> dict[str, str]:
    """Return the name of each label's folder, if at some depth the folders and the labels pair off."""
    placed = {(row.label, folder_of(row.image)) for row in rows}
    deepest = max(folder.count("/") for _, folder in placed)
    for depth in range(1, deepest + 2):
        pairs = {(label, folder.split("/")[:depth][-1]) for label, folder in placed}
        if pair_off(pairs) and all(name for _, name in pairs):
            return dict(pairs)
    return {}


def padded_numbers(rows: list[Row]) -> dict[str, str]:
    """Return each label with leading zeros, so that the labels sort as numbers. If any is a word, return nothing."""
    uses = Counter(row.label for row in rows)
    numbers = {label: number for label in uses if (number := number_in(label)) is not None}
    words = [label for label in uses if label not in numbers]
    if not words:
        width = len(str(max(numbers.values())))
        return {label: str(number).zfill(width) for label, number in numbers.items()}
    if numbers and all(uses[word] == 1 for word in words) and 2 * len(words) < len(rows):
        raise DataError(f"the lists' labels are numbers, except {quoted(words)}; correct or remove those lines")
    return {}
