"""`harness pack`: all that stands behind a grid's report, and nothing that tells who made it or where."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import to_builtins
from msgspec.structs import replace

from harness import migrate, records
from harness.errors import UsageError
from harness.output import csv_field, refuse_to_replace
from harness.reports.gather import gather
from harness.reports.packs import archive
from harness.reports.packs.anonymity import Scrubber, leaks
from harness.reports.packs.archive import FILES, GRID, INDEX, MANIFEST, RUNS, Index, Trial
from harness.reports.packs.packed_grid import expand_without_files, manifest_by_names
from harness.reports.packs.verifying import verify_pack
from harness.reports.results import Results
from harness.spec.identity import Identity
from harness.spec.method_copies import METHOD_COPY, read_copy
from harness.spec.options import Options, is_method_file
from harness.spec.yamlfile import SUFFIXES, read_plain
from harness.stored_predictions import PREDICTIONS
from harness.sweep.definition import Cell, Grid, load_grid
from harness.sweep.file import GridFile, Overrides
from harness.sweep.measure_names import parse_measure
from harness.sweep.quoted_rows import Quoted
from harness.sweep.recipe_folder import TRIALS_FILE

_PATHS_IN_A_BENCH_FILE = ("path", "class_order", "names", "sessions")


def pack_grid(reference: str, overrides: Overrides, out: str, path: Path, allow_names: bool) -> list[str]:
    """Write the pack, and return the problems that `harness verify` will find, such as cells that have no run yet."""
    if path.suffix.lower() != ".zip":
        raise UsageError(f"a pack's name ends in .zip, and {path} does not")
    refuse_to_replace(path, "a pack", archive.is_pack)
    results = gather(reference, overrides, out)
    if not results.runs:
        raise UsageError(f"{reference} has no finished run in {out}; run `harness grid` first")
    grid = load_grid(reference, results.manifest.overrides)
    contents = _Contents(Path(out).expanduser(), Scrubber(_paths_in(grid)))
    index = contents.add_grid(grid, results)
    texts = {name: content for name, content in contents.files.items() if not name.endswith(PREDICTIONS)}
    if not allow_names and (found := leaks(texts | {INDEX: msgspec.json.encode(index)})):
        raise UsageError(
            *(f"{leak}, which could tell who you are. Take it out, or add --allow-names" for leak in found)
        )
    archive.write_pack(path, contents.files, index)
    with archive.opened(path) as pack:
        return verify_pack(pack).problems


def _paths_in(grid: Grid) -> Iterator[str]:
    """Yield the paths that a grid uses, both as they are typed and as whole paths."""
    yield str(grid.path.resolve())
    yield from filter(None, [grid.file.quoted_rows, grid.file.recipe_folder, grid.overrides.recipe_folder])
    yield from (parse_measure(entry).file for entry in grid.file.measures)
    for cell in {(cell.row, cell.column): cell for cell in grid.cells}.values():
        for key in ("method", "bench", "backbone", *cell.options.files):
            located = Path(getattr(cell.options, key) or "").expanduser()
            if getattr(cell.options, key) and located.exists():
                yield from (getattr(cell.typed, key), str(located.absolute()), str(located.resolve()))
        if cell.options.bench.lower().endswith(SUFFIXES):
            yield from _paths_in_bench_file(Path(cell.options.bench).expanduser())


def _paths_in_bench_file(file: Path) -> Iterator[str]:
    with suppress(UsageError):
        for key, value in read_plain(file).items():
            if str(key).lower().replace("-", "_") in _PATHS_IN_A_BENCH_FILE and isinstance(value, str):
                yield from (value, str((file.parent / Path(value).expanduser()).resolve()))


class _Contents:
    """The files of a pack, with every path cut short."""

    def __init__(self, out: Path, scrub: Scrubber) -> None:
        self._out, self._scrub = out, scrub
        self._folders: dict[Path, int] = {}
        self._trials: dict[Trial, None] = {}
        self.files: dict[str, bytes] = {}

    def add_grid(self, grid: Grid, results: Results) -> Index:
        # What it extends is written out, since a shipped grid may change.
        file = self._scrubbed(replace(grid.file, extends=None), GridFile)
        packed = expand_without_files(
            grid.name, file, self._scrubbed(grid.overrides, Overrides), self._scrub(grid.columns)
        )
        runs, options = {}, {}
        for cell, packed_cell in zip(grid.cells, packed.cells, strict=True):
            if run := results.filled.get(cell.name):
                launched = results.manifest.runs[cell.request]
                self._add_run(run.folder, cell)
                runs[packed_cell.name] = self._scrubbed(replace(launched, method_files=[]), type(launched))
                options[packed_cell.name] = self._add_inputs(cell, launched.method_files)
        for measure in map(parse_measure, grid.file.measures):
            self._add_file(grid.path.parent / Path(measure.file).expanduser())
        stated = {key: value for key, value in to_builtins(file).items() if value or key == "caption"}
        self.files[GRID] = _as_yaml(stated)
        quoted = self._scrubbed(results.manifest.quoted, list[Quoted])
        self.files[MANIFEST] = manifest_by_names(packed, runs, quoted).to_json()
        return Index(archive.FORMAT, options, list(self._trials))

    def _scrubbed(self, value: Any, kind: Any) -> Any:
        return msgspec.convert(self._scrub(to_builtins(value)), kind)

    def _add_run(self, folder: Path, cell: Cell) -> str:
        """Add a run under its own name, whatever its folder is called now, and return that name."""
        record = records.read_record(folder)
        fields = record.to_dict()
        hashed = {name: fields[name] for name in Identity.__struct_fields__}
        files = run_files(folder) | {records.RECORD: records.json_by_lines(self._scrub(fields) | hashed)}
        # Today's text goes in if it has the same code, since a comment may have been taken out for the pack.
        with suppress(OSError):
            now = {name: (Path(cell.options.method).parent / name).read_bytes() for name in read_copy(folder)}
            if migrate.is_made_of(record.identity, now):
                files |= {f"{METHOD_COPY}/{name}": source for name, source in now.items()}
        self.files |= {f"{RUNS}/{record.context.run}/{name}": content for name, content in files.items()}
        return record.context.run

    def _add_inputs(self, cell: Cell, method_files: list[str]) -> Options:
        """Add the user's small files, and return the options as the pack has them."""
        options, files = to_builtins(cell.options), dict(cell.options.files)
        if is_method_file(cell.options.method):
            for name in method_files:
                if name.endswith(SUFFIXES):
                    self._add_file(Path(cell.options.method).resolve().parent / name)
        if cell.options.bench.lower().endswith(SUFFIXES):
            files["bench"] = cell.options.bench
        packed = {key: self._add_file(Path(name).expanduser()) for key, name in files.items()}
        if cell.options.recipe_file and (trials := Path(cell.options.recipe_file).with_name(TRIALS_FILE)).exists():
            self._add_trials(trials, cell)
        return msgspec.convert(self._scrub(options) | {key: name for key, name in packed.items() if name}, Options)

    def _add_trials(self, path: Path, cell: Cell) -> None:
        place = {"row": cell.row, "benchmark": cell.column}
        for line in csv.DictReader(path.read_text("utf-8").splitlines()):
            if all(line.get(key) == csv_field(name) for key, name in place.items()):
                if (self._out / line["run"] / records.RECORD).exists():
                    line["run"] = self._add_run(self._out / line["run"], cell)
                self._trials[self._scrubbed(line | place, Trial)] = None

    def _add_file(self, path: Path) -> str | None:
        if not path.is_file():
            return None
        name = f"{FILES}/{self._folders.setdefault(path.resolve().parent, len(self._folders) + 1)}/{path.name}"
        is_yaml = path.suffix.lower() in SUFFIXES
        self.files[name] = _as_yaml(self._scrub(read_plain(path))) if is_yaml else path.read_bytes()
        return name


def _as_yaml(content: Any) -> bytes:
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True).encode()


def run_files(folder: Path) -> dict[str, bytes]:
    """Return the files that show a run's result, without its model."""
    files = {f"{METHOD_COPY}/{name}": source for name, source in read_copy(folder).items()}
    # The record goes last, since it makes a run count as finished.
    for name in (PREDICTIONS, records.RECORD):
        if (folder / name).exists():
            files[name] = (folder / name).read_bytes()
    return files
