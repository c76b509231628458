"""The YAML file beside a method, and the order in which its values and the user's are laid over each other."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from benchmarks.spec import spelling
from harness.errors import UsageError
from harness.inputs.benches import Bench, shipped_spec
from harness.inputs.names import choose
from harness.inputs.options import Options
from harness.inputs.yamlfile import SUFFIXES, read_yaml


class Recipe(msgspec.Struct, frozen=True):
    source: str
    nearest: str | None = None
    """Why this is only the nearest to the recipe behind the published figure."""
    settings: dict[str, Any] = {}


class RecipeFile(msgspec.Struct, frozen=True):
    recipes: dict[str, Recipe] = {}
    profiles: dict[str, Recipe] = {}
    presets: dict[str, dict[str, Any]] = {}
    check: dict[str, Any] = {}


class Layers(NamedTuple):
    """Later ones win. `--epochs` lies between the preset and `given`."""

    recipe_name: str | None
    recipe: Recipe | None
    profile: Recipe | None
    preset: dict[str, Any]
    given: dict[str, Any]


def recipes_beside(method_path: Path) -> RecipeFile:
    paths = [path for suffix in SUFFIXES if (path := method_path.with_suffix(suffix)).is_file()]
    return read_yaml(paths[0], RecipeFile) if paths else RecipeFile()


def layers_for(options: Options, bench: Bench, file: RecipeFile) -> Layers:
    recipes = {_canonical(name): recipe for name, recipe in file.recipes.items()}
    if len(recipes) < len(file.recipes):
        raise UsageError(f"{options.method} has two recipes for one benchmark: {', '.join(file.recipes)}")
    if options.recipe:
        name = choose(f"recipe of {options.method}", _canonical(options.recipe), recipes)
    else:
        # A folder that happens to be called cub is not the benchmark.
        own = [name for name in recipes if spelling(name) in bench.spec.spellings]
        name = own[0] if own and not (bench.kind == "images" and shipped_spec(own[0])) else ""
    preset = options.preset and choose(f"preset of {options.method}", options.preset, file.presets)
    given = {key: value for key, value in options.set.items() if spelling(key) != "preset"}
    return Layers(
        name or None, recipes.get(name), file.profiles.get(options.profile), file.presets.get(preset or "", {}), given
    )


def _canonical(name: str) -> str:
    spec = shipped_spec(name)
    return spec.name if spec else name
