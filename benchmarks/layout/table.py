"""The one table that all data is read as."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchmarks.errors import DataError
from benchmarks.findings import Finding
from benchmarks.spec import Counts

Keys = dict[str, Any]
"""Some keys of a benchmark file, with their values."""


class Question(DataError):
    """The data leaves something open. Each answer gives keys of a benchmark file that would settle it."""

    def __init__(self, message: str, answers: list[Keys]) -> None:
        super().__init__(message)
        self.answers = answers


class Row(NamedTuple):
    image: str
    label: str
    split: str
    """The split is "train" or "test"."""
    domain: str


class LeftOut(NamedTuple):
    """Some images or rows that are not used, for one reason."""

    number: int
    unit: str
    reason: str
    example: str

    def __str__(self) -> str:
        return f"{self.unit} left out because {self.reason}: {self.number:,}, such as {self.example}"


@dataclass
class Ledger:
    """The account of all that the data holds."""

    images: int = 0
    images_used: int = 0
    rows: int = 0
    """The number of rows in the lists that are followed."""
    rows_used: int = 0
    left_out: list[LeftOut] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)
    """The files that are no images and name none."""


@dataclass
class Table:
    rows: list[Row] = field(default_factory=list)
    """All rows are training rows if the data has no split of its own."""
    lists: list[str] = field(default_factory=list)
    """The names of the lists that are followed."""
    unused_columns: list[str] = field(default_factory=list)
    is_scored_on_validation: bool = False
    set_aside: set[str] = field(default_factory=set)
    """The images of the rows that were left out with a reason."""
    ledger: Ledger = field(default_factory=Ledger)
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def has_split(self) -> bool:
        return any(row.split == "test" for row in self.rows)

    @property
    def counts(self) -> Counts:
        splits = Counter(row.split for row in self.rows)
        return Counts(len({row.label for row in self.rows}), splits["train"], splits["test"])


def relabelled(rows: list[Row], names: dict[str, str]) -> list[Row]:
    return [Row(image, names[label], split, domain) for image, label, split, domain in rows]
