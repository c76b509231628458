"""The ways in which a list's columns could be its paths, its labels and its split."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import product

from msgspec.structs import replace

from benchmarks.layout.lists import MOST_SPLITS, NO_COLUMN, ImageList
from benchmarks.layout.table import number_in
from benchmarks.spec import Spec, spelling


def column_choices(spec: Spec, lists: Sequence[ImageList]) -> Iterator[Spec]:
    """Each way to name the columns that `spec` leaves open. The first list stands for them all."""
    first = lists[0]
    if spec.domains and not spec.domain_column and "domain" in map(spelling, first.titles):
        spec = replace(spec, domain_column="domain")
    taken = [first.column(name) for name in (spec.split_column, spec.domain_column) if name and name != NO_COLUMN]
    free = [index for index in first.free if index not in taken]
    paths = [spec.path_column] if spec.path_column or len(first.paths) == 1 else [_name(i, lists) for i in first.paths]
    labels = [spec.label_column] if spec.label_column else _labels(spec, lists, free)
    for path, label in product(paths, labels):
        yield from _splits(replace(spec, path_column=path, label_column=label), lists, free)


def _name(index: int, lists: Sequence[ImageList]) -> str:
    """Its title, so that other lists may have it in another place, and else its number."""
    title = lists[0].titles[index]
    return title if title and all(item.titles.count(title) == 1 or item.titled for item in lists) else str(index + 1)


def _labels(spec: Spec, lists: Sequence[ImageList], free: list[int]) -> list[str]:
    first = lists[0]
    # The list that labels the test images of class folders may have one image of each.
    if not (spec.label_word or (spec.test and len(lists) == 1)):
        free = [index for index in free if not _counts_rows(index, lists)]
    found = first.titled or [index for index in free if len(first.values[index]) > 1] or free
    # Of two columns that say the same, the first names the classes, so words come before numbers.
    found = sorted(found, key=lambda index: bool(first.header) and None not in map(number_in, first.values[index]))
    names = [_name(index, lists) for index in found]
    folders_may_label = not spec.test and not first.titled and first.has_folders()
    return [*names, NO_COLUMN] if folders_may_label or not names else names


def _counts_rows(index: int, lists: Sequence[ImageList]) -> bool:
    """It differs in every row, and the other lists do not repeat it."""
    if len(lists[0].values[index]) < len(lists[0]):
        return False
    cells = [cell for item in lists if index < len(item.columns) for cell in item.columns[index]]
    return 2 * len(set(cells)) > len(cells)


def _splits(spec: Spec, lists: Sequence[ImageList], free: list[int]) -> Iterator[Spec]:
    first = lists[0]
    if spec.test or spec.train_rows or spec.split_column == NO_COLUMN:
        yield spec
        return
    certain = [first.column(spec.split_column)] if spec.split_column else first.splits
    for index in certain or [index for index in free if _cuts_across_classes(index, first, spec)]:
        for train, test in _divisions(index, first):
            yield replace(spec, split_column=_name(index, lists), train_rows=train, test_rows=test)
    if not certain:
        yield replace(spec, split_column=NO_COLUMN)


def _cuts_across_classes(index: int, item: ImageList, spec: Spec) -> bool:
    """With a few values, as a split does."""
    classes, values = item.cells(spec.label_column, ""), len(item.values[index])
    if spec.label_column == NO_COLUMN:
        classes = [posixpath.dirname(path) for path in item.columns[item.paths[0]]]
    pairs = set(zip(classes, item.columns[index], strict=True))
    return values <= min(MOST_SPLITS, len(item) - 1) and len(pairs) > max(len(set(classes)), values)


def _divisions(index: int, item: ImageList) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
    """The training and the test rows' values. Those that name their splits need no declaration."""
    if index in item.splits:
        return [((), ())]
    values = [value for value, _ in item.values[index].most_common(MOST_SPLITS)]
    if len(values) > 3:
        return [(tuple(values[:-1]), (values[-1],))]
    return [((values[0],), (test,)) for test in values[1:]]
