"""Expands a grid file into cells. It needs no data, weights or torch."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from benchmarks.files import digest_of
from benchmarks.spec import spelling
from harness.errors import Problems, UsageError
from harness.spec.benches import shipped_spec
from harness.spec.matching import choose
from harness.spec.options import PUBLISHED_ORDER_SEED, WITHOUT_EFFECT, Options, is_method_file
from harness.spec.published import quoted_tables
from harness.spec.receipts import definition_of
from harness.sweep.file import Column, GridFile, Overrides, Row, grid_path, read_column, read_grid_file, read_row
from harness.sweep.layers import OPTION_KEYS, Key, Layer, known_keys, settings_beneath
from harness.sweep.recipe_folder import RecipeFolder

MAX_CELLS = 10_000


class Place(msgspec.Struct, frozen=True, kw_only=True):
    """What a report needs to know of a cell."""

    slot: str
    """Its name and the flags, which stay when the file is edited."""
    row: str
    column: str
    definition: str
    profile: str
    data: str
    """Equal for cells that ask for the same images."""
    overruled: dict[str, Any]
    """What a bench or a flag put in place of the row's own values."""


class Cell(Place, frozen=True, kw_only=True):
    options: Options
    beneath_epochs: list[str]
    beneath_preset: list[str]
    is_trial: bool = False

    @property
    def name(self) -> str:
        return f"{self.row} on {self.column}, order {self.options.order_seed}, seed {self.options.seed}"


@dataclass(frozen=True)
class Grid:
    path: Path
    file: GridFile
    overrides: Overrides
    rows: dict[str, Row]
    """By title."""
    cells: list[Cell]
    name: str

    def select(self, wanted: list[str]) -> list[Cell]:
        names = dict.fromkeys([*self.rows, *(row.name for row in self.rows.values())])
        chosen = {choose(f"row of {self.name}", name, names) for name in wanted}
        return [cell for cell in self.cells if not chosen or chosen & {cell.row, self.rows[cell.row].name}]


def load_grid(reference: str, overrides: Overrides) -> Grid:
    path = grid_path(reference)
    file = read_grid_file(path)
    if not file.rows or not (overrides.benches or file.benches):
        raise UsageError(f"{path}: a grid needs `rows` and `benches`; see docs/grids.md")
    problems, common, typed_rows, columns = Problems(), Layer(), [], []
    with problems.noting(f"{path}: common"):
        common = Layer.of(known_keys(file.common, OPTION_KEYS))
    for name, given in file.rows.items():
        with problems.noting(f"{path}: row {name!r}"):
            typed_rows.append(read_row(name, given))
    for entry in overrides.benches or file.benches or []:
        with problems.noting(f"{path}: benches"):
            columns.append(read_column(entry, Path() if overrides.benches else path.parent))
    if repeated := _repeated([column.title for column in columns]):
        raise UsageError(f"{path}: two benches are called {repeated!r}; give one a `title`")
    if file.quoted:
        with problems.noting(str(path)):
            file = replace(file, quoted=choose("quoted table", file.quoted, quoted_tables()))
    problems.raise_if_any()

    orders = dict.fromkeys(overrides.order_seeds or file.order_seeds or [PUBLISHED_ORDER_SEED])
    seeds = dict.fromkeys(overrides.seeds or file.seeds or [1])
    variants = sum(math.prod(map(len, row.own.over(common).sweeps.values())) for row in typed_rows)
    if (count := variants * len(columns) * len(orders) * len(seeds)) > MAX_CELLS:
        raise UsageError(f"{path} has {count:,} cells, and the limit is {MAX_CELLS:,}; split it into several grids")

    flags, draws = Layer.of(overrides.options), list(itertools.product(orders, seeds))
    _refuse_false_titles(path, [(row.name, row.own.over(common)) for row in typed_rows], columns, flags)
    rows = [variant for row in typed_rows for variant in _variants(row, common, path)]
    if repeated := _repeated([title for title, _ in rows]):
        raise UsageError(f"{path}: two rows are called {repeated!r}")
    grid = Grid(path, file, overrides.with_effect(), dict(rows), [], path.stem)
    folder = _recipe_folder(grid, columns)
    for (title, row), column in itertools.product(rows, columns):
        with problems.noting(f"{path}: row {row.name!r}"):
            grid.cells.extend(_cells(grid, title, column, [common, row.own, column.layer, flags], folder, draws))
    protocols = {(cell.column, tuple(map(spelling, cell.options.domain_names))) for cell in grid.cells}
    if mixed := _repeated([column for column, _ in protocols]):
        raise UsageError(f"{path}: the rows of {mixed!r} differ in `domains`; give each choice a bench of its own")
    with problems.noting(str(path)):
        file.check(path.parent, grid.rows, None if overrides.benches else [column.title for column in columns])
    problems.raise_if_any()
    return grid


def _recipe_folder(grid: Grid, columns: list[Column]) -> RecipeFolder | None:
    flag, typed = grid.overrides.recipe_folder, grid.overrides.recipe_folder or grid.file.recipe_folder
    if typed is None:
        return None
    path = ((Path() if flag else grid.path.parent) / Path(typed).expanduser()).absolute()
    folder = RecipeFolder(path, list(grid.rows), [column.title for column in columns])
    if not any(folder.find(row, column.title) for row in grid.rows for column in columns):
        raise UsageError(f"{typed} has no recipe file for a row of {grid.path}; `harness tune` writes them")
    return folder


def _cells(
    grid: Grid, row: str, column: Column, layers: list[Layer], folder: RecipeFolder | None, draws: list[tuple[int, int]]
) -> Iterator[Cell]:
    common, own, bench, flags = layers
    outer, overrides = flags.over(bench), grid.overrides
    typed = outer.over(own.over(common)).options()
    located = _located(typed, grid.path.parent, overrides)
    if folder and grid.rows[row].tune and (file := folder.find(row, column.title)):
        located = replace(located, recipe_file=str(file))
        typed = replace(typed, recipe_file=f"{folder.path.name}/{file.name}")
    changes = overrides.options | ({"recipe_folder": overrides.recipe_folder} if overrides.recipe_folder else {})
    data = [typed.bench, typed.max_per_class, typed.validation, typed.domain_names, typed.shots, typed.random_shots]
    for order_seed, seed in draws:
        cell = Cell(
            slot="",
            row=row,
            column=column.title,
            definition=definition_of(replace(typed, order_seed=order_seed, seed=seed)),
            profile=typed.profile,
            data=digest_of(data)[:16],
            overruled={name: value for name, value in outer.replacing(own).items() if name not in WITHOUT_EFFECT},
            options=replace(located, order_seed=order_seed, seed=seed),
            beneath_epochs=settings_beneath(layers, Key("epochs", False)),
            beneath_preset=settings_beneath(layers, Key("preset", True)),
        )
        yield replace(cell, slot=f"{cell.name} {digest_of(changes)[:8]}" if changes else cell.name)


def _repeated(names: list[str]) -> str | None:
    return next((a for a, b in itertools.pairwise(sorted(names)) if a == b), None)


def _refuse_false_titles(path: Path, rows: list[tuple[str, Layer]], columns: list[Column], flags: Layer) -> None:
    """A swept value is in its row's title, and a bench's split in its column's, so nothing may replace them."""
    outer = [flags, *(column.layer for column in columns)]
    for name, row in rows:
        for key in row.sweeps:
            if any(layer.get(key.name) is not None for layer in outer):
                raise UsageError(f"{path}: row {name!r} sweeps {key.name}, so a flag or a bench cannot set it too")
    for column in columns:
        if clash := flags.replacing(column.layer):
            raise UsageError(f"{path}: the bench {column.title!r} sets {min(clash)}, so a flag cannot set it too")


def _variants(row: Row, common: Layer, path: Path) -> Iterator[tuple[str, Row]]:
    whole = row.own.over(common)
    if empty := [key.name for key, values in whole.sweeps.items() if not values]:
        raise UsageError(f"{path}: row {row.name!r} sweeps {empty[0]} over no values")
    for chosen in whole.choices():
        if (
            "epochs" in [key.name for key in chosen.values if not key.is_setting]
            and Key("epochs", True) in whole.values
        ):
            raise UsageError(f"{path}: row {row.name!r} sweeps epochs, so `set` cannot set it too")
        swept = {key.name: value for key, value in chosen.values.items()}
        label = ", ".join(f"{name}={value}" for name, value in swept.items())
        yield f"{row.name} ({label})" if label else row.name, replace(row, own=chosen.over(row.own), swept=swept)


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
    return replace(
        options, **{key: beside(name) for key, name in options.files.items() if key not in overrides.options}
    )
