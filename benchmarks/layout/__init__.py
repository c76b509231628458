"""Reads a source's files as one table, if they have one reading."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from benchmarks.errors import DataError, quoted
from benchmarks.files import as_text
from benchmarks.layout.images import unread_files
from benchmarks.layout.reader import Reader
from benchmarks.layout.search import LIST_SUFFIXES, Search, Sides, by_domain
from benchmarks.layout.table import Senseless, Table
from benchmarks.layout.words import role_of, split_named
from benchmarks.sources.base import OTHER_FORMATS, Source
from benchmarks.spec import Spec

EXPECTED = "train/<class>/<image> beside test/<class>/<image>, one folder of <class>/<image>, or lists of images"
_MOST_READINGS = 8
_TESTS = {"test", "val"}
_CHOICES = ("train", "test", "class_depth", "path_column", "label_column", "label_word", "domain_column")
_CHOICES += ("split_column", "train_rows", "test_rows", "domains")


class Readings:
    """The different tables that the data gives, and what stands in the way of others."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.tables: list[tuple[Spec, Table]] = []
        self.faults: list[str] = []

    def add(self, spec: Spec) -> None:
        senseless, sensible = [], False
        for choice, outcome in self._outcomes(spec):
            if len(self.tables) >= _MOST_READINGS:
                return
            sensible |= not isinstance(outcome, Senseless)
            if isinstance(outcome, DataError):
                (senseless if isinstance(outcome, Senseless) else self.faults).append(str(outcome))
            elif not any(table.equals(outcome) for _, table in self.tables):
                self.tables.append((choice, outcome))
        self.faults += [] if sensible else senseless[:1]

    def _outcomes(self, spec: Spec) -> Iterator[tuple[Spec, Table | DataError]]:
        try:
            yield from self._reader.readings(spec)
        except DataError as error:
            yield spec, error

    def only(self) -> Table:
        faults, location = list(dict.fromkeys(self.faults)), self._reader.source.location
        if len(self.tables) == 1 and not faults:
            return self.tables[0][1]
        lines = [f"- {fault}" for fault in faults[:_MOST_READINGS]]
        if not self.tables:
            raise DataError(faults[0] if len(faults) == 1 else "\n".join([f"{location} cannot be read:", *lines]))
        problem = "has files that seem to give labels or a split, and cannot be followed" if faults else ""
        advice = "Save the reading that you mean as a benchmark file, such as mine.yaml, and give that as --bench."
        files = (_benchmark_file(spec, table, location) for spec, table in self.tables)
        raise DataError("\n".join([f"{location} {problem or 'has more than one reading'}.", *lines, advice, *files]))


def _benchmark_file(spec: Spec, table: Table, location: str) -> str:
    domains = spec.domains or tuple(sorted({row.domain for row in table.rows if row.split == "train"} - {""}))
    name = spec.name if spec.file else re.sub(r"[^\w.+-]+", "-", f"my-{spec.name}")[:60]
    lines = ["", f"# {table.counts}: {quoted(sorted({row.label for row in table.rows}), 3)}"]
    if domains and not spec.domains:
        lines.append(f"# As with --domains {','.join(domains)!r}. Without the last line, the domains are pooled.")
    values = {"name": name, "path": location} | {key: getattr(spec, key) for key in _CHOICES} | {"domains": domains}
    for key, value in values.items():
        value = value[0] or "." if isinstance(value, tuple) and len(value) == 1 else value
        lines += [f"{key}: {json.dumps(value, ensure_ascii=False)}"] if value else []
    return "\n".join(lines)


def read_table(source: Source, spec: Spec, untrained_ok: bool = False) -> Table:
    """With `untrained_ok`, a class may have test images alone, as an old class does when a run is extended."""
    reader = Reader(source, untrained_ok)
    if not reader.images.names:
        raise DataError(f"{source.location} holds no images; expected {EXPECTED}. {OTHER_FORMATS}")
    readings = Readings(reader)
    if spec.train:
        home = Path(spec.file or "").parent
        train, test = (tuple(reader.located(place, home) for place in side) for side in (spec.train, spec.test))
        readings.add(replace(spec, train=train, test=() if test == train else test))
    else:
        _search(reader, spec, readings)
    table = readings.only()
    if (
        untrained_ok
        and not (spec.train or table.counts.test)
        and {split_named(part) for part in reader.root("", False).split("/")} & _TESTS
    ):
        table = table._replace(rows=[row._replace(split="test") for row in table.rows])
    used = {row.image for row in table.rows}
    if unused := [name for name in reader.images.names if name not in used]:
        table.notes.append(f"{len(unused):,} other images are not used, such as {min(unused)}")
    if unread := unread_files(source, used.union(unused)):
        table.notes.append(f"files beside the images that are not read as images: {quoted(unread, 3)}")
    if not (spec.train or table.counts.test) and (outside := _lists_outside(Path(source.location))):
        table.notes.append(f"lists beside the data are followed only if a benchmark file names them: {quoted(outside)}")
    return table


def _search(reader: Reader, spec: Spec, readings: Readings) -> None:
    def add(sides: list[Sides]) -> None:
        domains = by_domain(sides)
        for train, test in domains if spec.domains and domains else domains + sides:
            readings.add(replace(spec, train=(train,), test=(test,) if test else ()))

    # A shipped benchmark is read as the papers read it, whatever else its folders hold.
    is_shipped = bool(spec.download and not spec.file and not spec.domains)
    search = Search(reader, with_lists=False)
    if (is_shipped or spec.class_depth) and any(test for _, test in search.by_split_folders()):
        spec = replace(spec, class_depth=spec.class_depth or 1)
    else:
        search = Search(reader, with_lists=True)
    readings.faults += search.faults
    add(list(search.by_lists()))
    listed = [table for _, table in readings.tables]
    # By Hugging Face's convention, the labels in its metadata count and the folders do not.
    if listed and any(item.is_metadata for item in search.lists.values()):
        return
    add(folders := list(search.by_split_folders()))
    root = reader.root("", is_split=False)
    if search.holds_splits(root) and not (spec.class_depth and not folders):
        if not (readings.tables or folders):
            readings.faults.append(
                f"cannot tell whether the folders in {reader.source.describe(root)} are classes or splits. Splits need "
                "class folders inside, or lists of labels. For classes, say `class_depth: 1` in a benchmark file"
            )
    elif not any(search.holds_splits(posixpath.dirname(train)) for train, _ in folders):
        could_be_classes = len(reader.children[root]) >= (1 if reader.untrained_ok else 2)
        if could_be_classes and not any(_covers(table, reader, root) for table in listed):
            readings.add(replace(spec, train=("",)))
    if not (readings.tables or readings.faults):
        raise DataError(f"{reader.source.location} has no classes to learn; expected {EXPECTED}. {OTHER_FORMATS}")
    for _, table in readings.tables[:1]:
        # Drawing a split of our own, when the data names its test images, would pass for the real one.
        tests = [] if table.counts.test else [item for item in search.lists.values() if item.role in ("test", "val")]
        used = {row.image for row in table.rows} if tests else set()
        named = (item.name for item in tests if any(used.issuperset(found) for found in item.images() if found))
        readings.faults += [f"{name} lists test images, and no list has the other images" for name in named]


def _covers(table: Table, reader: Reader, root: str) -> bool:
    """Lists leave the folders in `root` nothing to say: they add a split to those classes, or lie within one folder."""
    tops = {row.image.removeprefix(root).lstrip("/").partition("/")[0] for row in table.rows}
    is_within = len(tops) == 1 and 2 * len(table.rows) >= len(reader.images.names)
    return is_within or (table.follows_folders and table.counts.test > 0)


def _lists_outside(data: Path) -> list[str]:
    """A training list and a test list in the folder that holds the data."""
    with suppress(OSError):
        names = [as_text(path.name) for path in data.parent.iterdir() if path.suffix.lower() in LIST_SUFFIXES]
        if data.exists() and {"train"} < set(map(role_of, names)) - {""}:
            return sorted(filter(role_of, names))
    return []
