"""A plan together with its data and weights, which fixes the run's identity."""

import uuid
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec import structs
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from benchmarks import scenarios
from benchmarks.dataset import Dataset
from benchmarks.files import digest_of
from benchmarks.findings import Finding, Kind
from benchmarks.scenarios import TaskSequence
from benchmarks.store import Pixels
from harness import migrate
from harness.errors import Problems, UsageError
from harness.scored_images import ScoredImages
from harness.spec.benches import Bench
from harness.spec.description import Description, Origin
from harness.spec.folders import Runs, StoredName
from harness.spec.identity import AFTER_TUNING, PROTOCOL_VERSION, Identity, Normalisation, compared_values
from harness.spec.method_copies import UNKNOWN_CODE, method_digest
from harness.spec.options import PAPERS_BACKBONES
from harness.spec.origin import tuned_elsewhere
from harness.spec.plan import Plan
from harness.spec.resources import Data, Resources, Weights
from harness.spec.scenario import ClassScenario
from harness.spec.wording import repeated_names, wording_of
from harness.terminal import first_few
from methods.core.registry import Entry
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
        """Return the images that every order of tasks starts from."""
        dataset, options = self.data.dataset, self.plan.options
        if dataset.sessions and not (options.shots or options.random_shots):
            dataset = scenarios.as_listed(dataset)
            dataset = dataset.capped(options.max_per_class) if options.max_per_class else dataset
        if options.validation:
            return scenarios.for_validation(dataset, options.validation, self.plan.bench.spec.frames)
        return dataset

    @cached_property
    def _thinned(self) -> Dataset:
        return self.plan.scenario.thinned(self.table)

    @cached_property
    def sequence(self) -> TaskSequence:
        return self.plan.scenario.sequence(self._thinned)

    def pixels(self, resources: Resources) -> Pixels:
        return resources.pixels(self.data.dataset)

    def training_side(self) -> set[str] | None:
        """Return the images that an extension of this run must not be scored on, if they are known."""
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
            method_digest=digest_of_method(plan.entry),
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
            chosen_view=None if options.view == self.weights.files.view else options.view,
            wording=wording_of(plan, self.weights, self.table.class_names),
            options=options.hashed_as_given,
            **plan.scenario.hashed_fields(self.table),
        )

    @cached_property
    def description(self) -> Description:
        name = published_name(self.weights.files)
        known_as = None if name == self.plan.backbone else name
        description = self.plan.description(len(self.table.class_names), self.data.match, known_as)
        return structs.replace(
            description,
            view=self.plan.options.view or self.weights.files.view,
            unnormalised=not self.normalise and name not in PAPERS_BACKBONES,
            origin=self._checked(description.origin),
        )

    def _checked(self, origin: Origin) -> Origin:
        """Return the origin of the settings, which count as tuned only under the conditions of their trials."""
        found = self.plan.layers.deciding
        if not (found and origin.tuning and found.recipe.tuned_under):
            return origin
        differing = migrate.former_tuning_differences(found.recipe.tuned_under, self)
        if differing is None:
            then, now = found.recipe.tuned_under, self.tuning_conditions
            differing = [name for name in then | now if then.get(name) != now.get(name)]
        return tuned_elsewhere(origin, differing) if differing else origin

    @property
    def tuning_conditions(self) -> dict[str, str]:
        """Return short digests of all that a trial shares with the test runs that its settings are for."""
        plan, data = self.plan, self.data.whole
        options, scenario = structs.replace(plan.options, validation=None), replace(plan.scenario, first_tasks=None)
        test_run = replace(self, plan=replace(plan, options=options, scenario=scenario)).identity
        # Tuning never sees a test image, and may be done on a part of the others to save time.
        training_images = digest_of([data.class_names, [(s.label, s.digest, s.domain) for s in data.train]])
        values = compared_values(structs.replace(test_run, data_digest=training_images), AFTER_TUNING)
        return {name: digest_of(value)[:8] for name, value in values.items()}

    def data_notes(self) -> list[str]:
        return list(dict.fromkeys(self._thinned.notes))

    def data_findings(self) -> list[Finding]:
        findings = list(self._thinned.findings)
        if untested := scenarios.untested_classes(self.table):
            findings.append(Finding(Kind.FEW_IMAGES, f"classes with no image to score: {', '.join(untested)}"))
        if self.identity.wording and (repeated := repeated_names(self.identity.wording.names)):
            findings.append(
                Finding(Kind.CLASS_NAMES, f"several classes are read under one name: {first_few(repeated)}")
            )
        return findings

    @property
    def benches(self) -> list[Bench]:
        """Return the data that the test images are in."""
        return [self.plan.bench]

    def scored_images(self) -> ScoredImages:
        test = self.sequence.test
        return ScoredImages(
            benches=[_from_anywhere(bench) for bench in self.benches],
            read_by_domains=list(self.plan.options.domain_names),
            paths=[sample.name for sample in test],
            digests=[sample.digest for sample in test],
            domains=[sample.domain for sample in test],
        )

    @cached_property
    def name(self) -> StoredName:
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


def digest_of_method(entry: Entry) -> str | None:
    """Return a digest of a user's code. That of a bare class is unknown, so each of its runs gets a new name."""
    return f"{UNKNOWN_CODE}{uuid.uuid4().hex}" if entry.is_bare_class else method_digest(entry.name, entry.sources)


def _from_anywhere(bench: Bench) -> str:
    return bench.reference if bench.kind == "shipped" else str(Path(bench.reference).expanduser().resolve())


def make_job(plan: Plan, resources: Resources, runs: Runs) -> Job:
    problems = Problems()
    with problems.noting():
        weights = resources.weights(plan.backbone)
    with problems.noting():
        data = resources.data(plan.bench, plan.options.max_per_class)
    problems.raise_if_any()
    if data.dataset.split_here and runs.out.resolve().is_relative_to(data.dataset.source.location):
        raise UsageError(f"{runs.out} is among the class folders, and would be taken for a class; choose another --out")
    if data.dataset.sessions and isinstance(plan.scenario, ClassScenario):
        plan = replace(plan, scenario=plan.scenario.following(data.dataset))
    job = Job(plan, data, weights, runs)
    if not (job.sequence.fixed_test or job.sequence.tasks[0].test):
        raise UsageError(
            "no class of the first task has an image to score, so it would have no accuracy. "
            "Add images, or choose another split or order"
        )
    return job
