"""A finished run together with newly arrived classes, as one job for the runner."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from benchmarks.dataset import Dataset, Sample
from harness.finished.restoring import FinishedRun, ranges_of
from harness.planning.job import Job
from harness.records import Description, Identity
from harness.terminal import some

_PARTIAL = "old classes not scored"


@dataclass(frozen=True)
class Extension(Job):
    """`data` has the new classes' images alone. The earlier tasks have no training image, and are never begun."""

    parent: FinishedRun
    old_test: list[Dataset]

    @cached_property
    def new_names(self) -> list[str]:
        """In the order in which they are learned."""
        dataset = self.data.dataset
        names = sorted({dataset.class_names[sample.label] for sample in dataset.train})
        return [names[rank] for rank in self.plan.stream.class_order(names)]

    @cached_property
    def scored(self) -> Dataset:
        names, parts = sorted(self.parent.class_names + self.new_names), [self.data.dataset, *self.old_test]
        rank = {name: label for label, name in enumerate(names)}

        def relabelled(part: Dataset, samples: list[Sample]) -> list[Sample]:
            return [sample._replace(label=rank[part.class_names[sample.label]]) for sample in samples]

        return dataclasses.replace(
            parts[0],
            class_names=names,
            train=sorted(relabelled(parts[0], parts[0].train)),
            test=sorted(sample for part in parts for sample in relabelled(part, part.test)),
            notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        )

    @cached_property
    def tasks(self) -> list[range]:
        split, count = self.plan.stream.given_split, len(self.new_names)
        sizes = [len(task) for task in split.tasks(count)] if split else [count]
        return ranges_of(self.parent.record.identity.task_sizes + sizes)

    @cached_property
    def identity(self) -> Identity:
        rank = {name: label for label, name in enumerate(self.scored.class_names)}
        return replace(
            self.parent.record.identity,
            extends=self.parent.record.context.hash,
            data_digest=self.scored.digest,
            task_sizes=[len(task) for task in self.tasks],
            class_order=[rank[name] for name in self.parent.class_names + self.new_names],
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

    def data_notes(self) -> list[str]:
        context, old_count = self.parent.record.context, sum(len(part.test) for part in self.old_test)
        notes = [*self.scored.notes, f"{context.run} was extended with {some(self.new_names)}"]
        if self._unscored:
            notes.append(
                f"the test images of {some(self._unscored)} are absent, so the new tasks' accuracies leave out these "
                "old classes and do not show their forgetting. Give them in test/<class>/ folders, as --old-test"
            )
        elif old_count != context.test_images:
            notes.append(f"the old classes have {old_count:,} test images here, and had {context.test_images:,}")
        if untested := [name for name in self.scored.untested_classes() if name not in self._unscored]:
            notes.append(f"classes with no image to score: {', '.join(untested)}")
        return notes

    @property
    def _was_partial(self) -> bool:
        return _PARTIAL in (self.parent.record.description.caveat or "")

    @cached_property
    def _unscored(self) -> list[str]:
        """The old classes that have no test image, but for those that never had one."""
        accuracies = zip(self.parent.class_names, self.parent.record.measured.class_accuracy, strict=False)
        never = set() if self._was_partial else {name for name, accuracy in accuracies if accuracy is None}
        return sorted(set(self.parent.class_names).intersection(self.scored.untested_classes()) - never)
