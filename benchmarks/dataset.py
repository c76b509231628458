"""A data set as plain data: which images there are, and which class and split each belongs to."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from benchmarks.decode import Decoding, bits_for
from benchmarks.errors import DataError, quoted
from benchmarks.files import digest_of
from benchmarks.findings import Finding, Kind
from benchmarks.layout import read_table
from benchmarks.layout.sessions import read_sessions
from benchmarks.layout.table import Ledger, Row, Table
from benchmarks.published import Match, compare_with_published
from benchmarks.scanning import Facts, index
from benchmarks.sources import open_source
from benchmarks.sources.base import Source
from benchmarks.spec import Spec

TEST_SHARE = 0.2
SPLIT_SEED = 0


class Sample(NamedTuple):
    """Samples sort by class and then by content, so neither file names nor listing order reach a result."""

    label: int
    digest: str
    height: int
    width: int
    name: str
    """The image's path inside the data. An image in an array or a parquet file is named by its row."""
    domain: str = ""

    @property
    def pixel_bytes(self) -> int:
        return 3 * self.height * self.width


@dataclass(frozen=True)
class Dataset:
    source: Source = field(repr=False)
    class_names: list[str]
    train: list[Sample]
    test: list[Sample]
    notes: tuple[str, ...] = ()
    split_here: bool = False
    """The data came as one folder of classes, and the test images are our draw."""
    pixel_bits: int = 16
    """How many bits of its 16- and 32-bit images span black to white."""
    selection: tuple[str | None, ...] = ()
    """The lists or folders that a benchmark file chose. Two choices from one source are two data sets."""
    sessions: list[list[Sample]] = field(default_factory=list)
    """The training images that each official list of few-shot data names."""
    redrawn: frozenset[str] = frozenset()
    """The digests of the images whose pixels are changed by turning them upright or giving them a ground."""
    findings: tuple[Finding, ...] = ()
    """What bears on a result. `notes` only describe how the data was read."""
    ledger: Ledger = field(default_factory=Ledger, repr=False, compare=False)
    """How many of the source's images and rows are used, and why the others are not."""
    match: Match | None = None
    """How the data, as it was read, is known to be the one that its benchmark describes."""

    @property
    def decoding(self) -> Decoding:
        return Decoding(self.pixel_bits, as_shown=bool(self.redrawn))

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(digest_of([self.class_names, len(self.train)]).encode())
        for sample in (*self.train, *self.test):
            digest.update(f"{sample.label} {sample.digest}\n".encode())
        if self.pixel_bits != 16:
            digest.update(f"{self.pixel_bits} bits".encode())
        if any(sample.digest in self.redrawn for sample in (*self.train, *self.test)):
            digest.update(b"as shown")
        return digest.hexdigest()

    def cache_folder(self, cache_dir: Path) -> Path:
        return _cache_folder(cache_dir, self.source, self.selection)

    def capped(self, limit: int) -> Self:
        """Keep at most `limit` training and `limit` test images per class."""
        train, test = ([s for group in by_class(part) for s in group[:limit]] for part in (self.train, self.test))
        return replace(self, train=train, test=test, notes=(*self.notes, f"at most {limit} images per class and split"))


def _cache_folder(cache_dir: Path, source: Source, selection: tuple[str | None, ...]) -> Path:
    return cache_dir / "data" / digest_of([source.location, *selection] if selection else source.location)[:24]


def read_dataset(location: str, cache_dir: Path, spec: Spec | None = None, untrained_ok: bool = False) -> Dataset:
    spec = spec or Spec("data")
    source = open_source(location, [download.filename for download in spec.downloads])
    table = read_table(source, spec, untrained_ok)
    class_names = sorted({row.label for row in table.rows})
    ranks = {name: rank for rank, name in enumerate(class_names)}
    selection = (*spec.train, *(spec.test or [None])) if spec.train else ()
    facts = index(source, {row.image for row in table.rows}, _cache_folder(cache_dir, source, selection))
    test_labels = (ranks[row.label] for row in table.rows if row.split == "test")
    match, doubts = compare_with_published(spec, Path(location), cache_dir, table.counts, test_labels)
    # A shipped benchmark's published figures rest on the authors' decoding, and on their choice of images.
    is_published = spec.file is None and match is not None
    redrawn = {} if is_published else _shown_sizes(facts.values())
    train, test = _samples(table.rows, ranks, facts, redrawn, by_domain=bool(spec.domains))
    left_out = [] if is_published else [Finding(Kind.LEFT_OUT, str(entry)) for entry in table.ledger.left_out]
    dataset = Dataset(
        source,
        class_names,
        train,
        test,
        notes=tuple(table.notes),
        selection=selection,
        redrawn=frozenset(redrawn),
        findings=(*table.findings, *left_out, *doubts),
        ledger=table.ledger,
        match=match,
    )
    dataset = _with_own_split(dataset, table) if test else _with_drawn_split(dataset, table, spec.frames)
    dataset = _with_pixel_bits(dataset, [fact.peak for fact in facts.values()])
    dataset = _with_overlaps_counted(dataset)
    return _with_sessions(dataset, spec) if spec.sessions else dataset


def _shown_sizes(facts: Iterable[Facts]) -> dict[str, tuple[int, int]]:
    """Return the sizes of the images that look different when shown than as stored, by their digests."""
    return {fact.digest: fact.shown_size for fact in facts if fact.shown_size}


def _samples(
    rows: list[Row], ranks: dict[str, int], facts: dict[str, Facts], sizes: dict[str, tuple[int, int]], by_domain: bool
) -> tuple[list[Sample], list[Sample]]:
    """Return the training samples and the test samples."""
    samples: dict[str, list[Sample]] = {"train": [], "test": []}
    for row in rows:
        fact = facts[row.image]
        height, width = sizes.get(fact.digest, fact.size)
        domain = row.domain if by_domain else ""
        samples[row.split].append(Sample(ranks[row.label], fact.digest, height, width, row.image, domain))
    return sorted(samples["train"]), sorted(samples["test"])


def _with_own_split(dataset: Dataset, table: Table) -> Dataset:
    if not table.unused_columns:
        return dataset
    return replace(dataset, notes=(*dataset.notes, f"columns that are not used: {_unused_columns(table)}"))


def _unused_columns(table: Table) -> str:
    return quoted(dict.fromkeys(table.unused_columns), 10)


def _with_drawn_split(dataset: Dataset, table: Table, frames: bool) -> Dataset:
    train, test = hold_out(dataset.train, TEST_SHARE, "test", frames)
    if not test:
        raise DataError(f"{dataset.source.location} has one image per class, or its copies, so none is left to test on")
    group = "each class in each domain" if train[0].domain else "each class"
    if frames:
        text = f"the last {100 * TEST_SHARE:g}% of the frames of {group} is held out for testing"
    else:
        text = f"{100 * TEST_SHARE:g}% of {group} is held out for testing, with seed {SPLIT_SEED}"
    if table.unused_columns:
        text += f", and these columns are not used: {_unused_columns(table)}"
    findings = (Finding(Kind.DRAWN_SPLIT, text), *dataset.findings)
    return replace(dataset, train=train, test=test, split_here=True, findings=findings)


def _with_pixel_bits(dataset: Dataset, peaks: list[int]) -> Dataset:
    if not any(peaks):
        return dataset
    bits = bits_for(peaks)
    note = f"16- and 32-bit images are read with 0 as black and {2**bits - 1:,} as white"
    return replace(dataset, pixel_bits=bits, notes=(*dataset.notes, note))


def _with_overlaps_counted(dataset: Dataset) -> Dataset:
    """Count the test images that are also training images, and the images that are in two classes."""
    labels_of = defaultdict(set)
    for sample in dataset.train:
        labels_of[sample.digest].add(sample.label)
    repeated = sum(sample.digest in labels_of for sample in dataset.test)
    if repeated == len(dataset.test):
        raise DataError(
            f"every test image in {dataset.source.location} is also a training image, so the scores would mean "
            "nothing. Give other test images, or the training folder alone, of which a fifth is then held out"
        )
    if repeated:
        leak = f"test images that are also training images: {repeated:,} of {len(dataset.test):,}"
        dataset = replace(dataset, findings=(*dataset.findings, Finding(Kind.LEAK, leak)))
    if in_two := sum(len(labels) > 1 for labels in labels_of.values()):
        dataset = replace(dataset, notes=(*dataset.notes, f"training images that are in several classes: {in_two:,}"))
    return dataset


def _with_sessions(dataset: Dataset, spec: Spec) -> Dataset:
    by_name = {sample.name: sample for sample in dataset.train}
    sessions = [sorted(by_name[name] for name in names) for names in read_sessions(spec, list(by_name))]
    return replace(dataset, sessions=sessions)


def by_class(samples: Iterable[Sample]) -> Iterable[list[Sample]]:
    """Group samples by class, and also by domain if they have domains."""
    groups = defaultdict(list)
    for sample in samples:
        groups[sample.label, sample.domain].append(sample)
    return groups.values()


def hold_out(
    samples: Iterable[Sample], fraction: float, purpose: str, frames: bool = False
) -> tuple[list[Sample], list[Sample]]:
    """Draw a split, and return the kept and the held-out samples. Every split that we draw comes from here.

    Each class keeps at least one image, and gives at least one if it has two that differ. Copies of an image stay on
    one side. Of video `frames` the last are held out, since a random frame would have near copies on the other side.
    """
    kept: list[Sample] = []
    held: list[Sample] = []
    for group in by_class(samples):
        if frames:
            group.sort(key=lambda sample: (len(sample.name), sample.name), reverse=True)
        else:
            group.sort(key=lambda sample: digest_of([purpose, SPLIT_SEED, sample.digest]))
        count = min(max(1, round(fraction * len(group))), len(group) - 1)
        drawn = {sample.digest for sample in group[:count]}
        if all(sample.digest in drawn for sample in group):
            drawn.discard(group[-1].digest)
        for sample in group:
            (held if sample.digest in drawn else kept).append(sample)
    # An image may also have a copy in another class or domain.
    trained_on = {sample.digest for sample in kept}
    kept += [sample for sample in held if sample.digest in trained_on]
    return sorted(kept), sorted(sample for sample in held if sample.digest not in trained_on)
