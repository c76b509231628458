"""`harness data fetch`, `add` and `info`."""

from argparse import Namespace
from collections import Counter
from contextlib import nullcontext, suppress
from pathlib import Path

from benchmarks.dataset import Dataset, Sample, read_dataset
from benchmarks.errors import DataError
from benchmarks.findings import Kind
from benchmarks.layout.table import Ledger
from benchmarks.library import Library, counts_of
from benchmarks.scenarios import untested_classes
from benchmarks.splits import Split, parse_split
from benchmarks.store import PixelStore
from harness.errors import Problems, UsageError
from harness.spec.benches import Bench, find_bench
from harness.spec.matching import choose
from harness.terminal import first_few, say

_TINY_CLASS = 5


def fetch(arguments: Namespace) -> None:
    library, problems = Library(arguments.data_dir), Problems()
    for bench in [_named(reference) for reference in arguments.benches]:
        with problems.noting():
            print(f"{bench.spec.name} is ready: {library.obtain(bench.spec, bench.reference, say)}")
    problems.raise_if_any()


def add(arguments: Namespace) -> None:
    library, bench = Library(arguments.data_dir), _named(arguments.bench)
    _describe(bench, library.add(bench.spec, Path(arguments.path), say), library, None)


def info(arguments: Namespace) -> None:
    domains = tuple(filter(None, (arguments.domains or "").split(",")))
    library, bench = Library(arguments.data_dir), find_bench(arguments.bench).over(domains)
    spec = bench.spec
    if not spec.path and not library.is_ready(spec):
        _print_origin(bench)
        print(
            f"Expected: {spec.counts or 'any classes'}; split {spec.split or first_few(spec.domains) or 'by default'}"
        )
        fetching = f"`harness data fetch {bench.reference}`, or " if spec.download else ""
        print(f"It is not on this machine: use {fetching}`harness data add {bench.reference} PATH`")
        return
    location = str(spec.path) if bench.kind == "images" else library.obtain(spec, bench.reference, say)
    dataset = read_dataset(location, library.cache_dir, spec)
    PixelStore(dataset, library.cache_dir, say)
    _describe(bench, dataset, library, arguments.split)


def _named(reference: str) -> Bench:
    bench = find_bench(reference)
    if bench.kind == "images":
        raise UsageError(f"{reference} is not a benchmark's name or YAML file; such data is used directly as --bench")
    return bench


def _print_origin(bench: Bench) -> None:
    print(bench.title)
    for label, text in (("Source", bench.spec.source), ("Terms", bench.spec.terms)):
        if text:
            print(f"{label}: {text}")


def _describe(bench: Bench, dataset: Dataset, library: Library, split_text: str | None) -> None:
    sizes = Counter(sample.label for sample in dataset.train)
    _print_origin(bench)
    print(f"Location: {dataset.source.location}")
    print(f"Contents: {counts_of(dataset)}; {min(sizes.values())} to {max(sizes.values())} training images per class")
    print(f"Classes: {first_few(dataset.class_names)}")
    if bench.spec.domains:
        _print_domains(dataset)
        for name in bench.spec.domains:
            choose("domain", name.strip(), sorted({sample.domain for sample in dataset.train}))
    else:
        _print_tasks(bench, dataset, split_text)
    _print_match(bench, dataset, library)
    _print_ledger(dataset.ledger)
    for note in dataset.notes:
        print(f"Note: {note}")
    for finding in dataset.findings:
        if finding.kind != Kind.LEFT_OUT:  # the ledger has given these
            print(f"Warning: {finding.text}")
    _print_oddities(dataset, sizes)


def _print_domains(dataset: Dataset) -> None:
    train, test = (Counter(sample.domain for sample in part) for part in (dataset.train, dataset.test))
    for domain in sorted(train | test):
        print(f"Domain {domain}: {train[domain]:,} training and {test[domain]:,} test images")


def _print_tasks(bench: Bench, dataset: Dataset, split_text: str | None) -> None:
    classes, text = len(dataset.class_names), split_text or bench.spec.split
    split = parse_split(text) if text else Split.default(classes)
    # A benchmark's usual split may not suit other data that was added under its name.
    with nullcontext() if split_text else suppress(DataError):
        tasks = [str(len(task)) for task in split.tasks(classes)]
        print(f"Tasks: {len(tasks)} under {split}, of {first_few(tasks)} classes")


def _print_match(bench: Bench, dataset: Dataset, library: Library) -> None:
    spec, match = bench.spec, library.match(bench.spec, dataset)
    if not (bench.kind == "shipped" and spec.counts and spec.counts.test):
        return print("Published split: this data has none")
    verdicts = {
        "checksum": "yes, by its checksum",
        "counts": "yes, by its counts; the images themselves cannot be checked",
        None: "no. Runs on it are never set against published figures",
    }
    print(f"Published split: {verdicts[match]}")
    if match == "checksum" and spec.counts != counts_of(dataset):
        print(f"Note: we expected {spec.counts}, but those counts are second-hand")


def _print_ledger(ledger: Ledger) -> None:
    rows = f", and {ledger.rows_used:,} of {ledger.rows:,} rows" if ledger.rows else ""
    print(f"Used: {ledger.images_used:,} of {ledger.images:,} images{rows}")
    for entry in ledger.left_out:
        print(f"Left out: {entry.number:,} {entry.unit}, because {entry.reason}, such as {entry.example}")
    if ledger.strays:
        print(f"Other files, which name no image: {first_few(ledger.strays, 5)}")


def _print_oddities(dataset: Dataset, sizes: Counter[int]) -> None:
    names = dataset.class_names
    in_train: dict[str, Sample] = {sample.digest: sample for sample in dataset.train}
    tiny = [f"{names[label]} ({count})" for label, count in sizes.items() if count < _TINY_CLASS]
    copies = [f"{each.name} = {in_train[each.digest].name}" for each in dataset.test if each.digest in in_train]
    oddities = {
        f"Classes with fewer than {_TINY_CLASS} training images": tiny,
        "Classes with no test image": untested_classes(dataset),
        "Images in both splits": copies,
    }
    for heading, items in oddities.items():
        if items:
            print(f"{heading}: {len(items)}: {first_few(items)}")
