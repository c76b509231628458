"""All that can be settled about a run without its data or weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import torch
from msgspec.structs import replace

from benchmarks.files import as_text
from benchmarks.library import Match
from benchmarks.spec import spelling
from benchmarks.splits import Split, class_order
from harness.errors import Problems, UsageError
from harness.inputs.benches import Bench, find_bench
from harness.inputs.options import PROFILES, PUBLISHED_ORDER_SEED, Options
from harness.inputs.recipes import Layers, RecipeFile, layers_for
from harness.planning.devices import choose_precision
from harness.planning.settings import build_settings, edits_of, find_method, recipes_of, resolve_settings
from harness.published import published_figure
from harness.records import PROTOCOL_VERSION, Description, Identity, Origin, Published
from methods import Settings
from methods.core.registry import Entry
from methods.core.settings import deciding_values
from methods.vit.loading import empty_vit
from methods.vit.sources import canonical_name, timm_config


@dataclass(frozen=True)
class Plan:
    options: Options
    entry: Entry
    edits: dict[str, str]
    layers: Layers
    settings: Settings
    bench: Bench
    backbone: str
    device: torch.device
    precision: str

    def split(self, classes: int) -> Split:
        text = self.options.split or self.bench.spec.split
        return Split.parse(text) if text else Split.default(classes)

    def class_order(self, classes: int) -> list[int]:
        return class_order(classes, self.options.order_seed if self.bench.spec.shuffle_classes else None)

    @property
    def has_own_recipe(self) -> bool:
        name = self.layers.recipe_name
        borrowed = self.bench.kind == "images" and self.options.recipe
        inherited = self.layers.recipe and self.layers.recipe.inherited_from
        return name is not None and spelling(name) in self.bench.spec.spellings and not (borrowed or inherited)

    @property
    def untuned(self) -> bool:
        return not self.has_own_recipe and bool(self.settings.__struct_fields__)

    def identity(self, classes: int, data_digest: str, weights_digest: str, method_digest: str | None) -> Identity:
        options = self.options
        return Identity(
            method=self.entry.name,
            method_version=self.entry.version,
            method_digest=method_digest,
            protocol_version=PROTOCOL_VERSION,
            settings=deciding_values(self.settings),
            data_digest=data_digest,
            scored_on="validation" if options.validation else "test",
            task_sizes=[len(task) for task in self.split(classes).tasks(classes)],
            class_order=self.class_order(classes),
            seed=options.seed,
            weights_digest=weights_digest,
            image_size=options.image_side,
            precision=self.precision,
            device=self.device.type,
            compile=options.compile,
            cuda_graphs=options.cuda_graphs,
            edits=self.edits,
        )

    def description(self, classes: int, match: Match | None) -> Description:
        split, origin = self.split(classes), self.origin()
        notes = [origin.base] if self.untuned else [f"nearest recipe: {origin.nearest}"] if origin.nearest else []
        return Description(
            method_title=self.entry.title,
            caveat=self.entry.method.caveat(self.settings),
            bench=self.bench.spec.name,
            bench_title=self.bench.title,
            split=str(split),
            order_seed=self.options.order_seed,
            backbone=self.backbone,
            recipe=self.layers.recipe_name,
            untuned=self.untuned,
            recipe_notes=[*notes, origin.profile] if origin.profile else notes,
            published_split=match if self.bench.kind == "shipped" else None,
            published=self.published(split) if match else None,
            origin=origin,
        )

    def origin(self) -> Origin:
        layers, recipe = self.layers, self.layers.recipe
        base = f"the {layers.recipe_name} recipe" if recipe else "default settings"
        unchanged = resolve_settings(
            self.entry, replace(self.options, epochs=None), layers._replace(preset={}, given={})
        )
        before, after = deciding_values(unchanged), deciding_values(self.settings)
        return Origin(
            base=f"{base} of {recipe.inherited_from}" if recipe and recipe.inherited_from else base,
            nearest=recipe.nearest if recipe and not self.untuned else None,
            profile=f"{self.options.profile} profile: {layers.profile.source}" if layers.profile else None,
            changed={name: value for name, value in after.items() if name not in before or before[name] != value},
        )

    def published(self, split: Split) -> Published | None:
        """The figure that this run may be set against, provided that the data is the published split."""
        options, spec, recipe, paper = self.options, self.bench.spec, self.layers.recipe, PROFILES["paper"]
        comparable = (
            recipe is not None
            and self.has_own_recipe
            and self.bench.kind == "shipped"
            and not (self.entry.files or self.edits)
            and (self.backbone, options.image_side) == (paper.backbone, paper.image_size)
            and (options.order_seed == PUBLISHED_ORDER_SEED or not spec.shuffle_classes)
            and options.validation is None
            and options.max_per_class is None
            and self.settings == build_settings(self.entry, recipe.settings)
        )
        found = comparable and published_figure(self.entry.title, spec.name, str(split), spec.split)
        return Published(found[0].average, found[0].last, found[1]) if found else None


class Planner:
    """Remembers what it looked up, since a grid asks for the same things many times."""

    def __init__(self, device: torch.device, find_bench: Callable[[str], Bench] = find_bench) -> None:
        self.device = device
        self.bench, self.backbone = cache(find_bench), cache(_check_backbone)
        self._method = cache(_method_with_recipes)

    def plan(self, options: Options) -> Plan:
        problems, entry, bench = Problems(), None, None
        with problems.noting():
            entry, edits, recipes = self._method(options.method)
        with problems.noting():
            bench = self.bench(options.bench)
        with problems.noting():
            if entry and bench:
                layers = layers_for(options, bench, recipes)
                settings = resolve_settings(entry, options, layers)
        with problems.noting():
            if split := options.split or (bench and bench.spec.split):
                Split.parse(split)
        with problems.noting():
            backbone = self.backbone(options.backbone_name, options.image_side)
        with problems.noting():
            if options.cuda_graphs and self.device.type != "cuda":
                raise UsageError("--cuda-graphs needs a CUDA GPU; leave it out")
        problems.raise_if_any()
        assert entry and bench
        precision = choose_precision(options.precision, self.device)
        return Plan(options, entry, edits, layers, settings, bench, backbone, self.device, precision)


def _method_with_recipes(reference: str) -> tuple[Entry, dict[str, str], RecipeFile]:
    entry = find_method(reference)
    return entry, edits_of(entry), recipes_of(entry)


def _check_backbone(name: str, image_size: int) -> str:
    name = canonical_name(name)
    if as_text(name) != name:
        raise UsageError(f"the path {as_text(name)} is not UTF-8, so a record cannot hold it; rename it")
    if config := timm_config(name):
        empty_vit(config, image_size)
    return name
