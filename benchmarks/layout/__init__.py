"""Reads a source's files as one table, which accounts for all of them."""

from pathlib import Path

from msgspec.structs import replace

from benchmarks.errors import DataError, quoted
from benchmarks.layout.agreement import check_folders, check_side_files
from benchmarks.layout.contents import Contents
from benchmarks.layout.domains import check_domains
from benchmarks.layout.ledger import NOT_NAMED, close_ledger, stated_reasons, unused_images
from benchmarks.layout.places import located
from benchmarks.layout.presets import lists_by_domain, presets, split_folders, suggestions
from benchmarks.layout.reader import Reader
from benchmarks.layout.refusal import refusal
from benchmarks.layout.table import Keys, Question, Table
from benchmarks.sources.base import OTHER_FORMATS, Source
from benchmarks.spec import Spec
from benchmarks.split_names import split_in, split_named

_EXPECTED = f"expected train/<class>/ beside test/<class>/, one folder of <class>/, or lists of images. {OTHER_FORMATS}"


def read_table(source: Source, spec: Spec, untrained_ok: bool = False) -> Table:
    """Read the data as its benchmark file says, or else by the preset that explains all of it.

    With `untrained_ok`, a class may have only test images, as an old class has when a run is extended.
    """
    contents = Contents(source)
    if not contents.images.names:
        causes = "".join(f"{name}: {cause}. " for name, cause in source.unopened.items())
        if packed := contents.archives_in(""):
            causes += f"unpack {quoted(packed)} first. "
        raise DataError(f"{source.location} holds no images; {causes}{_EXPECTED}")
    if spec.train:
        return _read_declared(contents, _with_places_located(spec, contents), untrained_ok)
    # A shipped benchmark is read as the papers read it, whatever else its folders hold.
    is_shipped = spec.download and not spec.file
    layouts = split_folders(contents.tree) if is_shipped else []
    if len({keys["train"] for keys in layouts}) == 1:
        return _read_declared(contents, replace(spec, class_depth=1, **layouts[0]), untrained_ok)
    return _read_by_preset(contents, spec, untrained_ok)


def _with_places_located(spec: Spec, contents: Contents) -> Spec:
    home = Path(spec.file or "").parent
    train = tuple(located(place, home, contents) for place in spec.train)
    test = tuple(located(place, home, contents) for place in spec.test)
    return replace(spec, train=train, test=() if test == train else test)


def _read_declared(contents: Contents, spec: Spec, untrained_ok: bool) -> Table:
    try:
        table = Reader(contents, spec, untrained_ok).read()
    except Question as question:
        raise refusal([str(question)], question.answers, contents, spec, untrained_ok) from None
    if spec.domains:
        check_domains(table, spec, is_declared=True)
    close_ledger(table, contents, dict.fromkeys(unused_images(table, contents), NOT_NAMED))
    return table


def _read_by_preset(contents: Contents, spec: Spec, untrained_ok: bool) -> Table:
    problems = list(contents.side_files.unread.values())
    drafts: list[Keys] = []
    for keys in presets(contents, spec):
        try:
            return _explaining_all(contents, replace(spec, **keys), untrained_ok)
        except DataError as error:
            problems.append(f"read as {_described(keys)}: {error}")
            answers = error.answers if isinstance(error, Question) else [{}]
            drafts += [keys | answer for answer in answers]
    if not drafts:
        problems += [f"{name} is not followed: {cause}" for name, cause in contents.side_files.unopened.items()]
        problems.append(f"it has no classes to learn; {_EXPECTED}")
    drafts = [*lists_by_domain(contents), *drafts, *suggestions(contents, spec)]
    raise refusal(problems, drafts, contents, spec, untrained_ok)


def _explaining_all(contents: Contents, spec: Spec, untrained_ok: bool) -> Table:
    """Read the data by one preset, and refuse it if any image, side file or domain is left without a reason."""
    reader = Reader(contents, spec, untrained_ok)
    table = reader.read()
    check_folders(reader)
    reasons = stated_reasons(table, contents)
    check_side_files(table, contents, reasons)
    if spec.domains:
        check_domains(table, spec, is_declared=False)
    close_ledger(table, contents, reasons)
    if not table.has_split:
        table.notes += _lists_beside(contents.source)
        if untrained_ok and any(split_named(name) in ("test", "val") for name in contents.tree.top.split("/")):
            table.rows = [row._replace(split="test") for row in table.rows]
    return table


def _lists_beside(source: Source) -> list[str]:
    """Return a note if files such as train.txt and test.txt lie beside the data, where they are not read."""
    location = Path(source.location)
    if not location.is_absolute():
        return []
    suffixes = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".yaml")
    names = sorted(path.name for path in location.parent.glob("*") if path.suffix in suffixes and split_in(path.name))
    if {"train"} < set(map(split_in, names)):
        return [f"lists beside the data need a benchmark file: {quoted(names)}"]
    return []


def _described(keys: Keys) -> str:
    return " and ".join(place or "one folder of classes" for place in (*keys["train"], *keys["test"]))
