"""Says where a run's settings came from."""

from msgspec.structs import replace

from benchmarks.spec import spelling
from harness.records import Description, Origin, Standing
from harness.spec.benches import Bench
from harness.spec.options import Options
from harness.spec.recipes import Layers
from harness.spec.settings import resolve_settings
from methods.core.registry import Entry
from methods.core.settings import deciding_values


def standing_of(entry: Entry, bench: Bench, layers: Layers) -> Standing:
    found = layers.deciding
    if not entry.method.Settings.__struct_fields__:
        return Standing.NO_SETTINGS
    if found is None or found.recipe.suggested:
        return Standing.UNTUNED
    if found.recipe.inherited_from or not found.is_for_this_bench:
        return Standing.BORROWED
    if found.recipe.tuned:
        return Standing.TUNED
    # No paper reports on the bundled data.
    if layers.users or entry.files or bench.kind != "shipped" or bench.spec.path:
        return Standing.OWN
    return Standing.NEAREST if found.recipe.nearest else Standing.PUBLISHED


def origin_of(entry: Entry, options: Options, layers: Layers, standing: Standing) -> Origin:
    unchanged = resolve_settings(entry, replace(options, epochs=None), layers._replace(preset={}, given={}))
    before, after = deciding_values(unchanged), deciding_values(resolve_settings(entry, options, layers))
    found, profile = layers.deciding, layers.profile
    if (
        profile
        and layers.users
        and {*map(spelling, profile.settings)} <= {*map(spelling, layers.users.recipe.settings)}
    ):
        profile = None
    fixed = found.recipe.fixed if found else []
    is_own = standing not in (Standing.UNTUNED, Standing.BORROWED)
    return Origin(
        base=_base(layers),
        nearest=found.recipe.nearest if found and is_own else None,
        profile=f"{options.profile} profile: {profile.source}" if profile else None,
        changed={name: v for name, v in after.items() if name not in before or before[name] != v or name in fixed},
    )


def if_tuned_alike(description: Description, then: dict[str, str], now: dict[str, str]) -> Description:
    """Settings that won under other conditions are only borrowed."""
    if not (other := [name for name in then if then[name] != now.get(name)]):
        return description
    base = f"{description.settings_origin.base}, tuned under other {' and '.join(other)}"
    origin = replace(description.settings_origin, base=base)
    return replace(
        description, standing=Standing.BORROWED, untuned=True, tuning=None, origin=origin, recipe_notes=[base]
    )


def _base(layers: Layers) -> str:
    text = "default settings"
    if found := layers.deciding:
        text = f"the suggested {found.name} recipe" if found.recipe.suggested else f"the {found.name} recipe"
        text += f" of {found.recipe.inherited_from}" if found.recipe.inherited_from else ""
    if layers.users:
        return f"{text} in {layers.users_file}"
    return f"{text}, as {layers.users_file} has no recipe for this benchmark" if layers.users_file else text
