"""`harness pool`: one report from the packs or the folders of runs of several people."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from msgspec.structs import replace

from benchmarks.files import write_atomically
from harness import records
from harness.errors import UsageError
from harness.reports.collect import Results, collect
from harness.reports.packs.archive import RUNS, checked_manifest, opened
from harness.reports.packs.packing import run_files
from harness.reports.packs.verifying import run_problems
from harness.spec.receipts import Receipt, leave_receipt
from harness.sweep.definition import Place
from harness.sweep.file import Overrides
from harness.sweep.manifest import Manifest, manifest_path, read_manifest


def pool_sources(sources: Sequence[str | Path], grid: str | None, out: Path) -> Results:
    """Copies their runs into `out`. Where two sources fill one cell, the later one counts."""
    manifests, cells, receipts, warnings = [], dict[str, Place](), dict[str, Receipt](), []
    for source in (Path(each).expanduser() for each in sources):
        with _source(source, grid) as (manifest, runs):
            manifests.append(manifest)
            finished = {r.slot: r for r in manifest.receipts if (runs / r.run / records.RECORD).exists()}
            for cell in manifest.cells:
                name = re.sub(r"(, seed \d+) \w+$", r"\1", cell.slot)  # without the flags, which may name paths
                if (receipt := finished.get(cell.slot)) and receipt.definition == cell.definition:
                    _copy(receipt, runs, out, source)
                    if receipts.pop(name, receipt).hash != receipt.hash:
                        warnings.append(f"The sources have different runs for {name}; the one in {source} counts.")
                    cells[name], receipts[name] = replace(cell, slot=name), replace(receipt, slot=name)
                cells.setdefault(name, replace(cell, slot=name))
    places, rows = list(cells.values()), {title: row for each in manifests for title, row in each.rows.items()}
    filled = {(cell.row, cell.column) for cell in places}
    gaps = [key for key in product(rows, dict.fromkeys(cell.column for cell in places)) if key not in filled]
    places += [replace(places[0], row=row, column=column, slot="", definition="", overruled={}) for row, column in gaps]
    pooled = replace(manifests[0], name=f"{manifests[0].name}-pooled", overrides=Overrides(), rows=rows, cells=places)
    results = collect(replace(pooled, receipts=list(receipts.values())), out)
    results.warnings.extend(warnings)
    return results


@contextmanager
def _source(path: Path, grid: str | None) -> Iterator[tuple[Manifest, Path]]:
    if not path.is_dir():
        with opened(path) as pack:
            yield pack.manifest, pack.folder / RUNS
        return
    found = sorted(path.glob(f"{manifest_path('', Path(grid).stem if grid else '*')}"))
    if not (names := ", ".join(each.stem for each in path.glob(str(manifest_path("", "*"))))):
        raise UsageError(f"{path} is no grid's --out. Copy single runs' folders into yours, and use `harness report`")
    if len(found) != 1:
        raise UsageError(f"say with --grid which grid of {path} to pool; it has: {names}")
    if not (manifest := read_manifest(found[0])).cells:
        raise UsageError(f"{found[0]} is from an older release; run its `harness grid` again, which trains nothing")
    yield checked_manifest(manifest), path


def _copy(receipt: Receipt, runs: Path, out: Path, source: Path) -> None:
    if causes := list(run_problems(runs / receipt.run, receipt.hash)):
        raise UsageError(*(f"{source}: {receipt.slot}: {cause}" for cause in causes))
    if not (out / receipt.run / records.RECORD).exists():
        if (out / receipt.run / records.CHECKPOINT).exists():
            raise UsageError(f"{out / receipt.run} is half trained, and {source} has it whole; use another --out")
        # The record goes last, since it makes the run count as finished.
        for name, content in sorted(run_files(runs / receipt.run).items(), key=lambda file: file[0] == records.RECORD):
            write_atomically(out / receipt.run / name, content)
    leave_receipt(receipt, out)
