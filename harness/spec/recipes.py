"""Recipe files, and the order in which their values and the user's are laid over each other."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from benchmarks.files import as_text
from benchmarks.spec import spelling
from benchmarks.splits import parse_split
from harness.errors import UsageError
from harness.spec.benches import Bench, shipped_spec
from harness.spec.matching import choose
from harness.spec.options import PAPERS_BENCHMARKS, PROFILES, Options
from harness.spec.search import Space, Tuning
from harness.spec.yamlfile import SUFFIXES, read_yaml

Values = dict[str, Any]
"""Settings by name, as they were typed."""
NO_RECIPE = "defaults"


class Recipe(msgspec.Struct, frozen=True, omit_defaults=True):
    source: str = ""
    nearest: str | None = None
    """Why this is only the nearest to the recipe behind the published figure."""
    suggested: bool = False
    """Nobody has tuned or published these settings for this benchmark."""
    tuned: Tuning | None = None
    tuned_under: dict[str, str] = {}
    """The conditions of the winning trial. A run under others does not count as tuned."""
    fixed: list[str] = []
    """The settings that were changed before tuning, and not by it."""
    settings: Values = {}
    inherited_from: str | None = None


class RecipeFile(msgspec.Struct, frozen=True, omit_defaults=True):
    method: str = ""
    """The one that a user's file was made for."""
    recipes: dict[str, Recipe] = {}
    profiles: dict[str, Recipe] = {}
    presets: dict[str, Values] = {}
    search: Space = {}
    check: Values = {}
    inherit: bool = True
    quirk_splits: dict[str, str] = {}
    """If any is given, settings that are marked `elsewhere` keep their quirk only on these benchmarks' splits."""

    def over(self, parent: "RecipeFile", title: str, applies: Callable[[str], bool]) -> "RecipeFile":
        """Return this file, laid over that of the method that it builds on."""

        def merged(older: Values, newer: Values) -> Values:
            replaced = set(map(spelling, newer))
            return {k: v for k, v in older.items() if applies(k) and spelling(k) not in replaced} | newer

        def merged_recipes(older: dict[str, Recipe], newer: dict[str, Recipe]) -> dict[str, Recipe]:
            inherited = {
                name: replace(r, settings={}, inherited_from=r.inherited_from or title) for name, r in older.items()
            }
            return {
                name: replace(recipe, settings=merged(older[name].settings, recipe.settings))
                if name in older
                else recipe
                for name, recipe in (inherited | newer).items()
            }

        return replace(
            self,
            recipes=merged_recipes(parent.recipes, self.recipes),
            profiles=merged_recipes(parent.profiles, self.profiles),
            presets={name: merged(values, {}) for name, values in parent.presets.items()} | self.presets,
            search=merged(parent.search, self.search),
            check=merged(parent.check, self.check),
            quirk_splits=self.quirk_splits or parent.quirk_splits,
        )


class Found(NamedTuple):
    name: str
    recipe: Recipe
    is_for_this_bench: bool


class Layers(NamedTuple):
    """Later ones win. `--epochs` lies between the preset and `given`."""

    methods: Found | None
    """From the file beside the method."""
    profile: Recipe | None
    users: Found | None
    preset: Values
    given: Values
    users_file: str | None
    search: Space
    is_papers_benchmark: bool
    is_off_quirk_splits: bool

    @property
    def deciding(self) -> Found | None:
        return self.users or self.methods


def recipe_paths(method_path: Path) -> list[Path]:
    return [method_path.with_suffix(suffix) for suffix in SUFFIXES]


def recipes_beside(method_path: Path) -> RecipeFile:
    paths = [path for path in recipe_paths(method_path) if path.is_file()]
    return read_recipes(paths[0]) if paths else RecipeFile()


def read_recipes(path: Path) -> RecipeFile:
    file = read_yaml(path, RecipeFile)
    recipes = {_canonical(name): recipe for name, recipe in file.recipes.items()}
    profiles = {choose(f"profile in {path}:", name, PROFILES): recipe for name, recipe in file.profiles.items()}
    if len(recipes) < len(file.recipes) or len(profiles) < len(file.profiles):
        raise UsageError(
            f"{path} has one benchmark or profile twice among {', '.join([*file.recipes, *file.profiles])}"
        )
    return replace(file, recipes=recipes, profiles=profiles)


def layers_for(options: Options, bench: Bench, method: str, file: RecipeFile, users: RecipeFile) -> Layers:
    """In the user's file, the benchmark's own recipe comes before one that `--recipe` borrows."""
    wanted = None
    if options.recipe:
        hint = "A file of recipes is given as --recipe-file." if options.recipe.lower().endswith(SUFFIXES) else ""
        known = dict.fromkeys([*file.recipes, *users.recipes, NO_RECIPE])
        wanted = choose(f"recipe of {options.method}", _canonical(options.recipe), known, hint)
    # A folder that happens to be called cub is not the benchmark.
    own = [name for name in _names_for(bench, file) if not (bench.kind == "images" and shipped_spec(name))]
    name = wanted if wanted in (*file.recipes, NO_RECIPE) else next(iter(own), None)
    presets = file.presets | users.presets
    preset = options.preset and choose(f"preset of {options.method}", options.preset, presets)
    return Layers(
        Found(name, file.recipes[name], name in own) if name in file.recipes else None,
        (file.profiles | users.profiles).get(options.profile),
        _users_recipe(users, bench, wanted, method),
        presets.get(preset or "", {}),
        {key: value for key, value in options.set.items() if spelling(key) != "preset"},
        as_text(Path(options.recipe_file).name) if options.recipe_file else None,
        users.search or file.search,
        bench.kind == "shipped" and bench.spec.name in PAPERS_BENCHMARKS,
        _is_off_quirk_splits(options, bench, file),
    )


def _is_off_quirk_splits(options: Options, bench: Bench, file: RecipeFile) -> bool:
    """Return whether this is one of the papers' benchmarks, in a split on which the method's quirks do not hold."""
    if not file.quirk_splits or bench.kind != "shipped" or bench.spec.name not in PAPERS_BENCHMARKS:
        return False
    published, split = file.quirk_splits.get(bench.spec.name), options.split or bench.spec.split
    return not (published and split and parse_split(split) == parse_split(published))


def _users_recipe(file: RecipeFile, bench: Bench, borrowed: str | None, method: str) -> Found | None:
    own = _names_for(bench, file)
    name = own[0] if own else borrowed
    if name not in file.recipes:
        return None
    recipe = file.recipes[name]
    if file.method and spelling(Path(file.method).stem) != spelling(method):
        recipe = replace(recipe, inherited_from=file.method)
    return Found(name, recipe, bool(own))


def _names_for(bench: Bench, file: RecipeFile) -> list[str]:
    spellings = bench.spec.spellings | {spelling(_canonical(bench.spec.name))}
    return sorted((name for name in file.recipes if spelling(name) in spellings), key=lambda n: n != bench.spec.name)


def _canonical(name: str) -> str:
    spec = shipped_spec(name)
    return spec.name if spec else name
