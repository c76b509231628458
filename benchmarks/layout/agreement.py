"""Checks that nothing in the data contradicts the table that a preset has read."""

import posixpath
from collections import defaultdict

from benchmarks.errors import DataError, quoted
from benchmarks.layout.contents import Contents
from benchmarks.layout.labels import are_numbers, number_in, own_folders, pair_off
from benchmarks.layout.ledger import UNLISTED
from benchmarks.layout.list_rows import UNLABELLED
from benchmarks.layout.lists import Column, ImageList
from benchmarks.layout.paths import folder_of
from benchmarks.layout.reader import Reader
from benchmarks.layout.table import LeftOut, Question, Row, Table
from benchmarks.spec import NO_COLUMN, spelling
from benchmarks.split_names import other_words, split_in, split_named


def check_folders(reader: Reader) -> None:
    """Refuse a table whose classes are at odds with the folders."""
    table = reader.table
    labels = {row.label for row in table.rows}
    tested = {row.label for row in table.rows if row.split == "test"}
    if len(tested) == 1 and not reader.untrained_ok:
        raise DataError(f"all test images have the label {quoted(tested)}, which looks like a placeholder")
    if reader.spec.test and not reader.spec.split_column:
        _check_split_columns(reader)
    choice = reader.list_readers[0].choice if reader.list_readers else None
    if choice and choice.label:
        _check_listed_labels(reader, choice.label, labels)
    elif not reader.spec.class_depth and not table.has_split and (splits := sorted(filter(_is_test_folder, labels))):
        problem = f"the folder {splits[0]!r} could be a class or a split. As a split it needs class folders inside"
        raise Question(f"{problem}, or a list that gives the labels", [{"class_depth": 1}])


def _check_split_columns(reader: Reader) -> None:
    """Ask about a list such as train.csv that has a column of several splits, since all its rows would be used."""
    for list_reader in reader.list_readers:
        for column in list_reader.item.others:
            if column.holds_splits and len(set(map(split_in, column.values))) > 1:
                problem = f"the column {column.key!r} of {list_reader.item.shown} holds {quoted(column.values)}"
                raise Question(f"{problem}, and is not followed", [{"split_column": NO_COLUMN}])


def _is_test_folder(name: str) -> bool:
    """Return whether a name is one such as `test` or `val2017`. `test_tube` is not."""
    return split_in(name) in ("test", "val") and all(map(str.isdecimal, other_words(name)))


def _check_listed_labels(reader: Reader, column: Column, labels: set[str]) -> None:
    rows = reader.table.rows
    item = reader.list_readers[0].item
    if reader.spec.label_column or item.sheet.image_columns:
        return
    answers = [{"label_column": column.key}, {"label_column": NO_COLUMN}]
    if misfiled := _misfiled(rows, labels):
        raise Question(f"{misfiled.image} is listed as {misfiled.label!r}, but lies in another class's folder", answers)
    # In a pair of plain lists such as train.txt, what follows the path is the class by convention.
    is_guessed = not column.is_titled_class and (item.has_header or not reader.spec.test)
    if is_guessed and item.has_folders and not _follows_folders(rows):
        raise Question(f"the class could be the column {column.key!r} of {item.shown}, or each image's folder", answers)


def _misfiled(rows: list[Row], labels: set[str]) -> Row | None:
    """Return a row whose image lies in the folder of another class. Numbered folders may be mere batches."""
    names = {label for label in labels if number_in(label) is None and not split_named(label)}
    for row in rows:
        folders = row.image.split("/")[:-1]
        if folders and folders[-1] in names and row.label not in folders:
            return row
    return None


def _follows_folders(rows: list[Row]) -> bool:
    return bool(own_folders(rows)) or pair_off({(row.label, folder_of(row.image)) for row in rows})


def check_side_files(table: Table, contents: Contents, reasons: dict[str, str]) -> None:
    """Refuse a table if a file that it does not follow says otherwise, or might. `reasons` has the unused images."""
    side_files = contents.side_files
    is_whole = table.has_split and not {UNLISTED, UNLABELLED} & set(reasons.values())
    for name, cause in side_files.unread.items():
        if not is_whole or name.lower().endswith((".csv", ".tsv", ".jsonl")):
            raise DataError(cause)
    if side_files.unopened and not table.has_split:
        name, cause = next(iter(side_files.unopened.items()))
        raise DataError(
            f"the data has no split, unless {name} holds one, and {cause}. If it does, turn it into folders or a CSV "
            "file of path,label,split. If not, move it away or use the benchmark file below"
        )
    for name, cause in side_files.unopened.items():
        if table.is_scored_on_validation and split_in(posixpath.basename(name)) == "test":
            raise DataError(f"the validation images would be scored, unless {name} has labelled ones, and {cause}")
    others = [item for item in side_files.lists if item.name not in table.lists]
    if others:
        comparison = _Comparison(table, contents, reasons)
        for item in others:
            comparison.check(item)
    if names := [item.shown for item in others] + list(side_files.unread):
        table.notes.append(f"files that name images and are not followed: {quoted(names)}")
    table.ledger.strays = side_files.strays + list(side_files.unopened) + contents.source.unused_arrays


class _Comparison:
    """Compares a table with the lists that it does not follow."""

    def __init__(self, table: Table, contents: Contents, reasons: dict[str, str]) -> None:
        self._table = table
        self._reasons = reasons
        self._has_split = table.has_split
        self._followed = [item for item in contents.side_files.lists if item.name in table.lists]
        self._label_of = {row.image: row.label for row in table.rows}
        self._images: dict[str, set[str]] = defaultdict(set)
        for row in table.rows:
            self._images[row.split].add(row.image)

    def check(self, item: ImageList) -> None:
        matches = item.matches(item.paths[0])
        images = {row: found[0] for row, found in enumerate(matches) if len(found) == 1}
        self._check_left_out(item)
        used = {row: image for row, image in images.items() if image in self._label_of}
        if not self._has_split:
            self._check_before_drawing(item)
        self._check_split(item, used)
        if not used:
            # Where each row fits several images, as a photo and its thumbnail, any of them shows a clash of labels.
            used = {row: found[0] for row, found in enumerate(matches) if found and found[0] in self._label_of}
        if not used:
            return
        self._check_labels(item, used)
        self._note_what_is_unused(item)

    def _note_what_is_unused(self, item: ImageList) -> None:
        matches = item.matches(item.paths[0])
        if absent := [item.place(row) for row, found in enumerate(matches) if not found]:
            self._table.ledger.left_out.append(LeftOut(len(absent), "rows", "their images are absent", absent[0]))
        unused = [column for column in item.others if column.title and not column.is_titled_class]
        unused = [column for column in unused if column.could_be_classes and not column.holds_splits]
        self._table.unused_columns += [column.title for column in unused]

    def _check_left_out(self, item: ImageList) -> None:
        """Refuse a list that gives labels or a split to images which were left out for the lack of them."""
        reasons = {self._reasons.get(image) for image in item.named_images}
        if UNLABELLED in reasons and self._has_labels(item):
            raise DataError(f"{item.shown} seems to give labels to the test images, and is not followed")
        gives_split = item.split or any(column.holds_splits for column in item.others)
        if UNLISTED in reasons and (gives_split or self._has_labels(item)):
            raise DataError(f"{item.shown} lists images that would be left out")

    def _has_labels(self, item: ImageList) -> bool:
        if titled := [column for column in item.others if column.is_titled_class]:
            return any(column.varies for column in titled)
        if item.has_folders and not item.sheet.image_columns:
            return True
        # A competition's test.csv has the columns of its train.csv, but for the labels.
        if item.has_header and any(set(item.sheet.titles) < set(train.sheet.titles) for train in self._followed):
            return False
        in_words = [column for column in item.others if not column.title or not are_numbers(column.values)]
        return any(column.could_be_classes for column in item.others) or any(column.varies for column in in_words)

    def _check_before_drawing(self, item: ImageList) -> None:
        """Refuse a list that could be the data's own split, since a drawn one would then pass for it."""
        named = item.named_images & self._label_of.keys()
        if not item.named_images:
            example = item.paths[0].cells[0]
            raise DataError(
                f"{item.shown} lists images that are not in the data under those names, such as {example!r}"
            )
        if not named:
            return
        for column in item.others:
            if column.may_be_split and not self._repeats_the_labels(item, column):
                raise DataError(f"the column {column.key!r} of {item.shown} could be the split, and is not followed")
        if item.split in ("test", "val"):
            raise DataError(f"{item.shown} lists test images, and is not followed")
        if len(named) < len(self._label_of) and len({self._label_of[image] for image in named}) > 1:
            part = f"{len(named):,} of the {len(self._label_of):,} images"
            raise DataError(f"{item.shown} lists {part}, so it could be a split, and is not followed")

    def _repeats_the_labels(self, item: ImageList, column: Column) -> bool:
        rows = zip(column.cells, item.matches(item.paths[0]), strict=True)
        return pair_off({(cell, self._label_of.get(found[0], "")) for cell, found in rows if found})

    def _check_split(self, item: ImageList, used: dict[int, str]) -> None:
        columns = [column for column in item.others if column.holds_splits]
        stated = defaultdict(set)
        for row, image in used.items():
            stated[split_in(columns[0].cells[row]) if columns else item.split].add(image)
        trained, tested = self._images["train"], self._images["test"]
        for split, allowed in (("train", trained), ("test", tested), ("val", tested)):
            if misplaced := stated[split] - allowed:
                raise DataError(f"{item.shown} puts {min(misplaced)} in another split, {split}, and is not followed")
        # A list such as test_errors.csv is a remark on some images, but test.txt is meant to have them all.
        is_whole = bool(columns) or bool(split_named(posixpath.splitext(posixpath.basename(item.name))[0]))
        is_per_folder = len({self._label_of[image] for image in used.values()}) == 1
        if stated["train"] and not is_per_folder and (lacking := trained - item.named_images):
            raise DataError(f"{item.shown} lacks the training image {min(lacking)}, and is not followed")
        if stated["test"] and is_whole and (lacking := tested - stated["test"]):
            raise DataError(f"{item.shown} lacks the test image {min(lacking)}, and is not followed")

    def _check_labels(self, item: ImageList, used: dict[int, str]) -> None:
        titled = [column for column in item.others if column.is_titled_class]
        if titled:
            if not any(self._agrees(column, used) for column in titled):
                problem = f"the column {titled[0].key!r} of {item.shown} gives other labels"
                raise DataError(f"{problem}{self._example(titled[0], used)}, and is not followed")
        elif self._images["train"] <= item.named_images:
            free = [column for column in item.others if not column.holds_splits and not column.is_titled_split]
            candidates = [column for column in free if column.could_be_classes and spelling(column.title) != "domain"]
            if candidates and not any(self._agrees(column, used) for column in candidates):
                problem = f"the column {candidates[0].key!r} of {item.shown} could be the class"
                raise DataError(f"{problem}, and is not followed")

    def _agrees(self, column: Column, used: dict[int, str]) -> bool:
        """Return whether a column has the table's classes. Numbers need only pair off, but words must be the same."""
        pairs = {(column.cells[row], self._label_of[image]) for row, image in used.items()}
        if are_numbers(cell for cell, _ in pairs):
            return pair_off({(str(number_in(cell)), label) for cell, label in pairs})
        return all(spelling(cell) == spelling(label) for cell, label in pairs)

    def _example(self, column: Column, used: dict[int, str]) -> str:
        if not are_numbers(column.values):
            for row, image in used.items():
                if spelling(column.cells[row]) != spelling(self._label_of[image]):
                    return f", such as {column.cells[row]!r} for {image}"
        return ""
