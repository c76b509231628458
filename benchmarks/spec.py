"""What a benchmark's YAML file says."""

import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec

SPECS_DIR = Path(__file__).resolve().parent / "specs"
NO_COLUMN = "no"
"""As `label_column` it takes the classes from the folders, and as `split_column` it says that none is the split."""
ClassDepth = Annotated[int, msgspec.Meta(ge=1)] | Literal["last"]


def spelling(name: str) -> str:
    """Return what stays of a name when case and punctuation are set aside."""
    return re.sub(r"[\W_]", "", name.lower())


class Download(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    filename: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.+-]*$")]
    url: str
    md5: str | None = None
    sha256: str | None = None
    size: int | None = None
    """The file's size in bytes, for a dry run."""
    mirrors: tuple[str, ...] = ()
    """Further links to the same archive, tried in turn."""

    def __post_init__(self) -> None:
        if not (self.md5 or self.sha256):
            raise ValueError("a download needs an md5 or a sha256")

    @property
    def checksum(self) -> tuple[str, str]:
        return ("sha256", self.sha256.lower()) if self.sha256 else ("md5", str(self.md5).lower())


class Counts(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    classes: int
    train: int
    test: int

    def __str__(self) -> str:
        if not self.test:
            return f"{self.classes:,} classes and {self.train:,} images, with no split"
        return f"{self.classes:,} classes, {self.train:,} training and {self.test:,} test images"


class OtherSplit(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """A split in circulation that has the same totals as the published one."""

    name: str
    test_counts: tuple[int, ...]
    """The number of test images in each of its first classes."""


class Spec(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.+-]*$", max_length=60)]
    title: str = ""
    aliases: tuple[str, ...] = ()
    split: tuple[int, ...] | str | None = None
    shuffle_classes: bool = True
    counts: Counts | None = None
    other_splits: tuple[OtherSplit, ...] = ()
    path: str | None = None
    download: Download | tuple[Download, ...] | None = None
    source: str = ""
    home_page: str = ""
    terms: str = ""
    file: str | None = None
    """Where a user's spec was read from."""
    train: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    """Folders of classes, lists and patterns. Without them, a preset must explain all of the data."""
    class_depth: ClassDepth | None = None
    path_column: str | None = None
    label_column: str | None = None
    label_word: Annotated[int, msgspec.Meta(ge=1)] | None = None
    domain_column: str | None = None
    split_column: str | None = None
    train_rows: tuple[str, ...] = ()
    test_rows: tuple[str, ...] = ()
    """The values of the split column that mark training rows and test rows."""
    exact_labels: bool = False
    """Labels such as `a` and `A`, or `-1`, are meant as classes of their own."""
    mean_pixels: int = 500 * 375
    """The mean number of pixels in an image, for a dry run while the data is absent."""
    class_order: str | None = None
    shots: Annotated[int, msgspec.Meta(ge=1)] | None = None
    imbalance: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    domains: tuple[str, ...] = ()
    """If given, the data is read by domain. All its domains are read, and the scenario picks and orders them."""
    domain_orders: tuple[tuple[str, ...], ...] = ()
    """The orders of domains that papers use."""
    frames: bool = False
    """The images are video frames, so a random part of one recording is no fair test."""
    sessions: str | None = None
    """The folder of the official few-shot lists, session_1.txt and so on."""
    names: str | dict[str, str] | tuple[str, ...] | None = None
    """The classes' names in words, by class or in the order of the labels, or a file of them."""
    templates: tuple[str, ...] = ()
    """Sentences about an image, with {} for its class's name."""

    def __post_init__(self) -> None:
        if self.test and not self.train:
            raise ValueError("it gives `test` but not `train`; give both")
        if bool(self.train_rows) != bool(self.test_rows) or (self.train_rows and not self.split_column):
            raise ValueError("`train_rows` and `test_rows` go together, and with `split_column`")
        if both := set(self.train_rows) & set(self.test_rows):
            raise ValueError(f"{min(both)} is in both `train_rows` and `test_rows`")

    @property
    def downloads(self) -> tuple[Download, ...]:
        return (self.download,) if isinstance(self.download, Download) else self.download or ()

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def spellings(self) -> set[str]:
        return {spelling(name) for name in (self.name, *self.aliases)}
