"""A data set as plain data: which images there are, and which class and split each belongs to."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from benchmarks.decode import open_image, reading
from benchmarks.errors import DataError
from benchmarks.files import digest_of, recall, remember
from benchmarks.layout import Classes, find_layout
from benchmarks.sources import open_source
from benchmarks.sources.base import Source

TEST_SHARE = 0.2
SPLIT_SEED = 0


class Sample(NamedTuple):
    """Samples sort by class and then by content, so neither file names nor listing order reach a result."""

    label: int
    digest: str
    height: int
    width: int
    name: str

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

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(digest_of([self.class_names, len(self.train)]).encode())
        for sample in (*self.train, *self.test):
            digest.update(f"{sample.label} {sample.digest}\n".encode())
        return digest.hexdigest()

    def capped(self, limit: int) -> Self:
        """At most `limit` training and `limit` test images a class."""
        train, test = ([s for group in by_class(part) for s in group[:limit]] for part in (self.train, self.test))
        return replace(self, train=train, test=test, notes=(*self.notes, f"at most {limit} images a class and split"))

    def for_validation(self, fraction: float) -> Self:
        """Scored on a part of the training images. The test images are gone."""
        train, held = _hold_out(self.train, fraction, "validation")
        note = f"scored on {100 * fraction:g}% of each class's training images, held out"
        return replace(self, train=train, test=held, notes=(*self.notes, note))

    def in_order(self, order: Sequence[int]) -> Self:
        """Relabelled, so that a class's label is its position in `order`."""
        position = {label: index for index, label in enumerate(order)}
        train, test = (sorted(s._replace(label=position[s.label]) for s in part) for part in (self.train, self.test))
        return replace(self, class_names=[self.class_names[label] for label in order], train=train, test=test)

    def untested_classes(self) -> list[str]:
        tested = {sample.label for sample in self.test}
        return [name for label, name in enumerate(self.class_names) if label not in tested]


def cache_folder(cache_dir: Path, source: Source) -> Path:
    return cache_dir / "data" / digest_of(source.location)[:24]


def read_dataset(location: str, cache_dir: Path) -> Dataset:
    source = open_source(location)
    layout = find_layout(source)
    class_names = sorted(layout.train)
    used = {name for classes in (layout.train, layout.test or {}) for files in classes.values() for name in files}
    facts = _index(source, used, cache_folder(cache_dir, source) / "index-1.json")

    def samples(classes: Classes) -> list[Sample]:
        labelled = ((label, name) for label, title in enumerate(class_names) for name in classes.get(title, ()))
        return sorted(Sample._make((label, *facts[name][1:], name)) for label, name in labelled)

    if layout.test is not None:
        return Dataset(source, class_names, samples(layout.train), samples(layout.test), tuple(layout.notes))
    train, test = _hold_out(samples(layout.train), TEST_SHARE, "test")
    if not test:
        raise DataError(f"{location} has one image a class, which leaves none to test on")
    note = f"{100 * TEST_SHARE:g}% of each class is held out for testing, with seed {SPLIT_SEED}"
    return Dataset(source, class_names, train, test, (*layout.notes, note), split_here=True)


def _index(source: Source, names: set[str], path: Path) -> dict[str, list]:
    """[stamp, digest, height, width] for each name. Only files that changed since the last time are read."""
    known, facts, changed = recall(path), {}, False
    for name, stamp in source.files.items():
        if name not in names:
            continue
        if name in known and known[name][0] == stamp:
            facts[name] = known.pop(name)
            continue
        with reading(source.describe(name)):
            content = source.read(name)
            width, height = open_image(content).size
        facts[name], changed = [stamp, content_digest(content), height, width], True
    if changed:
        remember(path, facts)
    return facts


def content_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def by_class(samples: Iterable[Sample]) -> Iterable[list[Sample]]:
    groups = defaultdict(list)
    for sample in samples:
        groups[sample.label].append(sample)
    return groups.values()


def _hold_out(samples: list[Sample], fraction: float, purpose: str) -> tuple[list[Sample], list[Sample]]:
    """Each class keeps at least one image, and gives at least one if it has two."""
    kept, held = [], []
    for group in by_class(samples):
        group.sort(key=lambda sample: digest_of([purpose, SPLIT_SEED, sample.digest]))
        count = min(max(1, round(fraction * len(group))), len(group) - 1)
        held += group[:count]
        kept += group[count:]
    return sorted(kept), sorted(held)
