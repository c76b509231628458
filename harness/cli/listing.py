"""`harness list`."""

from argparse import Namespace

import msgspec

from harness.reports.formats import UNTUNED, Table, print_table
from harness.spec.benches import shipped_specs
from harness.spec.devices import choose_precision, find_device
from harness.spec.options import PROFILES
from harness.spec.published import FAMILIES
from harness.spec.resources import Resources
from harness.spec.settings import build_settings, find_method, recipes_of
from harness.sweep.definition import load_grid
from harness.sweep.file import Overrides, shipped_grids
from harness.terminal import say
from methods.core.registry import Entry, registered_names


def overview(arguments: Namespace) -> None:
    if arguments.method:
        return _print_method(find_method(arguments.method))
    resources = Resources(arguments.data_dir, say)
    entries = sorted(map(find_method, registered_names()), key=lambda entry: FAMILIES.index(entry.method.family))
    methods, families = [_method_row(entry) for entry in entries], [entry.method.family for entry in entries]
    legend = [f"{UNTUNED} Only a suggestion: untuned for that benchmark. `harness list METHOD` shows every recipe."]
    header = ["Name", "Title", "Recipes"]
    print_table(Table("methods", "Methods", header, methods, legend, text_columns=len(header), groups=families))
    is_ready = resources.library.is_ready
    benches = [
        [spec.name, str(spec.split or "by domain"), str(spec.counts or "bundled"), _state(is_ready(spec))]
        for spec in shipped_specs().values()
    ]
    _print("Benchmarks", ["Name", "Split", "Size", "Data"], benches)
    grids = [load_grid(name, Overrides()) for name in shipped_grids()]
    _print("Grids", ["Name", "Title", "Cells"], [[g.name, g.file.title or "", str(len(g.cells))] for g in grids])
    profiles = [
        [name, backbone, f"{size} px", str(epochs or "by recipe"), _state(resources.has_weights(backbone))]
        for name, (backbone, size, epochs) in PROFILES.items()
    ]
    _print("Profiles", ["Name", "Backbone", "Images", "Epochs", "Weights"], profiles)
    device = find_device("auto")
    print(f"Device: {device}, in {choose_precision('auto', device)}. Data folder: {resources.library.folder}")


def _state(ready: bool) -> str:
    return "ready" if ready else "fetched on first use"


def _print(title: str, header: list[str], rows: list[list[str]], notes: list[str] | None = None) -> None:
    print_table(Table(title, title, header, rows, notes or [], text_columns=len(header)))


def _with_caveat(text: str, caveat: str | None) -> str:
    return f"{text} ({caveat})" if caveat else text


def _method_row(entry: Entry) -> list[str]:
    always = entry.method.caveat(build_settings(entry))
    recipes = [
        _with_caveat(
            bench + UNTUNED if recipe.suggested else bench,
            None if always else entry.method.caveat(build_settings(entry, recipe.settings)),
        )
        for bench, recipe in recipes_of(entry).recipes.items()
    ]
    return [entry.name, _with_caveat(entry.title, always), ", ".join(recipes)]


def _print_method(entry: Entry) -> None:
    file = recipes_of(entry)
    columns = {"default": build_settings(entry)} | {
        b: build_settings(entry, r.settings) for b, r in file.recipes.items()
    }
    values = [msgspec.structs.asdict(settings) for settings in columns.values()]
    rows = [[name, *(str(column[name]).lower() for column in values)] for name in values[0]]
    notes = [
        f"{bench}{' (untuned)' if recipe.suggested else ''}: {recipe.source}"
        + (f". Nearest recipe: {recipe.nearest}" if recipe.nearest else "")
        for bench, recipe in file.recipes.items()
    ]
    bundles = {f"--set preset={name}": settings for name, settings in file.presets.items()}
    bundles |= {f"--profile {name}": profile.settings for name, profile in file.profiles.items()}
    notes += [f"{flag}: {' '.join(f'{k}={v}' for k, v in settings.items())}" for flag, settings in bundles.items()]
    notes += [f"--profile {name}: {profile.source}" for name, profile in file.profiles.items() if profile.source]
    notes += [f"`harness tune` searches {', '.join(file.search)}"] if file.search else []
    _print(_method_row(entry)[1], ["Setting", *columns], rows, notes)
