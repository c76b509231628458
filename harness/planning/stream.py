"""The scenario of a run: which classes come in which task, and with which training images."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.dataset import Dataset
from benchmarks.files import as_text
from benchmarks.spec import Spec
from benchmarks.splits import Split, Uneven, class_order, long_tail, parse_split
from harness.errors import UsageError
from harness.inputs.class_order import read_class_order
from harness.inputs.options import Options
from harness.records import Scenario


@dataclass(frozen=True)
class Stream:
    given_split: Split | Uneven | None
    order_seed: int | None
    order_file: Path | None
    shots: int | None
    imbalance: float | None
    first_tasks: int | None
    all_at_once: bool

    @staticmethod
    def of(options: Options, spec: Spec, all_at_once: bool) -> "Stream":
        """What the options leave open comes from the benchmark."""
        split, order = options.split or spec.split, options.class_order or spec.class_order
        order_file, imbalance = Path(order).expanduser() if order else None, options.imbalance or spec.imbalance
        if order_file and not order_file.is_file():
            raise UsageError(f"the class order {order} is not a file; write the names or ranks into one")
        if imbalance and imbalance > 1:
            raise UsageError(
                f"imbalance is the smallest class as a share of the largest; for {imbalance:g} to 1, "
                f"give {1 / imbalance:g}"
            )
        return Stream(
            parse_split(split) if split else None,
            options.order_seed if spec.shuffle_classes else None,
            order_file,
            options.shots or spec.shots,
            imbalance,
            options.first_tasks,
            all_at_once,
        )

    @property
    def scenario(self) -> Scenario:
        name = as_text(self.order_file.name) if self.order_file else None
        return Scenario(order_file=name, shots=self.shots, imbalance=self.imbalance, first_tasks=self.first_tasks)

    def split(self, classes: int) -> Split | Uneven:
        return Split(0, len(self.tasks(classes)[0])) if self.all_at_once else self._usual_split(classes)

    def tasks(self, classes: int) -> list[range]:
        if self.all_at_once and not self.first_tasks:
            return [range(classes)]
        tasks = self._usual_split(classes).tasks(classes)[: self.first_tasks]
        return [range(tasks[-1].stop)] if self.all_at_once else tasks

    def class_order(self, names: Sequence[str]) -> list[int]:
        if self.order_file:
            return read_class_order(self.order_file, names)
        return class_order(len(names), self.order_seed)

    def base_classes(self, classes: int) -> int | None:
        """Those that keep all their images. A method that learns all at once gets the images that the others get."""
        if not self.shots:
            return None
        first, *later = self._usual_split(classes).tasks(classes)
        if not later:
            raise UsageError("shots apply to the tasks after the first, and this split has one task")
        return len(first)

    def cut(self, dataset: Dataset, order: Sequence[int]) -> Dataset:
        """A class keeps its first images, which are sorted by their contents' digests, so no seed moves them."""
        counts, notes = Counter(sample.label for sample in dataset.train), list(dataset.notes)
        limits = [counts[rank] for rank in range(len(order))]
        if self.imbalance:
            limits = long_tail(limits, self.imbalance)
            notes.append(f"the long tail runs from {max(limits):,} training images per class down to {min(limits):,}")
        if self.shots:
            later = order[self.base_classes(len(order)) :]
            if short := sum(limits[rank] < self.shots for rank in later):
                notes.append(f"classes with fewer training images than the {self.shots} shots: {short}")
            for rank in later:
                limits[rank] = min(limits[rank], self.shots)
        learned, train = set(order[: self.tasks(len(order))[-1].stop]), []
        for sample in dataset.train:
            limits[sample.label] -= 1
            if sample.label in learned and limits[sample.label] >= 0:
                train.append(sample)
        test = [sample for sample in dataset.test if sample.label in learned]
        return replace(dataset, train=train, test=test, notes=tuple(notes))

    def _usual_split(self, classes: int) -> Split | Uneven:
        return self.given_split or Split.default(classes)
