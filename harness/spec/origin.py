"""Works out where a run's settings came from."""

from msgspec.structs import replace

from benchmarks.spec import spelling
from harness.spec.benches import Bench
from harness.spec.description import Origin, Standing
from harness.spec.options import Options
from harness.spec.recipes import Layers
from harness.spec.settings import resolve_settings
from methods.core.registry import Entry
from methods.core.settings import deciding_values


def origin_of(entry: Entry, bench: Bench, options: Options, layers: Layers) -> Origin:
    """Return the origin, taking a tuned recipe at its word. The job checks that its conditions hold."""
    unchanged = resolve_settings(entry, replace(options, epochs=None), layers._replace(preset={}, given={}))
    before, after = deciding_values(unchanged), deciding_values(resolve_settings(entry, options, layers))
    origin = Origin(
        standing=_standing(entry, bench, layers),
        base=_base(layers),
        profile=_profile_in_words(options, layers),
        preset=options.preset,
        changed={name: value for name, value in after.items() if name not in before or before[name] != value},
    )
    if not (found := layers.deciding):
        return origin
    return replace(
        origin,
        recipe=found.name,
        nearest=None if origin.untuned else found.recipe.nearest,
        tuning=found.recipe.tuned if origin.standing == Standing.TUNED else None,
        fixed={name: after[name] for name in found.recipe.fixed if name in after and name not in origin.changed},
    )


def tuned_elsewhere(origin: Origin, differing: list[str]) -> Origin:
    """Return the origin of settings that won under other conditions, and so are only borrowed."""
    base = f"{origin.base}, tuned under other conditions ({', '.join(differing)})"
    return replace(origin, standing=Standing.BORROWED, tuning=None, base=base)


def _standing(entry: Entry, bench: Bench, layers: Layers) -> Standing:
    found = layers.deciding
    if not entry.method.Settings.__struct_fields__:
        return Standing.NO_SETTINGS
    if found is None or found.recipe.suggested:
        return Standing.UNTUNED
    if found.recipe.inherited_from or not found.is_for_this_bench:
        return Standing.BORROWED
    if found.recipe.tuned:
        return Standing.TUNED
    is_published_data = bench.kind == "shipped" and not bench.spec.path  # no paper reports on the bundled digits
    if layers.users or entry.is_users or not is_published_data:
        return Standing.OWN
    return Standing.NEAREST if found.recipe.nearest else Standing.PUBLISHED


def _profile_in_words(options: Options, layers: Layers) -> str | None:
    """Return what the profile sets for this method, unless the user's recipe replaces all of it."""
    if not layers.profile:
        return None
    if layers.users:
        replaced = set(map(spelling, layers.users.recipe.settings))
        if replaced.issuperset(map(spelling, layers.profile.settings)):
            return None
    return f"{options.profile} profile: {layers.profile.source}"


def _base(layers: Layers) -> str:
    text = "default settings"
    if found := layers.deciding:
        text = f"the suggested {found.name} recipe" if found.recipe.suggested else f"the {found.name} recipe"
        if found.recipe.inherited_from:
            text += f" of {found.recipe.inherited_from}"
    if layers.users:
        return f"{text} in {layers.users_file}"
    if layers.users_file:
        return f"{text}, as {layers.users_file} has no recipe for this benchmark"
    return text
