"""Finds a method, and works out its settings."""

from pathlib import Path
from typing import Any

import msgspec

from benchmarks.spec import spelling
from harness.errors import UsageError
from harness.spec.matching import choose
from harness.spec.options import PROFILES, Options, is_method_file
from harness.spec.recipes import Layers, RecipeFile, recipes_beside
from harness.spec.seal import before_importing, edits_behind
from harness.spec.values import convert
from methods import Settings
from methods.core import registry
from methods.core.settings import marked


def find_method(reference: str) -> registry.Entry:
    before_importing()
    if is_method_file(reference):
        return registry.load_file(Path(reference).expanduser())
    hint = "A method of your own is given as its .py file."
    return registry.load_registered(choose("method", reference, registry.registered_names(), hint))


def edits_of(entry: registry.Entry) -> dict[str, str]:
    own = [source for name, source in entry.sources.items() if name.endswith(".py")]
    shipped = entry.ancestors() if entry.is_bare_class else [entry]
    return edits_behind(own or [f"import methods.{each.name}".encode() for each in shipped])


def recipes_of(entry: registry.Entry) -> RecipeFile:
    """Return a method's recipes, with its ancestor's for each setting that it keeps with the same default."""
    file, ancestors = recipes_beside(entry.path), entry.ancestors()
    if not (file.inherit and ancestors):
        return file
    ours, theirs = _defaults(entry), _defaults(ancestors[-1])
    unchanged = {name for name, default in theirs.items() if name in ours and ours[name] == default}
    return file.over(recipes_of(ancestors[-1]), ancestors[-1].title, lambda key: spelling(key) in unchanged)


def _defaults(entry: registry.Entry) -> dict[str, Any]:
    return {spelling(field.name): field.default for field in msgspec.structs.fields(entry.method.Settings)}


def build_settings(entry: registry.Entry, *layers: dict[str, Any]) -> Settings:
    """Return the settings that these layers give, of which later ones win."""
    fields = entry.method.Settings.__struct_fields__
    merged: dict[str, Any] = {}
    for layer in layers:
        named = {choose(f"setting of {entry.name}", key, fields): value for key, value in layer.items()}
        if len(named) < len(layer):
            raise UsageError(f"a setting is given twice among {', '.join(layer)}")
        merged |= named
    return convert(merged, entry.method.Settings, entry.name, noun="setting")


def every_epoch_setting(entry: registry.Entry, epochs: int | None) -> dict[str, int]:
    fields = entry.method.Settings.__struct_fields__
    names = [name for name in entry.method.epoch_settings if name in fields]
    others = [name for name in fields if "epoch" in name.lower()]
    if epochs is not None and others and not names and entry.method.epoch_settings:
        raise UsageError(f"to let --epochs and profiles set them, give {entry.name} `epoch_settings = {(*others,)}`")
    return {} if epochs is None else dict.fromkeys(names, epochs)


def resolve_settings(entry: registry.Entry, options: Options, layers: Layers) -> Settings:
    recipe = layers.methods.recipe.settings if layers.methods else {}
    keeps_quirks = layers.is_papers_benchmark and not layers.is_off_quirk_splits
    mended = {} if keeps_quirks else marked(entry.method.Settings, "elsewhere")
    is_own = layers.methods and layers.methods.is_for_this_bench and not layers.is_off_quirk_splits
    return build_settings(
        entry,
        # A borrowed recipe does not bring its authors' quirks along.
        *((mended, recipe) if is_own else (recipe, mended)),
        every_epoch_setting(entry, PROFILES[options.profile].epochs),
        layers.profile.settings if layers.profile else {},
        layers.users.recipe.settings if layers.users else {},
        layers.preset,
        every_epoch_setting(entry, options.epochs),
        layers.given,
    )
