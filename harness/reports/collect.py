"""Reads the records that a manifest names, and decides which of them may share a mean."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import pandas

from harness import records
from harness.errors import DamagedFile
from harness.records import Record
from harness.reports.results import Absence, Key, Pool, Results
from harness.spec.folders import FolderIndex
from harness.spec.identity import WITHIN_A_MEAN, differences, in_words
from harness.sweep.definition import ShownCell
from harness.sweep.manifest import Launched, Manifest


class _Found(NamedTuple):
    cell: ShownCell
    record: Record

    @property
    def key(self) -> Key:
        return self.cell.row, self.cell.column

    def versions(self) -> dict[tuple[str, str], str]:
        """Return what the cell's names for its weights and its data stood for when it was launched."""
        identity = self.record.identity
        return {
            ("weights", self.cell.backbone): identity.weights_digest,
            ("data", self.cell.data): identity.data_digest,
        }


def collect(manifest: Manifest, out: Path, outdated: Collection[str] = ()) -> Results:
    """Return the results of a manifest. `outdated` are the requests whose runs no longer stand for their cells."""
    folders, found, absent = FolderIndex(out), [], []
    for cell in manifest.cells:
        launched = manifest.runs.get(cell.request)
        record = _record_of(launched, folders) if launched else Absence.MISSING
        if cell.request in outdated:
            absent.append((cell, Absence.STALE if isinstance(record, Record) else Absence.MISSING))
        elif isinstance(record, Record):
            found.append(_Found(cell, record))
        else:
            absent.append((cell, record))
    causes = _superseded(found, list(manifest.runs))
    absent += [(item.cell, Absence.STALE) for item in found if item.cell.name in causes]
    results = _results(manifest, [item for item in found if item.cell.name not in causes])
    for cell, absence in absent:
        results.pools[cell.row, cell.column].absent[absence] += 1
    for name, cause in causes.items():
        results.warnings.append(f"The run of {name} is left out; it differs from later runs in {cause}.")
    return results


def _record_of(launched: Launched, folders: FolderIndex) -> Record | Absence:
    """Return the run as its cell asked for it, or the reason why there is none."""
    folder = folders.find(launched.hash)
    if folder is None:
        return Absence.MISSING
    if not (folder / records.RECORD).exists():
        return Absence.FAILED if (folder / records.FAILURE).exists() else Absence.MISSING
    try:
        record = records.read_record(folder)
    except DamagedFile:
        return Absence.DAMAGED
    if record.context.hash != launched.hash:
        return Absence.STALE
    identity = msgspec.structs.replace(record.identity, **msgspec.to_builtins(launched.restated))
    record = record.with_findings(launched.findings)
    return replace(record, identity=identity).asked_for(launched.origin or record.description.origin)


def _superseded(found: list[_Found], requests_by_age: list[str]) -> dict[str, str]:
    """Return how each cell's run differs from later ones. The latest sets the weights, the data and a pool's terms."""
    age = {request: position for position, request in enumerate(requests_by_age)}
    latest_version: dict[tuple[str, str], str] = {}
    latest_run: dict[Key, Record] = {}
    for item in sorted(found, key=lambda item: age[item.cell.request]):
        latest_version |= item.versions()
        latest_run[item.key] = item.record
    causes = {}
    for item in found:
        replaced = [f"its {name[0]}" for name, digest in item.versions().items() if latest_version[name] != digest]
        if unlike := differences(item.record.identity, latest_run[item.key].identity, WITHIN_A_MEAN):
            causes[item.cell.name] = in_words(unlike)
        elif replaced:
            causes[item.cell.name] = " and ".join(replaced)
    return causes


def _results(manifest: Manifest, found: list[_Found]) -> Results:
    distinct: dict[tuple[Key, str], _Found] = {}
    for item in found:  # several order seeds may give one run
        distinct.setdefault((item.key, item.record.context.hash), item)
    lines = [{"row": cell.row, "column": cell.column} | record.located() for cell, record in distinct.values()]
    frame, pools = pandas.DataFrame(lines, dtype=object), dict[Key, Pool]()
    for cell in manifest.cells:
        pools.setdefault((cell.row, cell.column), Pool(cell, frame))
    for line, item in enumerate(distinct.values()):
        pools[item.key].runs.append(item.record)
        pools[item.key].lines.append(line)
    rows = list(dict.fromkeys(row for row, _ in pools))
    columns = list(dict.fromkeys(column for _, column in pools))
    filled = {cell.name: record for cell, record in found}
    return Results(manifest, _by_group(rows, manifest), columns, pools, frame, filled, [])


def _by_group(rows: list[str], manifest: Manifest) -> list[str]:
    """Return the rows with those of a named group together, where its first row is."""
    groups = [manifest.rows[row].group for row in rows]
    places = {row: groups.index(groups[at]) if groups[at] else at for at, row in enumerate(rows)}
    return sorted(rows, key=places.__getitem__)
