"""What a grid file says, and what flags change in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from benchmarks.spec import Spec
from harness.errors import UsageError
from harness.spec.benches import shipped_spec
from harness.spec.matching import choose
from harness.spec.options import Name, Options, Positive, Seed, Share, without_speed_options
from harness.spec.search import Space
from harness.spec.values import convert
from harness.spec.yamlfile import SUFFIXES, read_yaml
from harness.sweep.layers import OPTION_KEYS, Layer, known_keys
from harness.sweep.presentation import GridLook, RowLook, ShownRow
from harness.terminal import listed

SHIPPED_DIR = Path(__file__).resolve().parent / "shipped"


class Budget(msgspec.Struct, frozen=True, omit_defaults=True):
    """What `harness tune` gives each row on each benchmark."""

    trials: Annotated[int, msgspec.Meta(ge=1, le=1000)] | None = None
    validation: Share = 0.2
    first_tasks: Positive | None = None


class GridFile(GridLook, frozen=True):
    extends: str | None = None
    rows: dict[str, dict[str, Any]] | None = None
    benches: list[Any] | None = None
    order_seeds: list[Seed] | None = None
    seeds: list[Seed] | None = None
    common: dict[str, Any] = {}
    tune: Budget | None = None
    search: Space = {}
    recipe_folder: Name | None = None


class Overrides(msgspec.Struct, frozen=True, omit_defaults=True):
    """What flags change in a grid. `options` win over the file, in every cell."""

    benches: list[str] = []
    order_seeds: list[Seed] = []
    seeds: list[Seed] = []
    options: dict[str, Any] = {}
    recipe_folder: Name | None = None

    def __bool__(self) -> bool:
        return self != Overrides()

    def under(self, newer: "Overrides") -> "Overrides":
        lists = (newer.benches or self.benches, newer.order_seeds or self.order_seeds, newer.seeds or self.seeds)
        return Overrides(*lists, self.options | newer.options, newer.recipe_folder or self.recipe_folder)

    def describe(self) -> str:
        given = msgspec.to_builtins(self)
        options = given.pop("options", {})
        return listed(given | options)

    def with_effect(self) -> "Overrides":
        return replace(self, options=without_speed_options(self.options))


class Row(ShownRow, frozen=True):
    own: Layer = Layer()
    tune: bool = True
    search: Space = {}


_ROW_KEYS = [*RowLook.__struct_fields__, "tune", "search"]
"""What a row may say besides the options of a run."""


@dataclass(frozen=True)
class Column:
    title: str
    layer: Layer
    titled_by_file: bool = False
    """Its title comes from a benchmark file of the user's."""


def overrides_from(given: dict[str, Any]) -> Overrides:
    """Return the overrides that flags or keyword arguments give. A value of None counts as absent."""
    given = {key: value for key, value in given.items() if value is not None}
    lists = {key: given.pop(key) for key in ("benches", "order_seeds", "seeds", "recipe_folder") if key in given}
    named = known_keys(given, [key for key in OPTION_KEYS if key != "method"])
    typed = convert(named | {"method": "", "bench": ""}, Options, "")
    return convert(lists | {"options": {key: getattr(typed, key) for key in named}}, Overrides, "")


def shipped_grids() -> list[str]:
    return sorted(path.stem for path in SHIPPED_DIR.glob("[!.]*.yaml"))


def grid_path(reference: str) -> Path:
    path = Path(reference).expanduser()
    if path.suffix.lower() in SUFFIXES or "/" in reference:
        return path
    return SHIPPED_DIR / f"{choose('grid', reference, shipped_grids(), 'A YAML file works too.')}.yaml"


def read_grid_file(path: Path) -> GridFile:
    file = read_yaml(path, GridFile)
    if file.extends is None:
        return file
    base = read_grid_file(SHIPPED_DIR / f"{choose(f'grid to extend in {path}', file.extends, shipped_grids())}.yaml")
    own = {name: value for name, value in msgspec.structs.asdict(file).items() if value}
    own |= {"rows": (base.rows or {}) | (file.rows or {}), "notes": base.notes + file.notes}
    common = Layer.of(known_keys(file.common, OPTION_KEYS)).over(Layer.of(base.common))
    return replace(base, **own | {"common": common.plain()})


def read_row(name: str, given: dict[str, Any]) -> Row:
    options = known_keys(given, [*OPTION_KEYS, *_ROW_KEYS])
    row = convert({key: options.pop(key) for key in _ROW_KEYS if key in options}, Row, "")
    return replace(row, name=name, own=Layer.of(options))


def read_column(given: Any, folder: Path | None) -> Column:
    """Return an entry of `benches`. A benchmark file is looked for under `folder`, if there is one."""
    options = known_keys(given if isinstance(given, dict) else {"bench": given}, ["bench", "title", *OPTION_KEYS])
    reference = options.get("bench")
    if not isinstance(reference, str):
        raise UsageError("each entry is a name, a path, or a mapping with a `bench`")
    spec, own_title = shipped_spec(reference), options.pop("title", None)
    is_file = not spec and reference.lower().endswith(SUFFIXES)
    if spec:
        options["bench"] = spec.name
    elif is_file and folder and (path := folder / Path(reference).expanduser()).is_file():
        spec = read_yaml(path, Spec)
    layer = Layer.of(options)
    if own_title:
        return Column(str(own_title), layer)
    return Column(f"{_title_of(spec, reference)} {layer.plain().get('split') or ''}".strip(), layer, is_file)


def _title_of(spec: Spec | None, reference: str) -> str:
    if spec:
        return spec.title or spec.name
    return Path(reference).stem or reference
