"""`harness pool`: one report from the packs or the folders of runs of several people."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.files import write_atomically
from benchmarks.findings import Finding, Kind
from harness import records
from harness.errors import UsageError, writing
from harness.records import Record
from harness.reports.collect import collect
from harness.reports.gather import gather
from harness.reports.packs.archive import RUNS, checked_manifest, opened
from harness.reports.packs.packing import run_files
from harness.reports.packs.run_checks import run_problems
from harness.reports.results import Results
from harness.spec.folders import FolderIndex
from harness.sweep.definition import ShownCell
from harness.sweep.file import Overrides
from harness.sweep.manifest import POOLED, Launched, Manifest, manifest_path, read_manifest

_BY_PRODUCT = re.compile(rf"({POOLED}|-\d+-trials-\w+)$")


class _Run(NamedTuple):
    source: Path
    name: str
    result: object
    files: dict[str, bytes]


def pool_sources(sources: Sequence[str | Path], grid: str | None, out: Path) -> Results:
    """Copy the sources' runs into `out`, with a manifest of them all. Where two fill one cell, the later one counts."""
    if not sources:
        raise UsageError("give at least one pack or folder of runs")
    pooled = _Pooled()
    for source in (Path(each).expanduser() for each in sources):
        with _opened_source(source, grid) as results:
            pooled.add(source, results)
    pooled.require_whole_rows()
    manifest = pooled.manifest()
    with writing(out):
        _copy({run.hash: pooled.runs[run.hash] for run in manifest.runs.values()}, out)
        write_atomically(manifest_path(out, manifest.name), manifest.to_json())
    results = collect(manifest, out)
    results.warnings.extend(pooled.warnings)
    return results


class _Pooled:
    def __init__(self) -> None:
        self._manifests: list[Manifest] = []
        self._cells: dict[str, ShownCell] = {}
        self._launched: dict[str, Launched] = {}
        self._records: dict[str, Record] = {}
        self.runs: dict[str, _Run] = {}
        self.warnings: list[str] = []

    def add(self, source: Path, results: Results) -> None:
        self._manifests.append(manifest := results.manifest)
        self.warnings += [f"{source}: {warning}" for warning in results.warnings]
        for cell in manifest.cells:
            named = replace(cell, request=cell.name)  # a request may hold its owner's paths
            if record := results.filled.get(cell.name):
                launched = manifest.runs[cell.request]
                if clash := self._add_run(source, cell.name, record):
                    self.warnings.append(f"{cell.name}: {clash}.")
                    launched = replace(launched, findings=[*launched.findings, Finding(Kind.POOLING, clash)])
                self._records[cell.name] = record
                self._cells[cell.name], self._launched[cell.name] = named, launched
            self._cells.setdefault(cell.name, named)

    def _add_run(self, source: Path, cell: str, record: Record) -> str | None:
        """Add a run, and return how it clashes with an earlier source's, if it does."""
        run_hash = record.context.hash
        if causes := list(run_problems(record.folder, run_hash)):
            raise UsageError(*(f"{source}: {cell}: {cause}" for cause in causes))
        earlier_cell, earlier_run = self._launched.pop(cell, None), self.runs.get(run_hash)
        self.runs[run_hash] = _Run(source, record.folder.name, _result_of(record), run_files(record.folder))
        if earlier_cell and earlier_cell.hash != run_hash:
            return f"the sources have different runs for a cell; the one in {source} counts"
        if earlier_run and earlier_run.result != _result_of(record):
            return (
                f"{earlier_run.source} and {source} got different results from the same run; the one in {source} counts"
            )
        return None

    def require_whole_rows(self) -> None:
        """Refuse a title that stands for two methods, or a mean whose runs have unlike claims to be tuned."""
        first_of_row: dict[str, str] = {}
        first_of_mean: dict[tuple[str, str], str] = {}
        for name, record in self._records.items():
            cell = self._cells[name]
            other = first_of_row.setdefault(cell.row, name)
            if _code_of(record) != _code_of(self._records[other]):
                raise UsageError(f"{other} and {name} are runs of different code; give one of the rows another title")
            other = first_of_mean.setdefault((cell.row, cell.column), name)
            if record.description.origin.tuning != self._records[other].description.origin.tuning:
                raise UsageError(f"{other} and {name} were not tuned alike; give one of the rows another title")

    def manifest(self) -> Manifest:
        """Return the first source's manifest with all rows and cells. A row that lacks a column gets an empty cell."""
        first, cells = self._manifests[0], list(self._cells.values())
        rows = {title: row for each in self._manifests for title, row in each.rows.items()}
        filled = {(cell.row, cell.column) for cell in cells}
        for row, column in product(rows, dict.fromkeys(cell.column for cell in cells)):
            if (row, column) not in filled:
                cells.append(replace(cells[0], row=row, column=column, request="", overruled={}))
        name = first.name.removesuffix(POOLED) + POOLED
        return replace(first, name=name, file=None, overrides=Overrides(), rows=rows, cells=cells, runs=self._launched)


def _code_of(record: Record) -> object:
    identity = record.identity
    return identity.deciding["method"], identity.method_version, identity.method_digest


def _result_of(record: Record) -> object:
    return record.context.predictions, record.measured.accuracy


@contextmanager
def _opened_source(path: Path, grid: str | None) -> Iterator[Results]:
    """Yield a source's results. Those of a folder are what `harness report` would show there."""
    if not path.is_dir():
        with opened(path) as pack:
            yield collect(pack.manifest, pack.folder / RUNS)
        return
    manifests = {file.stem: file for file in sorted(manifest_path(path, "").parent.glob("*.json"))}
    if not manifests:
        raise UsageError(f"{path} is no grid's --out. Copy single runs' folders into yours, and use `harness grid`")
    names = (
        [Path(grid).stem] if grid else [name for name in manifests if not _BY_PRODUCT.search(name)] or list(manifests)
    )
    if len(names) > 1 or names[0] not in manifests:
        raise UsageError(f"say with --grid which grid of {path} to pool; it has: {', '.join(manifests)}")
    if not (manifest := read_manifest(manifests[names[0]])).cells:
        raise UsageError(
            f"{manifests[names[0]]} is from an older release; run its `harness grid` again, which trains nothing"
        )
    grid_file = manifests[names[0]].parent / (checked_manifest(manifest).file or "")
    if grid_file.is_file() and grid_file.stem == names[0]:
        yield gather(str(grid_file), Overrides(), str(path))
    else:
        yield collect(manifest, path)


def _copy(runs: dict[str, _Run], out: Path) -> None:
    """Copy the runs that `out` lacks. Nothing is copied if it has one of them in another state."""
    present, missing = FolderIndex(out), []
    for run_hash, run in runs.items():
        folder = present.find(run_hash) or out / run.name
        if (folder / records.RECORD).exists():
            if _result_of(records.read_record(folder)) != run.result:
                raise UsageError(f"{folder} has another result than the same run in {run.source}; use another --out")
        elif (folder / records.CHECKPOINT).exists():
            raise UsageError(f"{folder} is half trained, and {run.source} has it whole; use another --out")
        else:
            missing.append((folder, run))
    for folder, run in missing:
        for name, content in run.files.items():
            write_atomically(folder / name, content)
