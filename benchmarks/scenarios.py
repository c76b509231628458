"""From the table of images to tasks. `by_class` and `by_domain` make the tasks; the others choose rows beforehand."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from benchmarks.dataset import Dataset, Sample, hold_out
from benchmarks.dataset import by_class as groups_of
from benchmarks.files import digest_of
from benchmarks.findings import Finding, Kind
from benchmarks.splits import long_tail

DomainLabels = Literal["shared", "pairs"]


@dataclass(frozen=True)
class TaskData:
    labels: range
    """These are what the method learns, and the training rows carry them."""
    classes: Sequence[int]
    """For each label, its class: a position in the sequence's `class_names`. The test rows carry these."""
    train: Sequence[Sample] = ()
    test: Sequence[Sample] = ()
    """These are scored after this task, and after every later one."""
    domain: str = ""


@dataclass(frozen=True)
class TaskSequence:
    class_names: Sequence[str]
    tasks: Sequence[TaskData]
    fixed_test: Sequence[Sample] = ()
    """These belong to no task, and are scored after each."""

    @cached_property
    def train(self) -> list[Sample]:
        return [sample for task in self.tasks for sample in task.train]

    @cached_property
    def test(self) -> list[Sample]:
        """Return all test images. Those that are scored after a task are the first ones."""
        return [*self.fixed_test, *(sample for task in self.tasks for sample in task.test)]

    @cached_property
    def task_of_test(self) -> list[int]:
        """Return each test image's task, which is -1 in the fixed test set."""
        return [-1] * len(self.fixed_test) + [index for index, task in enumerate(self.tasks) for _ in task.test]

    @cached_property
    def class_of_label(self) -> list[int]:
        return [*{label: c for task in self.tasks for label, c in zip(task.labels, task.classes, strict=True)}.values()]

    @property
    def sizes(self) -> list[int]:
        return [len(task.labels) for task in self.tasks]

    @property
    def is_by_domain(self) -> bool:
        return bool(self.tasks[0].domain)


def by_class(dataset: Dataset, order: Sequence[int], ranges: Sequence[range]) -> TaskSequence:
    """Make tasks of new classes. A class's label is its position in `order`, and each task has a range of them."""
    table = with_classes(dataset, [dataset.class_names[rank] for rank in order])
    tasks = [TaskData(task, task, _of_classes(table.train, task), _of_classes(table.test, task)) for task in ranges]
    return TaskSequence(table.class_names, tasks)


def by_domain(dataset: Dataset, domains: Sequence[str], form: DomainLabels) -> TaskSequence:
    """Make a task of each domain. A domain that has only test images is scored after every task."""
    tasks, start = [], 0
    for domain in domains:
        train, test = ([s for s in part if s.domain == domain] for part in (dataset.train, dataset.test))
        classes = sorted({s.label for s in train}) if form == "pairs" else list(range(len(dataset.class_names)))
        labels = range(start, start + len(classes))
        label_of = dict(zip(classes, labels, strict=True))
        tasks.append(TaskData(labels, classes, [s._replace(label=label_of[s.label]) for s in train], test, domain))
        start = labels.stop if form == "pairs" else 0
    trained = {sample.domain for sample in dataset.train}
    return TaskSequence(dataset.class_names, tasks, [sample for sample in dataset.test if sample.domain not in trained])


def domains_at_once(dataset: Dataset, domains: Sequence[str]) -> TaskSequence:
    """Make one task, for a bound, with the images of all these domains."""
    apart = by_domain(dataset, domains, "shared")
    return TaskSequence(apart.class_names, [replace(apart.tasks[0], train=apart.train, test=apart.test, domain="all")])


def for_validation(dataset: Dataset, fraction: float, frames: bool = False) -> Dataset:
    """Return the data with a part of its training images in place of its test images."""
    train, held = hold_out(dataset.train, fraction, "validation", frames)
    part = f"the last {100 * fraction:g}% of each recording" if frames else f"{100 * fraction:g}% of each class"
    note = f"scored on {part}'s training images, held out"
    return replace(dataset, train=train, test=held, notes=(*dataset.notes, note))


def as_listed(dataset: Dataset) -> Dataset:
    """Return the data with only the training images that its official few-shot lists name."""
    train = sorted(sample for session in dataset.sessions for sample in session)
    return replace(dataset, train=train, notes=(*dataset.notes, "the training images are those of the session lists"))


def long_tailed(dataset: Dataset, ratio: float) -> Dataset:
    counts = Counter(sample.label for sample in dataset.train)
    limits = long_tail([counts[rank] for rank in range(len(dataset.class_names))], ratio)
    train = [sample for group in groups_of(dataset.train) for sample in group[: limits[group[0].label]]]
    note = f"the long tail runs from {max(limits):,} training images per class down to {min(limits):,}"
    return replace(dataset, train=train, notes=(*dataset.notes, note))


def few_shot(dataset: Dataset, classes: Collection[int], shots: int, seed: int | None = None) -> Dataset:
    """Leave these classes `shots` images. With no seed they are the first by their contents' digests."""
    train, short = [], 0
    for group in groups_of(dataset.train):
        if group[0].label in classes:
            drawn = group if seed is None else sorted(group, key=lambda s: digest_of(["shots", seed, s.digest]))
            group, short = sorted(drawn[:shots]), short + (len(group) < shots)
        train += group
    findings = dataset.findings
    if short:
        findings += (Finding(Kind.FEW_IMAGES, f"classes with fewer training images than the {shots} shots: {short}"),)
    return replace(dataset, train=train, findings=findings)


def with_classes(dataset: Dataset, names: Sequence[str]) -> Dataset:
    """Return the rows of these classes alone, labelled by their place in `names`."""
    place = {name: label for label, name in enumerate(names)}
    label_of = {label: place[name] for label, name in enumerate(dataset.class_names) if name in place}
    train, test = (
        sorted(sample._replace(label=label_of[sample.label]) for sample in part if sample.label in label_of)
        for part in (dataset.train, dataset.test)
    )
    return replace(dataset, class_names=list(names), train=train, test=test)


def joined(parts: Sequence[Dataset], names: Sequence[str]) -> Dataset:
    """Return the rows of several data sets as one table, as when new classes join the test images of old ones."""
    tables = [with_classes(part, names) for part in parts]
    return replace(
        tables[0],
        train=sorted(sample for table in tables for sample in table.train),
        test=sorted(sample for table in tables for sample in table.test),
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        findings=tuple(dict.fromkeys(finding for table in tables for finding in table.findings)),
        redrawn=frozenset().union(*(table.redrawn for table in tables)),
    )


def training_side(dataset: Dataset) -> set[str]:
    """Return the digests of the images that are for training alone."""
    return {sample.digest for sample in dataset.train} - {sample.digest for sample in dataset.test}


def untested_classes(dataset: Dataset) -> list[str]:
    tested = {sample.label for sample in dataset.test}
    return [name for label, name in enumerate(dataset.class_names) if label not in tested]


def _of_classes(samples: Sequence[Sample], labels: range) -> list[Sample]:
    return [sample for sample in samples if sample.label in labels]
