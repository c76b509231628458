"""Reads a source's files as one table, if they have one reading."""

from pathlib import Path

from msgspec.structs import replace

from benchmarks.errors import DataError, quoted
from benchmarks.layout.images import unread_files
from benchmarks.layout.reader import Reader
from benchmarks.layout.readings import Readings
from benchmarks.layout.search import EXPECTED, Search
from benchmarks.layout.table import Table
from benchmarks.sources.base import Source
from benchmarks.spec import Spec


def read_table(source: Source, spec: Spec, untrained_ok: bool = False) -> Table:
    """With `untrained_ok`, a class may have test images alone, as an old class does when a run is extended."""
    reader = Reader(source, untrained_ok)
    if not reader.images.names:
        raise DataError(f"{source.location} holds no images; {EXPECTED}")
    if spec.train:
        home, readings = Path(spec.file or "").parent, Readings(reader)
        train, test = (tuple(reader.located(place, home) for place in side) for side in (spec.train, spec.test))
        readings.add(replace(spec, train=train, test=() if test == train else test))
        table = readings.only()
    else:
        table = Search(reader, spec).table()
    used = {row.image for row in table.rows}
    if unused := [name for name in reader.images.names if name not in used]:
        table.notes.append(f"{len(unused):,} other images are not used, such as {min(unused)}")
    if unread := unread_files(source, used.union(unused)):
        table.notes.append(f"files beside the images that are not read as images: {quoted(unread, 3)}")
    return table
