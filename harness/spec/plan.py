"""All that can be settled about a run without its data or weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

from benchmarks.files import as_text
from benchmarks.library import Match
from harness.errors import Problems, UsageError
from harness.spec.benches import Bench, find_bench
from harness.spec.description import Description, Origin, Published, ScenarioSummary, Standing
from harness.spec.devices import choose_precision
from harness.spec.options import PROFILES, PUBLISHED_ORDER_SEED, Options
from harness.spec.origin import origin_of
from harness.spec.published import comparable_figure
from harness.spec.recipes import Layers, RecipeFile, layers_for, read_recipes
from harness.spec.scenario import Scenario, scenario_of
from harness.spec.settings import build_settings, edits_of, find_method, recipes_of, resolve_settings
from methods import Settings
from methods.core.registry import Entry, load_class
from methods.weights.loading import empty_vit
from methods.weights.sources import canonical_name, timm_config
from methods.weights.text_loading import require_text_tower


@dataclass(frozen=True)
class Plan:
    options: Options
    entry: Entry
    edits: dict[str, str]
    layers: Layers
    settings: Settings
    bench: Bench
    scenario: Scenario
    backbone: str
    device: torch.device
    precision: str

    @property
    def origin(self) -> Origin:
        return origin_of(self.entry, self.bench, self.options, self.layers)

    def description(self, classes: int, match: Match | None, known_as: str | None = None) -> Description:
        """Describe the run. `known_as` names the published weights that the backbone's files were found to equal."""
        return Description(
            method_title=self.entry.title,
            caveat=self.entry.method.caveat(self.settings),
            bench=self.bench.spec.name,
            bench_title=self.bench.title,
            split=self.scenario.split(classes),
            order_seed=self.options.order_seed,
            backbone=self.backbone,
            published_split=match if self.bench.kind == "shipped" else None,
            published=self.published(classes, known_as) if match else None,
            origin=self.origin,
            scenario=self.scenario.summary(classes),
            family=self.entry.method.family,
            bound=self.entry.method.bound,
            all_at_once=self.scenario.all_at_once,
            known_as=known_as,
        )

    def published(self, classes: int, known_as: str | None = None) -> Published | None:
        """Return the figure that this run may be set against, provided that the data is the published split."""
        if not (self._has_published_recipe() and self._has_published_protocol(classes, known_as)):
            return None
        figure = comparable_figure(self.entry.name, self.bench.spec.name, self.scenario.split(classes))
        if figure is None or figure.average is None:
            return None
        return Published(figure.average, figure.last, figure.source, figure.caveats)

    def _has_published_recipe(self) -> bool:
        found = self.layers.methods
        return (
            found is not None
            and found.is_for_this_bench
            and self.origin.standing in (Standing.PUBLISHED, Standing.NEAREST, Standing.NO_SETTINGS)
            and self.settings == build_settings(self.entry, found.recipe.settings)
            and not (self.entry.is_users or self.edits)
        )

    def _has_published_protocol(self, classes: int, known_as: str | None) -> bool:
        options, paper = self.options, PROFILES["paper"]
        return (
            self.bench.kind == "shipped"
            and (known_as or self.backbone, options.image_side) == (paper.backbone, paper.image_size)
            and self.scenario.order_seed in (PUBLISHED_ORDER_SEED, None)
            and self.scenario.summary(classes) == ScenarioSummary()
            and (options.validation, options.max_per_class) == (None, None)
            and options.normalise in ("auto", "none")
            and options.view in (None, "papers")
            and not options.hashed_as_given
        )


class Planner:
    """Remembers what it looked up, since a grid asks for the same things many times."""

    def __init__(
        self, device: torch.device, find_bench: Callable[[str], Bench] = find_bench, method_class: object = None
    ) -> None:
        """With `method_class`, that class is the method of every plan."""
        self.device, self._method_class = device, method_class
        self.bench, self.backbone = cache(find_bench), cache(_check_backbone)
        self._method, self._users_recipes = cache(self._method_with_recipes), cache(_users_recipes)

    def _method_with_recipes(self, reference: str) -> tuple[Entry, dict[str, str], RecipeFile]:
        entry = find_method(reference) if self._method_class is None else load_class(self._method_class)
        return entry, edits_of(entry), recipes_of(entry)

    def plan(self, options: Options) -> Plan:
        """Return the plan, or raise one error with all that is wrong."""
        problems, entry, bench = Problems(), None, None
        with problems.noting():
            entry, edits, recipes = self._method(options.method)
        with problems.noting():
            bench = self.bench(options.bench).over(options.domain_names)
        if entry and bench:
            with problems.noting():
                layers = layers_for(options, bench, entry.name, recipes, self._users_recipes(options.recipe_file))
                settings = resolve_settings(entry, options, layers)
            with problems.noting():
                scenario = scenario_of(options, bench.spec, entry.method)
        with problems.noting():
            backbone = self.backbone(options.backbone_name, options.image_side)
            if entry and entry.method.reads_text:
                require_text_tower(backbone, timm_config(backbone))
        with problems.noting():
            _check_speed_switches(options, self.device)
        problems.raise_if_any()
        assert entry and bench
        precision = choose_precision(options.precision, self.device)
        return Plan(options, entry, edits, layers, settings, bench, scenario, backbone, self.device, precision)


def _check_speed_switches(options: Options, device: torch.device) -> None:
    if options.cuda_graphs and device.type != "cuda":
        raise UsageError("--cuda-graphs needs a CUDA GPU; leave it out")
    if options.cuda_graphs and options.save_memory:
        raise UsageError("--cuda-graphs and --save-memory do not work together; leave one out")


def _users_recipes(file: str | None) -> RecipeFile:
    return read_recipes(Path(file).expanduser()) if file else RecipeFile()


def _check_backbone(name: str, image_size: int) -> str:
    name = canonical_name(name)
    if as_text(name) != name:
        raise UsageError(f"the path {as_text(name)} is not UTF-8, so a record cannot hold it; rename it")
    if config := timm_config(name):
        empty_vit(config, image_size)
    return name
