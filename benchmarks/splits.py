"""Class orders, and how classes are divided into tasks."""

import re
from typing import NamedTuple, Self

import numpy as np

from benchmarks.errors import DataError


class Split(NamedTuple):
    """B<first>I<step>. A `first` of 0 means that the first task is like the others."""

    first: int
    step: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"b(?:ase)?[-_ ]?([0-9]{1,7})[-_, ]*i(?:nc)?[-_ ]?([0-9]{1,7})", text.strip().lower())
        if not match or int(match[2]) == 0:
            raise DataError(
                f"{text!r} is not a split. Write B<first>I<step> with a step of at least 1: "
                "B0I10 is 10 classes in every task, and B50I10 is 50 and then 10 at a time"
            )
        first, step = int(match[1]), int(match[2])
        return cls(0 if first == step else first, step)

    @classmethod
    def default(cls, classes: int) -> Self:
        """About ten tasks, of at least two classes."""
        return cls(0, min(classes, max(2, -(-classes // 10))))

    def __str__(self) -> str:
        return f"B{self.first}I{self.step}"

    def tasks(self, classes: int) -> list[range]:
        """The last task takes what is left."""
        first = self.first or self.step
        if first > classes:
            raise DataError(
                f"the split {self} starts with {first} classes, and the data has only {classes}; "
                f"choose a smaller one, such as --split {self.default(classes)}"
            )
        later = [range(start, min(start + self.step, classes)) for start in range(first, classes, self.step)]
        return [range(first), *later]


def class_order(classes: int, seed: int | None) -> list[int]:
    """The field's convention: one permutation from NumPy's legacy generator. No seed keeps the sorted order."""
    return list(range(classes)) if seed is None else np.random.RandomState(seed).permutation(classes).tolist()
