"""Says which columns of a list hold the paths, the classes, the split and the domains, or asks."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.errors import DataError, quoted
from benchmarks.layout.labels import are_numbers, pair_off
from benchmarks.layout.lists import Column, ImageList
from benchmarks.layout.table import Keys, Question
from benchmarks.spec import NO_COLUMN, Spec, spelling
from benchmarks.split_names import split_in

_NAME_TITLE = re.compile(r"(fine|coarse)?(label|class|category|target|species)\w*")


class Choice(NamedTuple):
    """The columns of one list that are used. With no column of labels, the folders are the classes."""

    path: Column
    label: Column | None
    split: Column | None
    domain: Column | None


def choose_columns(lists: Sequence[ImageList], spec: Spec, folder_classes: set[str]) -> list[Choice]:
    """Choose the columns of the lists that are read together. `folder_classes` are those of any class folders."""
    label = _label_column(lists, spec, folder_classes)
    choices = []
    for item in lists:
        _require_titles(item)
        own_label = _counterpart(label, lists[0], item) if label else None
        choices.append(Choice(_path_column(item, spec), own_label, _split_column(item, spec), _domain(item, spec)))
    return choices


def _require_titles(item: ImageList) -> None:
    """Refuse cells beyond the header, which are the rest of a label with a comma. A first column may be an index."""
    for column in item.columns[1:]:
        if item.has_header and not column.title and any(column.cells):
            row = next(row for row, cell in enumerate(column.cells) if cell)
            raise DataError(
                f"{item.place(row)} has a cell with no column name; name that column, or quote a label with a comma"
            )


def _path_column(item: ImageList, spec: Spec) -> Column:
    if spec.path_column:
        return item.column(spec.path_column)
    if len(item.paths) == 1:
        return item.paths[0]
    # Columns such as `filename` and `path` name the same images, and one of them may do so more exactly.
    exactest = min(item.paths, key=lambda column: sum(map(len, item.matches(column))))
    for other in item.paths:
        if not all(set(own) <= set(its) for own, its in zip(item.matches(exactest), item.matches(other), strict=True)):
            keys = [column.key for column in item.paths]
            problem = f"the columns {quoted(keys)} of {item.shown} all name images; set `path_column`"
            raise Question(problem, [{"path_column": key} for key in keys])
    return exactest


def _domain(item: ImageList, spec: Spec) -> Column | None:
    if spec.domain_column:
        return item.column(spec.domain_column)
    return item.find("domain") if spec.domains else None


def _label_column(lists: Sequence[ImageList], spec: Spec, folder_classes: set[str]) -> Column | None:
    """Return the first list's column of classes: the one called `label` or `class`, or else the only one."""
    first = lists[0]
    if spec.label_column:
        return None if spec.label_column == NO_COLUMN else first.column(spec.label_column)
    titled = [column for column in first.others if column.is_titled_class]
    candidates = titled or _untitled_candidates(lists, spec, folder_classes)
    if not candidates:
        return None
    if not titled and _are_one_hot(candidates):
        titles = quoted(column.key for column in candidates)
        raise DataError(
            f"{first.shown} has a column for each class, {titles}; write the classes into one column, `label`"
        )
    if not all(_say_the_same(candidates[0], other) for other in candidates[1:]):
        keys = [column.key for column in candidates]
        answers = [*keys, NO_COLUMN] if first.has_folders else keys
        problem = f"the class could be any of the columns {quoted(keys, 10)} of {first.shown}; set `label_column`"
        raise Question(problem, [{"label_column": key} for key in answers])
    return _in_words(candidates, first)


def _untitled_candidates(lists: Sequence[ImageList], spec: Spec, folder_classes: set[str]) -> list[Column]:
    first = lists[0]
    taken = [first.find(key) for key in (spec.split_column, spec.domain_column, "domain") if key]
    free = [column for column in first.others if column not in taken]
    free = [column for column in free if not column.holds_splits and not column.is_titled_split]
    if naming_folders := [column for column in free if column.values.keys() <= folder_classes]:
        return naming_folders
    if spec.label_word:
        return free
    varying = [column for column in free if column.varies and not _counts_rows(column, lists)]
    if varying or first.has_folders:
        return varying
    return free


def _counts_rows(column: Column, lists: Sequence[ImageList]) -> bool:
    """Return whether a column differs in every row, as an id does, and the other lists do not merely repeat it."""
    if len(column.values) < len(column.cells):
        return False
    cells = [cell for item in lists if (same := item.find(column.key)) for cell in same.cells]
    return 2 * len(set(cells)) > len(cells)


def _are_one_hot(columns: list[Column]) -> bool:
    if len(columns) < 2 or not all(column.title and are_numbers(column.values) for column in columns):
        return False
    rows = set(zip(*(column.cells for column in columns), strict=True))
    return all(sorted(map(float, row)) == [0] * (len(row) - 1) + [1] for row in rows)


def _say_the_same(first: Column, second: Column) -> bool:
    return pair_off(set(zip(first.cells, second.cells, strict=True)))


def _in_words(candidates: list[Column], item: ImageList) -> Column:
    """Choose among columns that say the same. Under a header, words such as `class_name` come before numbers."""
    if not item.has_header:
        return candidates[0]
    names = [column for column in item.others if _NAME_TITLE.fullmatch(spelling(column.title))]
    for column in candidates + names:
        if not are_numbers(column.values) and _say_the_same(column, candidates[0]):
            return column
    return candidates[0]


def _counterpart(label: Column, first: ImageList, item: ImageList) -> Column:
    """Return the column of a list that matches the first list's column of labels."""
    if item is first:
        return label
    if label.title and (same := item.find(label.title)):
        return same
    titled = [column for column in item.others if column.is_titled_class]
    if len(titled) == 1:
        return titled[0]
    if not (item.has_header and first.has_header):
        same = item.others[0] if len(item.others) == 1 else item.find(str(label.number))
        if same and same not in item.paths:
            return same
    raise DataError(f"{item.shown} has no labels that match the column {label.key!r} of {first.shown}")


def _split_column(item: ImageList, spec: Spec) -> Column | None:
    if spec.split_column:
        return None if spec.split_column == NO_COLUMN else item.column(spec.split_column)
    if spec.test:
        return None
    label = item.find(spec.label_column or NO_COLUMN)
    splits = [column for column in item.others if column.holds_splits and column is not label]
    splits = [column for column in splits if len(column.values) > 1]
    if len({tuple(map(split_in, column.cells)) for column in splits}) > 1:
        keys = [column.key for column in splits]
        problem = f"the columns {quoted(keys)} of {item.shown} give different splits; set `split_column`"
        raise Question(problem, [{"split_column": key} for key in keys])
    return splits[0] if splits else None


def ask_about_flags(item: ImageList, choice: Choice) -> None:
    """Ask whether a column such as `is_valid` or `fold` is the split, before one is drawn in its place."""
    flags = [column for column in item.others if column.may_be_split and column not in choice]
    if flags:
        answers = [answer for column in flags for answer in split_answers(column)]
        values = quoted(flags[0].values)
        problem = f"the column {flags[0].key!r} of {item.shown} holds {values}, and could be the split"
        raise Question(f"{problem}; set `split_column`", [*answers, {"split_column": NO_COLUMN}])


def split_answers(column: Column) -> list[Keys]:
    """Return the ways to take one of a column's values for the test rows."""
    values = [value for value, _ in column.values.most_common()]
    training = [value for value in values if split_in(value) == "train"]
    answers = []
    for value in [value for value in reversed(values) if value not in training][:3]:
        others = training or [other for other in values if other != value]
        answers.append({"split_column": column.key, "train_rows": tuple(others), "test_rows": (value,)})
    return answers
