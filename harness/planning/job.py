"""A plan together with its data and weights, which fixes the run's identity."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.dataset import Dataset
from benchmarks.library import counts_of
from harness.errors import Problems, UsageError
from harness.inputs.code import Sources, text_digest
from harness.planning.method_copies import Copies
from harness.planning.plan import Contents, Plan
from harness.planning.resources import Data, Resources, Weights
from harness.records import Description, Identity
from methods.weights.known import no_statistics, pixel_statistics, published_name

_HASH_LENGTH = 12


@dataclass(frozen=True)
class Job:
    plan: Plan
    data: Data
    weights: Weights
    method_text: Sources
    out: Path

    @cached_property
    def _whole(self) -> Dataset:
        """Before the scenario thins it out, which may depend on the class order."""
        fraction = self.plan.options.validation
        return self.data.dataset.for_validation(fraction) if fraction else self.data.dataset

    @cached_property
    def scored(self) -> Dataset:
        stream = self.plan.stream
        is_cut = stream.shots or stream.imbalance or stream.first_tasks
        return stream.cut(self._whole, self.identity.class_order) if is_cut else self._whole

    @property
    def class_count(self) -> int:
        return len(self._whole.class_names)

    @cached_property
    def tasks(self) -> list[range]:
        return self.plan.stream.tasks(self.class_count)

    @cached_property
    def identity(self) -> Identity:
        statistics = pixel_statistics(self.weights.files) if self.plan.options.normalise == "backbone" else None
        if statistics is None and self.plan.options.normalise == "backbone":
            raise no_statistics(self.weights.files)
        contents = Contents(self._whole.class_names, self._whole.digest, self.weights.digest, statistics)
        return self.plan.identity(contents, text_digest(self.method_text))

    @cached_property
    def hash(self) -> str:
        return self.identity.hash

    @cached_property
    def description(self) -> Description:
        name = published_name(self.weights.files)
        return self.plan.description(self.class_count, self.data.match, None if name == self.plan.backbone else name)

    def data_notes(self) -> list[str]:
        notes, spec = list(self.scored.notes), self.plan.bench.spec
        if spec.counts and not self.data.match and self.plan.options.max_per_class is None:
            notes.append(f"not the published split: it has {counts_of(self.data.dataset)}, against {spec.counts}")
        if untested := self._whole.untested_classes():
            notes.append(f"classes with no image to score: {', '.join(untested)}")
        return notes

    @cached_property
    def folder(self) -> Path:
        """A folder with this hash is this run, whatever the rest of its name."""
        description, short = self.description, self.hash[:_HASH_LENGTH]
        names = (self.identity.method, description.bench, description.split)
        words = [re.sub(r"[^\w.+-]+", "_", name)[:40].lstrip(".") for name in names]
        order = "ofile" if description.scenario.order_file else f"o{description.order_seed}"
        preferred = self.out / "-".join([*words, order, f"s{self.identity.seed}", short])
        return preferred if preferred.exists() else min(self.out.glob(f"*-{short}"), default=preferred)


def make_job(plan: Plan, resources: Resources, copies: Copies) -> Job:
    problems = Problems()
    with problems.noting():
        weights = resources.weights(plan.backbone)
    with problems.noting():
        data = resources.data(plan.bench, plan.options.max_per_class)
    problems.raise_if_any()
    if data.dataset.split_here and copies.out.resolve().is_relative_to(data.dataset.source.location):
        raise UsageError(
            f"{copies.out} is among the class folders, and would be taken for a class; choose another --out"
        )
    jobs = [Job(plan, data, weights, text, copies.out) for text in copies.equal_to(plan.entry).values()]
    job = next((job for job in jobs if job.folder.exists()), jobs[0])
    first_classes = set(job.identity.class_order[: len(job.tasks[0])])
    if not any(sample.label in first_classes for sample in job.scored.test):
        raise UsageError(
            "no class of the first task has an image to score, so it would have no accuracy. "
            "Add images, or choose another split or class order"
        )
    return job
