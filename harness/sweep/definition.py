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
from harness.spec.options import PUBLISHED_ORDER_SEED, Options, is_method_file, without_speed_options
from harness.spec.published import quoted_tables
from harness.spec.search import Space
from harness.spec.values import convert
from harness.spec.yamlfile import read_yaml
from harness.sweep.file import Column, GridFile, Overrides, Row, grid_path, read_column, read_grid_file, read_row
from harness.sweep.layers import OPTION_KEYS, Key, Layer, known_keys, settings_beneath
from harness.sweep.recipe_folder import RecipeFolder

MAX_CELLS = 10_000


class ShownCell(msgspec.Struct, frozen=True, kw_only=True):
    """One row on one benchmark, with one order and one seed, as far as a report needs to know it."""

    row: str
    column: str
    order_seed: int
    seed: int
    request: str
    """The digest of its options, under which the manifest has its run."""
    profile: str
    backbone: str
    data: str
    """A digest that is equal for cells which ask for the same images."""
    overruled: dict[str, Any]
    """The values that a bench or a flag put in place of the row's own."""

    @property
    def name(self) -> str:
        return f"{self.row} on {self.column}, order {self.order_seed}, seed {self.seed}"


class Cell(ShownCell, frozen=True, kw_only=True):
    typed: Options
    """Its options, with paths as the grid's file has them."""
    options: Options
    """Its options, with paths that hold from any folder."""
    beneath_epochs: list[str]
    beneath_preset: list[str]
    is_trial: bool = False


@dataclass(frozen=True)
class Grid:
    path: Path
    file: GridFile
    overrides: Overrides
    rows: dict[str, Row]
    """The rows by their titles, with a row for each swept value."""
    cells: list[Cell]
    name: str

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(cell.column for cell in self.cells))

    def search_of(self, row: str) -> Space:
        """Return the search space that the grid gives a row. It is empty if that is left to the method."""
        return self.rows[row].search or self.file.search

    def select(self, wanted: list[str]) -> list[Cell]:
        """Return the cells of these rows, or all cells if none is named."""
        names = dict.fromkeys([*self.rows, *(row.name for row in self.rows.values())])
        chosen = {choose(f"row of {self.name}", name, names) for name in wanted}
        return [cell for cell in self.cells if not chosen or chosen & {cell.row, self.rows[cell.row].name}]


def load_grid(reference: str, overrides: Overrides) -> Grid:
    """Return the grid of a file, together with what the files beside it add."""
    path = grid_path(reference)
    file = read_grid_file(path)
    grid = expand(path, file, overrides, read_columns(path, file, overrides))
    problems = Problems()
    with problems.noting(str(path)):
        grid.file.check(path.parent, grid.rows, None if overrides.benches else grid.columns)
    problems.raise_if_any()
    if folder := _recipe_folder(grid):
        grid.cells[:] = [_with_recipes(cell, folder) if grid.rows[cell.row].tune else cell for cell in grid.cells]
    return grid


def read_columns(path: Path, file: GridFile, overrides: Overrides, open_files: bool = True) -> list[Column]:
    if not file.rows or not (overrides.benches or file.benches):
        raise UsageError(f"{path}: a grid needs `rows` and `benches`; see docs/grids.md")
    problems, columns = Problems(), []
    folder = Path() if overrides.benches else path.parent
    for entry in overrides.benches or file.benches or []:
        with problems.noting(f"{path}: benches"):
            columns.append(read_column(entry, folder if open_files else None))
    problems.raise_if_any()
    return columns


def expand(path: Path, file: GridFile, overrides: Overrides, columns: list[Column]) -> Grid:
    """Return the grid with a cell for each row, column, order and seed. It reads no further file."""
    if repeated := _repeated([column.title for column in columns]):
        raise UsageError(f"{path}: two benches are called {repeated!r}; give one a `title`")
    file, common, typed_rows = _read_parts(path, file)
    flags, draws = Layer.of(overrides.options), _orders_and_seeds(path, file, overrides, common, typed_rows, columns)
    _refuse_false_titles(path, [(row.name, row.own.over(common)) for row in typed_rows], columns, flags)
    rows = [variant for row in typed_rows for variant in _variants(row, common, path)]
    if repeated := _repeated([title for title, _ in rows]):
        raise UsageError(f"{path}: two rows are called {repeated!r}")
    grid, problems = Grid(path, file, overrides.with_effect(), dict(rows), [], path.stem), Problems()
    for (title, row), column in itertools.product(rows, columns):
        with problems.noting(f"{path}: row {row.name!r}"):
            grid.cells.extend(_cells(grid, title, column, [common, row.own, column.layer, flags], draws))
    problems.raise_if_any()
    protocols = {(cell.column, tuple(map(spelling, cell.options.domain_names))) for cell in grid.cells}
    if mixed := _repeated([column for column, _ in protocols]):
        raise UsageError(f"{path}: the rows of {mixed!r} differ in `domains`; give each choice a bench of its own")
    return grid


def _read_parts(path: Path, file: GridFile) -> tuple[GridFile, Layer, list[Row]]:
    """Return the file with its quoted table spelt out, its common options and its rows."""
    problems, common, rows = Problems(), Layer(), []
    with problems.noting(f"{path}: common"):
        common = Layer.of(known_keys(file.common, OPTION_KEYS))
    for name, given in (file.rows or {}).items():
        with problems.noting(f"{path}: row {name!r}"):
            rows.append(read_row(name, given))
    if file.quoted:
        with problems.noting(str(path)):
            file = replace(file, quoted=choose("quoted table", file.quoted, quoted_tables()))
    problems.raise_if_any()
    return file, common, rows


def _orders_and_seeds(
    path: Path, file: GridFile, overrides: Overrides, common: Layer, rows: list[Row], columns: list[Column]
) -> list[tuple[int, int]]:
    """Return each pair of an order and a seed. A grid that is too large is refused before anything is expanded."""
    orders = dict.fromkeys(overrides.order_seeds or file.order_seeds or [PUBLISHED_ORDER_SEED])
    seeds = dict.fromkeys(overrides.seeds or file.seeds or [1])
    variants = sum(math.prod(map(len, row.own.over(common).sweeps.values())) for row in rows)
    if (count := variants * len(columns) * len(orders) * len(seeds)) > MAX_CELLS:
        raise UsageError(f"{path} has {count:,} cells, and the limit is {MAX_CELLS:,}; split it into several grids")
    return list(itertools.product(orders, seeds))


def _recipe_folder(grid: Grid) -> RecipeFolder | None:
    flag, typed = grid.overrides.recipe_folder, grid.overrides.recipe_folder or grid.file.recipe_folder
    if typed is None:
        return None
    path = ((Path() if flag else grid.path.parent) / Path(typed).expanduser()).absolute()
    folder = RecipeFolder(path, list(grid.rows), grid.columns)
    if not any(folder.find(cell.row, cell.column) for cell in grid.cells):
        raise UsageError(f"{typed} has no recipe file for a row of {grid.path}; `harness tune` writes them")
    _refuse_renamed_rows(grid, folder, typed)
    _refuse_edited_searches(grid, folder)
    return folder


def _refuse_renamed_rows(grid: Grid, folder: RecipeFolder, typed: str) -> None:
    """Refuse a recipe file that fits no row, if a row of its method has none and would run untuned."""
    untuned = [cell for cell in grid.cells if grid.rows[cell.row].tune and not folder.find(cell.row, cell.column)]
    methods = {spelling(Path(cell.options.method).stem) for cell in untuned}
    for file in folder.orphans():
        if spelling(read_yaml(file, dict[str, Any]).get("method", "")) in methods:
            raise UsageError(
                f"{typed} has {file.name}, which fits no row of {grid.path}. If you renamed that row, "
                "rename the file likewise, or give `harness tune` again"
            )


def _refuse_edited_searches(grid: Grid, folder: RecipeFolder) -> None:
    files = {cell.row: folder.find(cell.row, cell.column) for cell in grid.cells}
    for row, recipes in files.items():
        searched = recipes and convert(read_yaml(recipes, dict[str, Any]).get("search"), Space, str(recipes))
        if searched and grid.rows[row].tune and grid.search_of(row) not in ({}, searched):
            raise UsageError(
                f"{row} was tuned over another `search` than {grid.path} has now; give `harness tune` again"
            )


def _with_recipes(cell: Cell, folder: RecipeFolder) -> Cell:
    if not (file := folder.find(cell.row, cell.column)):
        return cell
    typed = replace(cell.typed, recipe_file=f"{folder.path.name}/{file.name}")
    return replace(cell, typed=typed, request=typed.digest, options=replace(cell.options, recipe_file=str(file)))


def _cells(grid: Grid, row: str, column: Column, layers: list[Layer], draws: list[tuple[int, int]]) -> Iterator[Cell]:
    common, own, bench, flags = layers
    outer = flags.over(bench)
    shared = outer.over(own.over(common)).options()
    located = _located(shared, grid.path.parent, grid.overrides)
    data = [
        shared.bench,
        shared.max_per_class,
        shared.validation,
        shared.domain_names,
        shared.shots,
        shared.random_shots,
    ]
    for order_seed, seed in draws:
        typed = replace(shared, order_seed=order_seed, seed=seed)
        yield Cell(
            row=row,
            column=column.title,
            order_seed=order_seed,
            seed=seed,
            request=typed.digest,
            profile=typed.profile,
            backbone=typed.backbone_name,
            data=digest_of(data)[:16],
            overruled=without_speed_options(outer.replacing(own)),
            typed=typed,
            options=replace(located, order_seed=order_seed, seed=seed),
            beneath_epochs=settings_beneath(layers, Key("epochs", False)),
            beneath_preset=settings_beneath(layers, Key("preset", True)),
        )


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
    """Yield a row with its title for each combination of its swept values."""
    whole = row.own.over(common)
    if empty := [key.name for key, values in whole.sweeps.items() if not values]:
        raise UsageError(f"{path}: row {row.name!r} sweeps {empty[0]} over no values")
    if Key("epochs", False) in whole.sweeps and Key("epochs", True) in whole.values:
        raise UsageError(f"{path}: row {row.name!r} sweeps epochs, so `set` cannot set it too")
    for chosen in whole.choices():
        swept = {key.name: value for key, value in chosen.values.items()}
        label = ", ".join(f"{name}={value}" for name, value in swept.items())
        yield f"{row.name} ({label})" if label else row.name, replace(row, own=chosen.over(row.own), swept=swept)


def _located(options: Options, folder: Path, overrides: Overrides) -> Options:
    """Return the options with whole paths. A path in a grid file starts at its folder, and one in a flag does not."""

    def beside(name: str) -> Path:
        return (folder / Path(name).expanduser()).absolute()

    paths = dict(options.files)
    if is_method_file(options.method):
        paths["method"] = options.method
    is_path = beside(options.bench).exists() or set(options.bench) & set("./")
    if is_path and not (overrides.benches or shipped_spec(options.bench)):
        paths["bench"] = options.bench
    if options.backbone and (options.backbone.startswith(".") or beside(options.backbone).exists()):
        paths["backbone"] = options.backbone
    return replace(options, **{key: str(beside(name)) for key, name in paths.items() if key not in overrides.options})
