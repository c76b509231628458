"""A data set as plain data: which images there are, and which class and split each belongs to."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from benchmarks.decode import bits_for, decode, open_image, peak_of
from benchmarks.errors import DataError
from benchmarks.files import digest_of, recall, remember
from benchmarks.layout import find_layout
from benchmarks.layout.folders import Classes
from benchmarks.scanning import in_threads, noting, refuse_unreadable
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

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(digest_of([self.class_names, len(self.train)]).encode())
        for sample in (*self.train, *self.test):
            digest.update(f"{sample.label} {sample.digest}\n".encode())
        if self.pixel_bits != 16:
            digest.update(f"{self.pixel_bits} bits".encode())
        return digest.hexdigest()

    def cache_folder(self, cache_dir: Path) -> Path:
        return _cache_folder(cache_dir, self.source, self.selection)

    def capped(self, limit: int) -> Self:
        """At most `limit` training and `limit` test images per class."""
        train, test = ([s for group in by_class(part) for s in group[:limit]] for part in (self.train, self.test))
        return replace(self, train=train, test=test, notes=(*self.notes, f"at most {limit} images per class and split"))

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


def _cache_folder(cache_dir: Path, source: Source, selection: tuple[str | None, ...]) -> Path:
    return cache_dir / "data" / digest_of([source.location, *selection] if selection else source.location)[:24]


def read_dataset(location: str, cache_dir: Path, spec: Spec | None = None, untrained_ok: bool = False) -> Dataset:
    source = open_source(location)
    layout = find_layout(source, spec, untrained_ok)
    class_names, notes = sorted({*layout.train, *(layout.test or ())}), layout.notes
    selection = (spec.train, spec.test) if spec and spec.train else ()
    used = {name for classes in (layout.train, layout.test or {}) for files in classes.values() for name in files}
    facts = _index(source, used, _cache_folder(cache_dir, source, selection))

    def samples(classes: Classes) -> list[Sample]:
        labelled = ((label, name) for label, title in enumerate(class_names) for name in classes.get(title, ()))
        return sorted(Sample._make((label, *facts[name][1:4], name, "")) for label, name in labelled)

    train, test = samples(layout.train), samples(layout.test or {})
    if layout.test is None:
        train, test = _hold_out(train, TEST_SHARE, "test")
        if not test:
            raise DataError(f"{location} has one image per class, which leaves none to test on")
        notes.append(f"{100 * TEST_SHARE:g}% of each class is held out for testing, with seed {SPLIT_SEED}")
    trained_on = {sample.digest for sample in train}
    repeated = sum(sample.digest in trained_on for sample in test)
    if repeated == len(test):
        raise DataError(
            f"every test image in {location} is also a training image, so the scores would mean nothing. "
            "Give other test images, or the training folder alone, of which a fifth is then held out"
        )
    if repeated:
        notes.append(f"test images that are also training images: {repeated:,} of {len(test):,}")
    peak = max(fact[4] for fact in facts.values())
    if peak:
        white = 2 ** bits_for(peak) - 1
        notes.append(f"16- and 32-bit images reach {peak:,}, and are read with 0 as black and {white:,} as white")
    return Dataset(source, class_names, train, test, tuple(notes), layout.test is None, bits_for(peak), selection)


def _index(source: Source, names: set[str], folder: Path) -> dict[str, list]:
    """[stamp, digest, height, width, peak] for each name. Only files that changed since the last time are read."""
    known, facts, problems = recall(folder / "index-2.json"), {}, dict[str, str]()
    for name, stamp in source.files.items():
        if name in names and name in known and known[name][0] == stamp:
            facts[name] = known[name]
        elif name in names:
            with noting(source, name, problems):
                content = source.read(name)
                image = open_image(content)
                facts[name] = [stamp, content_digest(content), image.height, image.width, peak_of(image)]
    if facts != known:
        remember(folder / "index-2.json", facts)
    if problems:
        # Images that are damaged further in would otherwise stop the next attempt.
        sizes = {name: 3 * height * width for name, (_, _, height, width, _) in facts.items()}
        for _ in in_threads(source, sizes, lambda name, content: decode(content), problems):
            pass
        refuse_unreadable(problems, folder)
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
