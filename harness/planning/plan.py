"""All that can be settled about a run without its data or weights."""

from dataclasses import dataclass
from functools import cache

import torch

from benchmarks.spec import spelling
from benchmarks.splits import Split, class_order
from harness.errors import Problems, UsageError
from harness.inputs.benches import Bench, find_bench
from harness.inputs.options import PROFILES, PUBLISHED_ORDER_SEED, Options
from harness.inputs.recipes import Layers, layers_for, recipes_beside
from harness.planning.devices import choose_precision
from harness.planning.settings import build_settings, find_method, resolve_settings
from harness.published import published_figure
from harness.records import Published
from methods import Settings
from methods.core.registry import Entry
from methods.vit.loading import empty_vit
from methods.vit.sources import canonical_name, timm_config


@dataclass(frozen=True)
class Plan:
    options: Options
    entry: Entry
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
        return name is not None and spelling(name) in self.bench.spec.spellings and not borrowed

    @property
    def untuned(self) -> bool:
        return not self.has_own_recipe and bool(self.settings.__struct_fields__)

    def recipe_notes(self) -> list[str]:
        layers, notes = self.layers, []
        if self.untuned:
            notes.append(f"the {layers.recipe_name} recipe" if layers.recipe else "default settings")
        elif layers.recipe and layers.recipe.nearest:
            notes.append(f"nearest recipe: {layers.recipe.nearest}")
        if layers.profile:
            notes.append(f"{self.options.profile} profile: {layers.profile.source}")
        return notes

    def published(self, split: Split) -> Published | None:
        """The figure that this run may be set against, provided that the data is the published split."""
        options, spec, recipe, paper = self.options, self.bench.spec, self.layers.recipe, PROFILES["paper"]
        comparable = (
            recipe is not None
            and self.has_own_recipe
            and self.bench.kind == "shipped"
            and not self.entry.sources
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

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.bench, self.backbone = cache(find_bench), cache(_check_backbone)
        self._method, self._recipes = cache(find_method), cache(recipes_beside)

    def plan(self, options: Options) -> Plan:
        problems, entry, bench = Problems(), None, None
        with problems.noting():
            entry = self._method(options.method)
        with problems.noting():
            bench = self.bench(options.bench)
        with problems.noting():
            if entry and bench:
                layers = layers_for(options, bench, self._recipes(entry.path))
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
        return Plan(options, entry, layers, settings, bench, backbone, self.device, precision)


def _check_backbone(name: str, image_size: int) -> str:
    name = canonical_name(name)
    if config := timm_config(name):
        empty_vit(config, image_size)
    return name
