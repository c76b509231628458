"""A plan together with its data and weights, which fixes the run's identity."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from benchmarks.dataset import Dataset
from benchmarks.files import digest_of
from benchmarks.library import counts_of
from harness.errors import Problems, UsageError
from harness.planning.plan import Plan
from harness.planning.resources import Data, Resources, Weights
from harness.records import PROTOCOL_VERSION, Description, Identity, sources_digest

_HASH_LENGTH = 12


@dataclass(frozen=True)
class Job:
    plan: Plan
    data: Data
    weights: Weights

    @cached_property
    def scored(self) -> Dataset:
        fraction = self.plan.options.validation
        return self.data.dataset.for_validation(fraction) if fraction else self.data.dataset

    @property
    def class_count(self) -> int:
        return len(self.scored.class_names)

    @cached_property
    def tasks(self) -> list[range]:
        return self.plan.split(self.class_count).tasks(self.class_count)

    @cached_property
    def identity(self) -> Identity:
        plan, options = self.plan, self.plan.options
        return Identity(
            method=plan.entry.name,
            method_version=plan.entry.version,
            method_digest=sources_digest(plan.entry.sources),
            protocol_version=PROTOCOL_VERSION,
            settings=msgspec.json.decode(msgspec.json.encode(plan.settings)),
            data_digest=self.scored.digest,
            scored_on="validation" if options.validation else "test",
            task_sizes=[len(classes) for classes in self.tasks],
            class_order=plan.class_order(self.class_count),
            seed=options.seed,
            weights_digest=self.weights.digest,
            image_size=options.image_side,
            precision=plan.precision,
            device=plan.device.type,
            compile=options.compile,
            cuda_graphs=options.cuda_graphs,
        )

    @cached_property
    def hash(self) -> str:
        return digest_of(msgspec.to_builtins(self.identity))

    @cached_property
    def description(self) -> Description:
        plan, split = self.plan, self.plan.split(self.class_count)
        return Description(
            method_title=plan.entry.title,
            caveat=plan.entry.method.caveat(plan.settings),
            bench=plan.bench.spec.name,
            bench_title=plan.bench.title,
            split=str(split),
            order_seed=plan.options.order_seed,
            backbone=plan.backbone,
            recipe=plan.layers.recipe_name,
            untuned=plan.untuned,
            recipe_notes=plan.recipe_notes(),
            published_split=self.data.match if plan.bench.kind == "shipped" else None,
            published=plan.published(split) if self.data.match else None,
        )

    def data_notes(self) -> list[str]:
        notes, spec = list(self.scored.notes), self.plan.bench.spec
        if spec.counts and not self.data.match and self.plan.options.max_per_class is None:
            notes.append(f"not the published split: it has {counts_of(self.data.dataset)}, against {spec.counts}")
        if untested := self.scored.untested_classes():
            notes.append(f"classes with no image to score: {', '.join(untested)}")
        return notes

    def folder(self, out: str) -> Path:
        """A folder with this hash is this run, whatever the rest of its name."""
        dataset = self.data.dataset
        if dataset.split_here and Path(out).expanduser().resolve().is_relative_to(dataset.source.location):
            raise UsageError(f"{out} is among the class folders, and would be taken for a class; choose another --out")
        description, short = self.description, self.hash[:_HASH_LENGTH]
        words = [re.sub(r"[^\w.+-]+", "_", name)[:40].lstrip(".") for name in (self.identity.method, description.bench)]
        words += [description.split, f"o{description.order_seed}", f"s{self.identity.seed}", short]
        preferred = Path(out).expanduser() / "-".join(words)
        return preferred if preferred.exists() else min(preferred.parent.glob(f"*-{short}"), default=preferred)


def make_job(plan: Plan, resources: Resources) -> Job:
    problems = Problems()
    with problems.noting():
        weights = resources.weights(plan.backbone)
    with problems.noting():
        data = resources.data(plan.bench, plan.options.max_per_class)
    problems.raise_if_any()
    job = Job(plan, data, weights)
    first_classes = set(job.identity.class_order[: len(job.tasks[0])])
    if not any(sample.label in first_classes for sample in job.scored.test):
        raise UsageError(
            "no class of the first task has an image to score, so it would have no accuracy. "
            "Add images, or choose another --split or --order-seed"
        )
    return job
