"""A plan together with its data and weights, which fixes the run's identity."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import structs, to_builtins
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from benchmarks import scenarios
from benchmarks.dataset import Dataset
from benchmarks.files import digest_of
from benchmarks.library import counts_of
from benchmarks.scenarios import TaskSequence
from benchmarks.spec import spelling
from benchmarks.store import Pixels
from harness.errors import Problems, UsageError
from harness.records import PROTOCOL_VERSION, Description, Identity, Normalisation
from harness.spec.folders import Name, Runs
from harness.spec.method_copies import method_digest
from harness.spec.options import PAPERS_BACKBONES
from harness.spec.plan import Plan
from harness.spec.resources import Data, Resources, Weights
from harness.spec.standing import if_tuned_alike
from harness.spec.stream import ClassStream
from harness.spec.wording import wording_of
from methods.core.settings import deciding_values
from methods.weights.known import no_statistics, pixel_statistics, published_name


@dataclass(frozen=True)
class Job:
    plan: Plan
    data: Data
    weights: Weights
    runs: Runs

    @cached_property
    def table(self) -> Dataset:
        """The images that every order of tasks starts from."""
        dataset, options = self.data.dataset, self.plan.options
        if dataset.sessions and not (options.shots or options.random_shots):
            dataset = scenarios.as_listed(dataset)
            dataset = dataset.capped(options.max_per_class) if options.max_per_class else dataset
        if options.validation:
            return scenarios.for_validation(dataset, options.validation, self.plan.bench.spec.frames)
        return dataset

    @cached_property
    def _thinned(self) -> Dataset:
        return self.plan.stream.thinned(self.table)

    @cached_property
    def sequence(self) -> TaskSequence:
        return self.plan.stream.sequence(self._thinned)

    def pixels(self, resources: Resources) -> Pixels:
        return resources.pixels(self.data.dataset)

    def training_side(self) -> set[str] | None:
        """The images that an extension of this run must not be scored on, if they are known."""
        return scenarios.training_side(self.data.dataset)

    @cached_property
    def normalise(self) -> Normalisation | None:
        choice, files = self.plan.options.normalise, self.weights.files
        if choice == "none" or (choice == "auto" and published_name(files) in PAPERS_BACKBONES):
            return None
        statistics = (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD) if choice == "imagenet" else pixel_statistics(files)
        if statistics is None and choice == "backbone":
            raise no_statistics(files)
        return None if choice == "auto" and statistics == ((0, 0, 0), (1, 1, 1)) else statistics

    @cached_property
    def identity(self) -> Identity:
        plan, options = self.plan, self.plan.options
        rank = {name: rank for rank, name in enumerate(self.table.class_names)}
        return Identity(
            method=plan.entry.name,
            method_version=plan.entry.version,
            method_digest=method_digest(plan.entry.name, plan.entry.sources),
            protocol_version=PROTOCOL_VERSION,
            settings=deciding_values(plan.settings),
            scored_on="validation" if options.validation else "test",
            task_sizes=self.sequence.sizes,
            class_order=[rank[name] for name in self.sequence.class_names],
            seed=options.seed,
            weights_digest=self.weights.digest,
            image_size=options.image_side,
            precision=plan.precision,
            device=plan.device.type,
            compile=options.compile,
            cuda_graphs=options.cuda_graphs,
            edits=plan.edits,
            normalise=self.normalise,
            wording=wording_of(plan, self.weights, self.table.class_names),
            **self._scenario_fields(),
        )

    def _scenario_fields(self) -> dict[str, Any]:
        table, stream = self.table, self.plan.stream
        if isinstance(stream, ClassStream):
            return {
                "data_digest": table.digest,
                "shots": stream.shots,
                "random_shots": stream.shot_seed is not None,
                "base_classes": stream.base_classes(len(table.class_names)),
                "imbalance": stream.imbalance,
            }
        domains = [sample.domain for sample in (*table.train, *table.test)]
        return {
            "data_digest": digest_of([table.digest, domains]),
            "domains": stream.order(table),
            "domain_labels": stream.form,
        }

    @cached_property
    def description(self) -> Description:
        name = published_name(self.weights.files)
        known_as = None if name == self.plan.backbone else name
        description = self.plan.description(len(self.table.class_names), self.data.match, known_as)
        unnormalised, found = not self.normalise and name not in PAPERS_BACKBONES, self.plan.layers.deciding
        description = structs.replace(description, view=self.weights.files.view, unnormalised=unnormalised)
        return if_tuned_alike(description, found.recipe.tuned_under, self.conditions) if found else description

    @property
    def conditions(self) -> dict[str, str]:
        """What a tuning trial shares with the test runs that its settings are for, as short digests."""
        run, stream = self.identity, replace(self.plan.stream, first_tasks=None)
        classes, domains = len(self.table.class_names), sorted(map(spelling, self.plan.bench.spec.domains))
        parts = {
            "code": [run.method_digest, run.method_version, run.protocol_version, run.edits],
            "weights or pixels": [run.weights_digest, run.image_size, run.normalise],
            "tasks": [stream.split(classes), domains, run.domain_labels, run.shots, run.imbalance],
            "settings": run.settings,
            "names or templates": run.wording,
        }
        return {name: digest_of(to_builtins(part))[:12] for name, part in parts.items()}

    def data_notes(self) -> list[str]:
        notes, spec = list(dict.fromkeys(self._thinned.notes)), self.plan.bench.spec
        notes += [finding.text for finding in self._thinned.findings]
        if spec.counts and not self.data.match and self.plan.options.max_per_class is None:
            notes.append(f"not the published split: it has {counts_of(self.data.dataset)}, against {spec.counts}")
        if untested := scenarios.untested_classes(self.table):
            notes.append(f"classes with no image to score: {', '.join(untested)}")
        return notes

    @cached_property
    def name(self) -> Name:
        described = self.description
        order = "ofile" if described.scenario.order_file else f"o{described.order_seed}"
        words = (described.bench, described.split, order, f"s{self.identity.seed}")
        return self.runs.name_of(self.identity, self.plan.entry.sources, self.weights.former_digests, words)

    @property
    def hash(self) -> str:
        return self.name.hash

    @property
    def folder(self) -> Path:
        return self.name.folder


def make_job(plan: Plan, resources: Resources, runs: Runs) -> Job:
    problems = Problems()
    with problems.noting():
        weights = resources.weights(plan.backbone)
    with problems.noting():
        data = resources.data(plan.bench, plan.options.max_per_class)
    problems.raise_if_any()
    if data.dataset.split_here and runs.out.resolve().is_relative_to(data.dataset.source.location):
        raise UsageError(f"{runs.out} is among the class folders, and would be taken for a class; choose another --out")
    if data.dataset.sessions and isinstance(plan.stream, ClassStream):
        plan = replace(plan, stream=plan.stream.following(data.dataset))
    job = Job(plan, data, weights, runs)
    if not (job.sequence.fixed_test or job.sequence.tasks[0].test):
        raise UsageError(
            "no class of the first task has an image to score, so it would have no accuracy. "
            "Add images, or choose another split or order"
        )
    return job
