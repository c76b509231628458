"""A finished run together with newly arrived classes, as one job for the runner."""

import dataclasses
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from benchmarks import scenarios
from benchmarks.dataset import Dataset, Sample
from benchmarks.findings import Finding, Kind
from benchmarks.scenarios import TaskSequence
from benchmarks.splits import ranges_of
from benchmarks.store import Pixels
from harness.spec.benches import Bench
from harness.spec.description import Description
from harness.spec.identity import Identity
from harness.spec.job import Job
from harness.spec.resources import Resources
from harness.spec.scenario import ClassScenario
from harness.spec.wording import wording_of
from harness.terminal import first_few
from harness.use.restoring import FinishedRun

_PARTIAL = "old classes not scored"


class _Stores(dict[str, Pixels]):
    """For each image's digest, the store that has it."""

    def read(self, sample: Sample) -> np.ndarray:
        return self[sample.digest].read(sample)


@dataclasses.dataclass(frozen=True)
class Extension(Job):
    """`data` has the new classes' images alone. The earlier tasks have no training image, and are never begun."""

    parent: FinishedRun
    old_test: list[Dataset]
    old_benches: list[Bench]
    scenario: ClassScenario

    @cached_property
    def new_names(self) -> list[str]:
        """In the order in which they are learned."""
        names = self.data.dataset.class_names
        return [names[rank] for rank in self.scenario.class_order(names)]

    @cached_property
    def table(self) -> Dataset:
        new, identity = self.data.dataset, self.parent.record.identity
        if identity.shots:
            seed = identity.seed if identity.random_shots else None
            new = scenarios.few_shot(new, range(len(new.class_names)), identity.shots, seed)
        return scenarios.joined([new, *self.old_test], sorted(self.parent.class_names + self.new_names))

    @cached_property
    def _order(self) -> list[int]:
        return [self.table.class_names.index(name) for name in self.parent.class_names + self.new_names]

    @cached_property
    def sequence(self) -> TaskSequence:
        split, count = self.scenario.given_split, len(self.new_names)
        sizes = [len(task) for task in split.tasks(count)] if split else [count]
        ranges = ranges_of(self.parent.record.identity.task_sizes + sizes)
        return scenarios.by_class(self.table, self._order, ranges)

    def pixels(self, resources: Resources) -> Pixels:
        """A source has one cache file, so its parts share a store."""
        parts, stores = [self.data.dataset, *self.old_test], _Stores()
        for source, part in {part.source: part for part in parts}.items():
            samples = [sample for other in parts if other.source is source for sample in other.train + other.test]
            store = resources.pixels(dataclasses.replace(part, train=samples, test=[]))
            stores |= dict.fromkeys((sample.digest for sample in samples), store)
        return stores

    def training_side(self) -> set[str] | None:
        earlier = self.parent.training_side()
        return None if earlier is None else earlier | scenarios.training_side(self.data.dataset)

    @cached_property
    def identity(self) -> Identity:
        return replace(
            self.parent.record.identity,
            extends=self.parent.record.context.hash,
            data_digest=self.table.digest,
            task_sizes=self.sequence.sizes,
            class_order=self._order,
            wording=wording_of(self.plan, self.weights, self.new_names, self.parent.wording),
            device=self.plan.device.type,
            cuda_graphs=self.plan.options.cuda_graphs,
        )

    @cached_property
    def description(self) -> Description:
        earlier, bench = self.parent.record.description, self.plan.bench
        caveats = [earlier.caveat, _PARTIAL if self._unscored and not self._was_partial else None]
        return replace(
            earlier,
            caveat=", ".join(filter(None, caveats)) or None,
            bench=f"{earlier.bench}+{bench.spec.name}",
            bench_title=f"{earlier.bench_title} + {bench.title}",
            split=",".join(map(str, self.identity.task_sizes)),
            backbone=self.plan.backbone,
            published_split=None,
            published=None,
            scenario=replace(earlier.scenario, first_tasks=None),
        )

    @property
    def benches(self) -> list[Bench]:
        return [self.plan.bench, *self.old_benches]

    def data_notes(self) -> list[str]:
        return [*self.table.notes, f"{self.parent.record.context.run} was extended with {first_few(self.new_names)}"]

    def data_findings(self) -> list[Finding]:
        findings, context = list(self.table.findings), self.parent.record.context
        old_count = sum(len(part.test) for part in self.old_test)
        if self._unscored:
            text = (
                f"the test images of {first_few(self._unscored)} are absent, "
                "so the new tasks' accuracies leave out these "
                "old classes and do not show their forgetting. Give them in test/<class>/ folders, as --old-test"
            )
            findings.append(Finding(Kind.FEW_IMAGES, text))
        elif old_count != context.test_images:
            text = f"the old classes have {old_count:,} test images here, and had {context.test_images:,}"
            findings.append(Finding(Kind.OTHER_SPLIT, text))
        if untested := [name for name in scenarios.untested_classes(self.table) if name not in self._unscored]:
            findings.append(Finding(Kind.FEW_IMAGES, f"classes with no image to score: {', '.join(untested)}"))
        # The accuracies of the earlier tasks are the first run's, so its findings still bear on them.
        earlier = [Finding(each.kind, f"before the extension, {each.text}") for each in context.data_findings]
        return [*earlier, *findings]

    @property
    def _was_partial(self) -> bool:
        return _PARTIAL in (self.parent.record.description.caveat or "")

    @cached_property
    def _unscored(self) -> list[str]:
        """The old classes that have no test image, but for those that never had one."""
        accuracies = zip(self.parent.class_names, self.parent.record.measured.class_accuracy, strict=False)
        never = set() if self._was_partial else {name for name, accuracy in accuracies if accuracy is None}
        return sorted(set(self.parent.class_names).intersection(scenarios.untested_classes(self.table)) - never)
