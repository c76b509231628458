"""Whether a cell's stored run is still the one that `harness grid` would make.

The answer comes from planning the cell again, exactly as a launch does. That imports the method, so it is skipped while
no file that the plan reads has changed.
"""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from benchmarks.files import digest_of
from benchmarks.spec import Spec
from harness.errors import UsageError, as_usage_error
from harness.grids.definition import Cell
from harness.grids.manifest import Entry
from harness.inputs.benches import Bench, find_bench, shipped_spec
from harness.inputs.code import code_digest, sources_code
from harness.inputs.options import PROFILES, Options, is_method_file
from harness.inputs.recipes import recipe_paths
from harness.inputs.shipped_code import ROOT, SEAL, current_digests
from harness.inputs.yamlfile import SUFFIXES
from harness.records import PROTOCOL_VERSION, Record

if TYPE_CHECKING:
    from harness.planning.plan import Plan


class Freshness:
    def __init__(self, out: Path) -> None:
        self._out = out
        self._ours, self._file, self._planner = cache(_our_files), cache(_file_digest), cache(self._new_planner)
        self._bench_files = cache(_bench_files)

    def stamped(self, entry: Entry, cell: Cell, plan: "Plan") -> Entry:
        """The entry, with what lets a later report see that nothing has changed."""
        method = plan.entry
        paths = [file.path for file in method.files.values()]
        paths += [path for each in (method, *method.ancestors()) if method.files for path in recipe_paths(each.path)]
        files = [os.path.relpath(path, method.path.parent) for path in paths]
        stamps = {
            "files": files,
            "inputs": self._inputs(cell.options, files),
            "method_code": sources_code(method.sources),
        }
        return replace(entry, definition=cell.definition, resources=cell.resources, **stamps)

    def current(self, entry: Entry, cell: Cell, record: Record) -> Entry | None:
        """The entry, brought up to date, or None if its run is stale."""
        same_cell = entry.definition == cell.definition
        if same_cell and entry.inputs == self._inputs(cell.options, entry.files):
            return entry
        if not (same_cell or entry.resources == cell.resources):
            return None
        if is_method_file(cell.options.method) and not Path(cell.options.method).exists():
            return entry if same_cell else None
        try:
            with as_usage_error():
                return self._planned_again(entry, cell, record)
        except ImportError:
            # Without torch nothing can be planned. A manifest of release 0.1 has no stamps that could show a change.
            return entry if same_cell and entry.inputs is None else None
        except UsageError:
            return None

    def _planned_again(self, entry: Entry, cell: Cell, record: Record) -> Entry | None:
        from harness.grids.survey import plan_cell
        from harness.planning.plan import Contents

        stored, described, options = record.identity, entry.description, cell.options
        planner, copies = self._planner(stored.device, described.bench)
        precision: Any = stored.precision if options.precision == "auto" else options.precision
        backbone = described.backbone if options.backbone else None
        plan = plan_cell(planner, cell._replace(options=replace(options, precision=precision, backbone=backbone)))
        names = [name for _, name in sorted(zip(stored.class_order, record.context.class_names, strict=True))]
        contents = Contents(names, stored.data_digest, stored.weights_digest, stored.normalise)
        if options.normalise == "backbone" and not stored.normalise:
            return None
        if all(plan.identity(contents, text) != stored for text in copies.equal_to(plan.entry)):
            return None
        description = plan.description(len(names), described.published_split, described.known_as)
        return self.stamped(replace(entry, description=description), cell, plan)

    def _new_planner(self, device: str, bench_name: str) -> tuple[Any, Any]:
        import torch

        from harness.planning.method_copies import Copies
        from harness.planning.plan import Planner

        def bench(reference: str) -> Bench:
            """A report needs no data."""
            if shipped_spec(reference) or Path(reference).expanduser().exists():
                return find_bench(reference)
            return Bench(Spec(name=bench_name), "images", reference)

        return Planner(torch.device(device), bench), Copies(self._out)

    def _inputs(self, options: Options, files: list[str]) -> str:
        method = Path(options.method).resolve()
        theirs = [method, *(method.parent / name for name in files)] if is_method_file(options.method) else []
        theirs += [Path(name) for name in (options.recipe_file, options.class_order) if name]
        theirs += self._bench_files(options.bench)
        return digest_of([self._ours(), method.name, [self._file(path) for path in theirs]])[:16]


def _bench_files(reference: str) -> list[Path]:
    if not reference.lower().endswith(SUFFIXES):
        return []
    with suppress(UsageError):
        if order := find_bench(reference).spec.class_order:
            return [Path(reference), Path(order)]
    return [Path(reference)]


def _our_files() -> str:
    data = sorted([SEAL, *(ROOT / "methods").glob("*.yaml"), *(ROOT / "benchmarks/specs").glob("*.yaml")])
    return digest_of(msgspec.to_builtins([PROTOCOL_VERSION, PROFILES, current_digests(), [*map(_file_digest, data)]]))


def _file_digest(path: Path) -> str | None:
    with suppress(OSError):
        content = path.expanduser().read_bytes()
        return code_digest(content) if path.suffix == ".py" else digest_of(content.hex())
    return None
