"""A data set as plain data: which images there are, and which class and split each belongs to."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from benchmarks.decode import Decoding, bits_for
from benchmarks.errors import DataError
from benchmarks.files import digest_of
from benchmarks.findings import Finding, Kind
from benchmarks.layout import read_table
from benchmarks.layout.sessions import read_sessions
from benchmarks.layout.table import Row
from benchmarks.scanning import index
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
    """For few-shot data, the training images that each official list names."""
    redrawn: frozenset[str] = frozenset()
    """The digests of the images whose pixels are changed by turning them upright or giving them a ground."""
    findings: tuple[Finding, ...] = ()
    """What bears on a result. `notes` only describe how the data was read."""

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
        """At most `limit` training and `limit` test images per class."""
        train, test = ([s for group in by_class(part) for s in group[:limit]] for part in (self.train, self.test))
        return replace(self, train=train, test=test, notes=(*self.notes, f"at most {limit} images per class and split"))


def _cache_folder(cache_dir: Path, source: Source, selection: tuple[str | None, ...]) -> Path:
    return cache_dir / "data" / digest_of([source.location, *selection] if selection else source.location)[:24]


def read_dataset(location: str, cache_dir: Path, spec: Spec | None = None, untrained_ok: bool = False) -> Dataset:
    spec = spec or Spec("data")
    source = open_source(location, [download.filename for download in spec.downloads])
    table = read_table(source, spec, untrained_ok)
    class_names, notes = sorted({row.label for row in table.rows}), table.notes
    selection = (*spec.train, *(spec.test or [None])) if spec.train else ()
    facts = index(source, {row.image for row in table.rows}, _cache_folder(cache_dir, source, selection))
    # A shipped benchmark's published figures rest on the authors' decoding.
    is_published = spec.file is None and spec.counts == table.counts
    redrawn = {} if is_published else {fact.digest: fact.shown_size for fact in facts.values() if fact.shown_size}
    ranks = {name: rank for rank, name in enumerate(class_names)}

    def sample(row: Row) -> Sample:
        fact, domain = facts[row.image], row.domain if spec.domains else ""
        return Sample(ranks[row.label], fact.digest, *redrawn.get(fact.digest, fact.size), row.image, domain)

    train, test = (sorted(sample(row) for row in table.rows if row.split == split) for split in ("train", "test"))
    findings = []
    if split_here := not test:
        train, test = hold_out(train, TEST_SHARE, "test")
        if not test:
            raise DataError(f"{location} has one image per class, which leaves none to test on")
        group = "each class in each domain" if train[0].domain else "each class"
        drawn = f"{100 * TEST_SHARE:g}% of {group} is held out for testing, with seed {SPLIT_SEED}"
        findings.append(Finding(Kind.DRAWN_SPLIT, drawn))
    trained_on = {sample.digest for sample in train}
    repeated = sum(sample.digest in trained_on for sample in test)
    if repeated == len(test):
        raise DataError(
            f"every test image in {location} is also a training image, so the scores would mean nothing. "
            "Give other test images, or the training folder alone, of which a fifth is then held out"
        )
    if repeated:
        leak = f"test images that are also training images: {repeated:,} of {len(test):,}"
        findings.append(Finding(Kind.LEAK, leak))
    peaks = [fact.peak for fact in facts.values()]
    bits = bits_for(peaks)
    if any(peaks):
        notes.append(f"16- and 32-bit images are read with 0 as black and {2**bits - 1:,} as white")
    by_name = {sample.name: sample for sample in train}
    listed = read_sessions(spec, list(by_name)) if spec.sessions else []
    sessions = [sorted(by_name[name] for name in names) for names in listed]
    return Dataset(
        source,
        class_names,
        train,
        test,
        tuple(notes),
        split_here,
        bits,
        selection,
        sessions,
        frozenset(redrawn),
        tuple(findings),
    )


def by_class(samples: Iterable[Sample]) -> Iterable[list[Sample]]:
    """And by domain, if there are any."""
    groups = defaultdict(list)
    for sample in samples:
        groups[sample.label, sample.domain].append(sample)
    return groups.values()


def hold_out(samples: list[Sample], fraction: float, purpose: str) -> tuple[list[Sample], list[Sample]]:
    """Each class keeps at least one image, and gives at least one if it has two."""
    kept, held = [], []
    for group in by_class(samples):
        group.sort(key=lambda sample: digest_of([purpose, SPLIT_SEED, sample.digest]))
        count = min(max(1, round(fraction * len(group))), len(group) - 1)
        held += group[:count]
        kept += group[count:]
    return sorted(kept), sorted(held)
