"""Class orders, how classes are divided into tasks, and how many training images each class keeps."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from benchmarks.errors import DataError


def ranges_of(sizes: Sequence[int]) -> list[range]:
    return [range(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


class Split(NamedTuple):
    """B<first>I<step>. A `first` of 0 means that the first task is like the others; a `step` of 0, that it is alone."""

    first: int
    step: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"b(?:ase)?[-_ ]?([0-9]{1,7})[-_, ]*i(?:nc)?[-_ ]?([0-9]{1,7})", text.strip().lower())
        if not match or int(match[1]) == int(match[2]) == 0:
            raise DataError(
                f"{text!r} is not a split. Write B<first>I<step>, or each task's classes: B0I10 is 10 classes in "
                "every task, B50I10 is 50 and then 10 at a time, and 102,67,31 is three uneven tasks"
            )
        first, step = int(match[1]), int(match[2])
        return cls(0 if first == step else first, step)

    @classmethod
    def default(cls, classes: int) -> Self:
        """Return a split into about ten tasks, of at least two classes."""
        return cls(0, min(classes, max(2, -(-classes // 10))))

    def __str__(self) -> str:
        return f"B{self.first}I{self.step}"

    def tasks(self, classes: int) -> list[range]:
        """Return each task's labels. The last task takes what is left."""
        first = self.first or self.step
        if first > classes:
            raise DataError(
                f"the split {self} starts with {first} classes, and the data has only {classes}; "
                f"choose a smaller one, such as --split {self.default(classes)}"
            )
        if self.step == 0 and first < classes:
            raise DataError(f"the split {self} is one task of {first} classes, and the data has {classes}")
        return [range(*ends) for ends in pairwise([0, *range(first, classes, self.step or classes), classes])]


class Uneven(NamedTuple):
    sizes: tuple[int, ...]

    def __str__(self) -> str:
        return ",".join(map(str, self.sizes))

    def tasks(self, classes: int) -> list[range]:
        if sum(self.sizes) != classes:
            raise DataError(f"the split {self} adds up to {sum(self.sizes)} classes, and the data has {classes}")
        return ranges_of(self.sizes)


def parse_split(typed: str | Sequence[int]) -> Split | Uneven:
    """Read a split as it was typed. One number alone is refused, since it could count tasks or classes."""
    text = typed if isinstance(typed, str) else ",".join(map(str, typed))
    sizes = text.strip("[]() ").replace(",", " ").split()
    if len(sizes) < 2 or not all(re.fullmatch("[0-9]{1,7}", size) for size in sizes):
        return Split.parse(text)
    if 0 in map(int, sizes):
        raise DataError(f"the split {text} has a task with no class")
    return Uneven(tuple(map(int, sizes)))


def class_order(classes: int, seed: int | None) -> list[int]:
    """Shuffle the classes with NumPy's legacy generator, as the field does. With no seed they stay sorted."""
    return list(range(classes)) if seed is None else np.random.RandomState(seed).permutation(classes).tolist()


def long_tail(counts: Sequence[int], ratio: float) -> list[int]:
    """Return the largest counts within these that fall geometrically, by size of class, to `ratio` of the first."""
    by_size = sorted(range(len(counts)), key=lambda rank: -counts[rank])
    share = {rank: ratio ** (place / max(1, len(counts) - 1)) for place, rank in enumerate(by_size)}
    head = min(counts[rank] / share[rank] for rank in by_size)
    return [max(1, round(head * share[rank])) for rank in range(len(counts))]
