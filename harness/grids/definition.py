"""Reads a grid file and expands it into cells. It needs no data, weights or torch."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from benchmarks.files import digest_of
from benchmarks.spec import Spec, spelling
from harness.errors import Problems, UsageError
from harness.inputs.benches import shipped_spec
from harness.inputs.names import choose
from harness.inputs.options import PUBLISHED_ORDER_SEED, Options, Seed, is_method_file
from harness.inputs.values import convert
from harness.inputs.yamlfile import SUFFIXES, read_yaml
from harness.published import quoted_tables

SHIPPED_DIR = Path(__file__).resolve().parent / "shipped"
MAX_CELLS = 10_000
_SHARED_KEYS = [name for name in Options.__struct_fields__ if name not in ("bench", "seed", "order_seed")]


class GridFile(msgspec.Struct, frozen=True):
    extends: str | None = None
    title: str | None = None
    rows: dict[str, dict[str, Any]] | None = None
    benches: list[Any] | None = None
    order_seeds: list[Seed] | None = None
    seeds: list[Seed] | None = None
    common: dict[str, Any] = {}
    against: str | None = None
    quoted: str | None = None
    notes: list[str] = []


class Overrides(msgspec.Struct, frozen=True, omit_defaults=True):
    """From the command line. `options` win over the file, in every cell."""

    benches: list[str] = []
    order_seeds: list[Seed] = []
    seeds: list[Seed] = []
    options: dict[str, Any] = {}

    def __bool__(self) -> bool:
        return self != Overrides()

    def under(self, newer: "Overrides") -> "Overrides":
        lists = (newer.benches or self.benches, newer.order_seeds or self.order_seeds, newer.seeds or self.seeds)
        return Overrides(*lists, self.options | newer.options)


class Cell(NamedTuple):
    row: str
    column: str
    options: Options
    definition: str
    """A digest of the options with paths as they were typed, so that it is the same on every machine."""

    @property
    def name(self) -> str:
        return f"{self.row} on {self.column}, order {self.options.order_seed}, seed {self.options.seed}"


@dataclass(frozen=True)
class Grid:
    path: Path
    file: GridFile
    overrides: Overrides
    cells: list[Cell]
    row_notes: dict[str, str]
    swept_from: dict[str, str]
    """For each row, the name that it has in the file."""

    @property
    def name(self) -> str:
        return self.path.stem

    def select(self, wanted: list[str]) -> list[Cell]:
        names = dict.fromkeys([*self.swept_from, *self.swept_from.values()])
        rows = {choose(f"row of {self.name}", name, names) for name in wanted}
        return [cell for cell in self.cells if not rows or cell.row in rows or self.swept_from[cell.row] in rows]


def overrides_from(given: dict[str, Any]) -> Overrides:
    """From flags or keyword arguments, of which None is absent."""
    given = {key: value for key, value in given.items() if value is not None}
    lists = {key: given.pop(key) for key in ("benches", "order_seeds", "seeds") if key in given}
    named = _known_keys(given, [key for key in _SHARED_KEYS if key != "method"])
    typed = convert(named | {"method": "", "bench": ""}, Options, "")
    return convert(lists | {"options": {key: getattr(typed, key) for key in named}}, Overrides, "")


def shipped_grids() -> list[str]:
    return sorted(path.stem for path in SHIPPED_DIR.glob("[!.]*.yaml"))


def grid_path(reference: str) -> Path:
    path = Path(reference).expanduser()
    if path.suffix.lower() in SUFFIXES or "/" in reference:
        return path
    return SHIPPED_DIR / f"{choose('grid', reference, shipped_grids(), 'A YAML file works too.')}.yaml"


def load_grid(reference: str, overrides: Overrides) -> Grid:
    path = grid_path(reference)
    file = _read(path)
    if not file.rows or not (overrides.benches or file.benches):
        raise UsageError(f"{path}: a grid needs `rows` and `benches`; see docs/grids.md")
    problems, rows, columns = Problems(), {}, []
    common: dict[str, Any] = {}
    with problems.noting(f"{path}: common"):
        common = _known_keys(file.common, _SHARED_KEYS)
    for name, given in file.rows.items():
        with problems.noting(f"{path}: row {name!r}"):
            rows[name] = _known_keys(given, [*_SHARED_KEYS, "note"])
    for entry in overrides.benches or file.benches or []:
        with problems.noting(f"{path}: benches"):
            columns.append(_column(entry, Path() if overrides.benches else path.parent))
    if repeated := _repeated([title for title, _ in columns]):
        raise UsageError(f"{path}: two benches are called {repeated!r}; give one a `title`")
    if file.quoted:
        with problems.noting(str(path)):
            file = replace(file, quoted=choose("quoted table", file.quoted, quoted_tables()))
    problems.raise_if_any()

    row_notes = {name: str(row.pop("note")) for name, row in rows.items() if "note" in row}
    rows = {name: _merged(common, row) for name, row in rows.items()}
    orders = list(dict.fromkeys(overrides.order_seeds or file.order_seeds or [PUBLISHED_ORDER_SEED]))
    seeds = list(dict.fromkeys(overrides.seeds or file.seeds or [1]))
    count = sum(math.prod(map(len, _sweeps(row).values())) for row in rows.values()) * len(columns)
    if (count := count * len(orders) * len(seeds)) > MAX_CELLS:
        raise UsageError(f"{path} has {count:,} cells, and the limit is {MAX_CELLS:,}; split it into several grids")

    _refuse_false_titles(path, rows, columns, overrides)
    variants = [(name, *variant) for name, row in rows.items() for variant in _variants(name, row, path)]
    if repeated := _repeated([title for _, title, _ in variants]):
        raise UsageError(f"{path}: two rows are called {repeated!r}")
    cells = []
    for (name, title, row), (column, bench) in itertools.product(variants, columns):
        with problems.noting(f"{path}: row {name!r}"):
            typed = convert(_merged(_merged(row, bench), overrides.options), Options, "")
            located = _located(typed, path.parent, overrides)
            for order_seed, seed in itertools.product(orders, seeds):
                definition = digest_of(msgspec.to_builtins(replace(typed, order_seed=order_seed, seed=seed)))
                cells.append(Cell(title, column, replace(located, order_seed=order_seed, seed=seed), definition[:16]))
    swept_from = {title: name for name, title, _ in variants}
    if file.against:
        with problems.noting(f"{path}: against"):
            file = replace(file, against=choose("row", file.against, swept_from))
    problems.raise_if_any()
    return Grid(path, file, overrides, cells, row_notes, swept_from)


def _read(path: Path) -> GridFile:
    file = read_yaml(path, GridFile)
    if file.extends is None:
        return file
    base = _read(SHIPPED_DIR / f"{choose(f'grid to extend in {path}', file.extends, shipped_grids())}.yaml")
    own = {name: value for name, value in msgspec.structs.asdict(file).items() if value}
    own |= {"rows": (base.rows or {}) | (file.rows or {}), "notes": base.notes + file.notes}
    return replace(base, **own | {"common": _merged(base.common, _known_keys(file.common, _SHARED_KEYS))})


def _known_keys(given: dict[str, Any], known: list[str]) -> dict[str, Any]:
    hint = "A method's settings go under `set`; seeds and benches are lists at the top."
    named = {choose("key", key, known, hint): value for key, value in given.items()}
    if len(named) < len(given):
        raise UsageError(f"a key is repeated among {', '.join(given)}")
    if not isinstance(named.get("set") or {}, dict):
        raise UsageError("`set` must hold `setting: value` pairs")
    return named


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    newer = over.get("set") or {}
    replaced = set(map(spelling, newer))
    older = {key: value for key, value in (base.get("set") or {}).items() if spelling(key) not in replaced}
    return base | over | {"set": older | newer}


def _column(given: Any, folder: Path) -> tuple[str, dict[str, Any]]:
    options = _known_keys(given if isinstance(given, dict) else {"bench": given}, ["bench", "title", *_SHARED_KEYS])
    reference = options.get("bench")
    if not isinstance(reference, str):
        raise UsageError("each entry is a name, a path, or a mapping with a `bench`")
    spec, path = shipped_spec(reference), folder / Path(reference).expanduser()
    if spec:
        options["bench"] = spec.name
    elif path.suffix.lower() in SUFFIXES and path.is_file():
        spec = read_yaml(path, Spec)
    title = spec.title or spec.name if spec else Path(reference).stem or reference
    return str(options.pop("title", None) or f"{title} {options.get('split') or ''}".strip()), options


def _repeated(names: list[str]) -> str | None:
    return next((a for a, b in itertools.pairwise(sorted(names)) if a == b), None)


def _sweeps(row: dict[str, Any]) -> dict[tuple[bool, str], list[Any]]:
    """The lists in a row, by (whether it is under `set`, key)."""
    places = [((False, key), value) for key, value in row.items()] + [((True, k), v) for k, v in row["set"].items()]
    return {place: values for place, values in places if isinstance(values, list)}


def _keys(options: dict[str, Any]) -> set[tuple[bool, str]]:
    settings = options.get("set") or {}
    return {(False, spelling(key)) for key in options if key != "set"} | {(True, spelling(key)) for key in settings}


def _refuse_false_titles(
    path: Path, rows: dict[str, dict[str, Any]], columns: list[tuple[str, dict[str, Any]]], overrides: Overrides
) -> None:
    """A swept value is in its row's title, and a bench's split in its column's, so nothing may replace them."""
    flags = _keys(overrides.options)
    replaced = flags.union(*(_keys(options) for _, options in columns))
    for name, row in rows.items():
        for is_setting, key in _sweeps(row):
            if (is_setting, spelling(key)) in replaced:
                raise UsageError(f"{path}: row {name!r} sweeps {key}, so a flag or a bench cannot set it too")
    for title, options in columns:
        if clash := _keys(options) & flags:
            raise UsageError(f"{path}: the bench {title!r} sets {min(clash)[1]}, so a flag cannot set it too")


def _variants(name: str, row: dict[str, Any], path: Path) -> list[tuple[str, dict[str, Any]]]:
    sweeps, variants = _sweeps(row), []
    if empty := [key for (_, key), values in sweeps.items() if not values]:
        raise UsageError(f"{path}: row {name!r} sweeps {empty[0]} over no values")
    for values in itertools.product(*sweeps.values()):
        variant, chosen = _merged(row, {}), dict(zip(sweeps, values, strict=True))
        for (is_setting, key), value in chosen.items():
            (variant["set"] if is_setting else variant)[key] = value
        label = ", ".join(f"{key}={value}" for (_, key), value in chosen.items())
        variants.append((f"{name} ({label})" if label else name, variant))
    return variants


def _located(options: Options, folder: Path, overrides: Overrides) -> Options:
    """Paths in a grid file start at its folder."""

    def beside(name: str) -> str:
        return str((folder / Path(name).expanduser()).absolute())

    if is_method_file(options.method):
        options = replace(options, method=beside(options.method))
    bench = options.bench
    if not overrides.benches and not shipped_spec(bench) and (Path(beside(bench)).exists() or set(bench) & set("./")):
        options = replace(options, bench=beside(bench))
    backbone = None if "backbone" in overrides.options else options.backbone
    if backbone and (backbone.startswith(".") or Path(beside(backbone)).exists()):
        options = replace(options, backbone=beside(backbone))
    return options
