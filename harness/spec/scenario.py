"""The scenario that a run's options and its benchmark ask for, and the tasks that it makes of the data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks import scenarios
from benchmarks.dataset import Dataset
from benchmarks.files import as_text, digest_of
from benchmarks.scenarios import DomainLabels, TaskSequence
from benchmarks.spec import Spec
from benchmarks.splits import Split, Uneven, class_order, parse_split, ranges_of
from harness.errors import UsageError
from harness.spec.class_order import read_class_order
from harness.spec.description import ScenarioSummary
from harness.spec.matching import choose
from harness.spec.options import PUBLISHED_ORDER_SEED, Options
from harness.terminal import counted
from methods import Method


@dataclass(frozen=True)
class ClassScenario:
    """Each task brings new classes."""

    given_split: Split | Uneven | None
    order_seed: int | None
    order_file: Path | None
    shots: int | None
    shot_seed: int | None
    imbalance: float | None
    first_tasks: int | None
    all_at_once: bool
    listed_order: tuple[int, ...] = ()

    def tasks(self, classes: int) -> list[range]:
        if self.all_at_once and not self.first_tasks:
            return [range(classes)]
        tasks = self._usual_split(classes).tasks(classes)[: self.first_tasks]
        return [range(tasks[-1].stop)] if self.all_at_once else tasks

    def split(self, classes: int) -> str:
        return str(Split(0, len(self.tasks(classes)[0])) if self.all_at_once else self._usual_split(classes))

    def summary(self, classes: int) -> ScenarioSummary:
        return ScenarioSummary(
            order_file=as_text(self.order_file.name) if self.order_file else None,
            shots=self.shots,
            random_shots=self.shot_seed is not None,
            imbalance=self.imbalance,
            first_tasks=self.first_tasks if self.tasks(classes)[-1].stop < classes else None,
        )

    def hashed_fields(self, table: Dataset) -> dict[str, Any]:
        """Return the fields of a run's identity that this scenario decides."""
        return {
            "data_digest": table.digest,
            "shots": self.shots,
            "random_shots": self.shot_seed is not None,
            "base_classes": self.base_classes(len(table.class_names)),
            "imbalance": self.imbalance,
        }

    def class_order(self, names: Sequence[str]) -> list[int]:
        if self.order_file:
            return read_class_order(self.order_file, names)
        return list(self.listed_order) or class_order(len(names), self.order_seed)

    def base_classes(self, classes: int) -> int | None:
        """Return how many classes keep all their images. It is the same for a method that learns all at once."""
        if not self.shots:
            return None
        first, *later = self._usual_split(classes).tasks(classes)
        if not later:
            raise UsageError("shots apply to the tasks after the first, and this split has one task")
        return len(first)

    def thinned(self, dataset: Dataset) -> Dataset:
        if self.imbalance:
            dataset = scenarios.long_tailed(dataset, self.imbalance)
        if self.shots:
            later = self.class_order(dataset.class_names)[self.base_classes(len(dataset.class_names)) :]
            dataset = scenarios.few_shot(dataset, set(later), self.shots, self.shot_seed)
        return dataset

    def sequence(self, dataset: Dataset) -> TaskSequence:
        order = self.class_order(dataset.class_names)
        return scenarios.by_class(dataset, order, self.tasks(len(order)))

    def following(self, dataset: Dataset) -> "ClassScenario":
        """Official few-shot lists fix each task's classes, and say how many shots there are."""
        counts = [Counter(sample.label for sample in session) for session in dataset.sessions]
        order, sizes = tuple(rank for task in counts for rank in sorted(task)), [len(task) for task in counts]
        if len(sizes) < 2 or sorted(order) != list(range(len(dataset.class_names))):
            raise UsageError("the session lists must be two or more, and bring each class in exactly one of them")
        even = parse_split(f"B{sizes[0]}I{sizes[1]}")
        split = even if even.tasks(len(order)) == ranges_of(sizes) else Uneven(tuple(sizes))
        if self.order_file or (self.given_split or split).tasks(len(order)) != ranges_of(sizes):
            raise UsageError(f"the session lists fix the class order and the split, {split}; give no other")
        shots = self.shots or max(count for task in counts[1:] for count in task.values())
        return replace(self, given_split=split, listed_order=order, shots=shots)

    def _usual_split(self, classes: int) -> Split | Uneven:
        return self.given_split or Split.default(classes)


@dataclass(frozen=True)
class DomainScenario:
    """Each task brings a new domain of the same classes."""

    domains: tuple[str, ...]
    order_seed: int
    published_orders: tuple[tuple[str, ...], ...]
    form: DomainLabels
    first_tasks: int | None
    all_at_once: bool

    def tasks(self, classes: int) -> list[range]:
        """Return each task's labels, supposing that no domain lacks a class."""
        count = 1 if self.all_at_once else len(self.domains[: self.first_tasks])
        return ranges_of([classes] * count) if self.form == "pairs" else [range(classes)] * count

    def split(self, classes: int) -> str:
        return counted(len(self.domains), "domain")

    def summary(self, classes: int) -> ScenarioSummary:
        stops = self.first_tasks and self.first_tasks < len(self.domains)
        return ScenarioSummary(domain_labels=self.form, first_tasks=self.first_tasks if stops else None)

    def hashed_fields(self, table: Dataset) -> dict[str, Any]:
        """Return the fields of a run's identity that this scenario decides."""
        domain_of_image = [sample.domain for sample in (*table.train, *table.test)]
        return {
            "data_digest": digest_of([table.digest, domain_of_image]),
            "domains": self.order(table),
            "domain_labels": self.form,
        }

    def order(self, dataset: Dataset) -> list[str]:
        """The usual seed keeps the given order, seeds from 1 take the published ones, and any other seed shuffles."""
        known = sorted({sample.domain for sample in dataset.train} - {""})
        if not known:
            raise UsageError(f"{dataset.source.location} has no domains; they are folders, as in <domain>/<class>/")
        given = [choose("domain", name, known) for name in self.domains]
        if repeated := [name for name, count in Counter(given).items() if count > 1]:
            raise UsageError(f"the domain {repeated[0]} is given twice; each task is a domain of its own")
        published = [list(order) for order in self.published_orders if sorted(order) == sorted(given)]
        if 1 <= self.order_seed <= len(published):
            given = published[self.order_seed - 1]
        elif self.order_seed != PUBLISHED_ORDER_SEED:
            given = [given[place] for place in class_order(len(given), self.order_seed)]
        return given[: self.first_tasks]

    def thinned(self, dataset: Dataset) -> Dataset:
        return dataset

    def sequence(self, dataset: Dataset) -> TaskSequence:
        if self.all_at_once:
            return scenarios.domains_at_once(dataset, self.order(dataset))
        return scenarios.by_domain(dataset, self.order(dataset), self.form)


Scenario = ClassScenario | DomainScenario


def scenario_of(options: Options, spec: Spec, method: type[Method]) -> Scenario:
    """What the options leave open comes from the benchmark."""
    return (_domain_scenario if spec.domains else class_scenario)(options, spec, method)


def _order_file(name: str | None) -> Path | None:
    if not name:
        return None
    if not (path := Path(name).expanduser()).is_file():
        raise UsageError(f"the class order {name} is not a file; write the names or ranks into one")
    return path


def class_scenario(options: Options, spec: Spec, method: type[Method]) -> ClassScenario:
    split = options.split or spec.split
    imbalance = options.imbalance or spec.imbalance
    shots = options.shots or spec.shots
    if imbalance and imbalance > 1:
        raise UsageError(
            f"imbalance is the smallest class as a share of the largest; for {imbalance:g} to 1, give {1 / imbalance:g}"
        )
    if options.domain_labels:
        raise UsageError("--domain-labels applies to a run over domains; name them with --domains")
    if options.random_shots and not (shots or spec.sessions):
        raise UsageError("--random-shots draws the images of a few-shot run; say how many with --shots")
    return ClassScenario(
        given_split=parse_split(split) if split else None,
        order_seed=options.order_seed if spec.shuffle_classes and not spec.sessions else None,
        order_file=_order_file(options.class_order or spec.class_order),
        shots=shots,
        shot_seed=options.seed if options.random_shots else None,
        imbalance=imbalance,
        first_tasks=options.first_tasks,
        all_at_once=method.all_at_once,
    )


def _domain_scenario(options: Options, spec: Spec, method: type[Method]) -> DomainScenario:
    if spec.sessions:
        raise UsageError(f"{spec.name} has few-shot session lists, whose tasks bring classes and not domains")
    for name in ("split", "class_order", "shots", "random_shots", "imbalance"):
        if getattr(options, name):
            raise UsageError(
                f"--{name.replace('_', '-')} applies where tasks bring new classes, and here each task is a domain "
                f"with all the classes ({', '.join(spec.domains)}). Leave out one of the two"
            )
    # Not inherited, since a subclass may learn in a way of its own.
    forms = vars(method).get("domain_labels", Method.domain_labels)
    form = "shared" if method.all_at_once else options.domain_labels or forms[0]
    if form == "shared" and not (method.all_at_once or "shared" in forms):
        raise UsageError(
            f"{options.method} cannot learn a class again, which shared labels need. Use --domain-labels pairs, "
            "under which a class of a new domain is a new label"
        )
    return DomainScenario(
        spec.domains, options.order_seed, spec.domain_orders, form, options.first_tasks, method.all_at_once
    )
