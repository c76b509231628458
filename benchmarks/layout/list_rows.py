"""Turns the lines of lists into rows of the table, once their columns are chosen."""

from collections import defaultdict
from collections.abc import Sequence

from benchmarks.errors import DataError, quoted
from benchmarks.layout.columns import Choice, split_answers
from benchmarks.layout.labels import is_missing
from benchmarks.layout.lists import Column, ImageList
from benchmarks.layout.places import Place
from benchmarks.layout.table import LeftOut, Question, Row, Table
from benchmarks.spec import Spec
from benchmarks.split_names import split_in

VALIDATION = "they are for validation, and the data has test images"
UNLABELLED = "they are for testing, but have no labels"
_NOT_CHOSEN = "the benchmark file does not choose their split"


class ListReader:
    """Reads one list. Rows that are left out go into the table's ledger."""

    def __init__(self, item: ImageList, choice: Choice, place: Place, spec: Spec) -> None:
        self.item = item
        self.choice = choice
        self.place = place
        self.spec = spec
        self.matches = item.matches(choice.path)
        self.labels = self._labels()

    def _labels(self) -> Sequence[str]:
        if not self.choice.label:
            return [""] * len(self.item)
        if word := self.spec.label_word:
            return ["".join(cell.split()[word - 1 : word]) for cell in self.choice.label.cells]
        return self.choice.label.cells

    def splits_by_column(self, column: Column) -> list[str]:
        """Return each row's split: "train", "test", "val", or "" if the benchmark file leaves the row out."""
        if self.spec.train_rows:
            return self._chosen_splits(column)
        splits = [split_in(cell) for cell in column.cells]
        if "" in splits:
            row = splits.index("")
            problem = f"{self.item.place(row)}: the split is {column.cells[row]!r}"
            raise Question(f"{problem}; write train, test or val, or set `train_rows`", split_answers(column))
        for split in ("train", "test"):
            values = [value for value in column.values if split_in(value) == split]
            if len({value.lower() for value in values}) > 1 and not self.spec.split_column:
                problem = f"{self.item.shown} has several splits that could be for {split}ing: {quoted(values)}"
                raise Question(problem, [*split_answers(column), {"split_column": column.key}])
        return splits

    def _chosen_splits(self, column: Column) -> list[str]:
        spec = self.spec
        present = {value.lower() for value in column.values}
        if absent := [value for value in (*spec.train_rows, *spec.test_rows) if value.lower() not in present]:
            shown = self.item.shown
            raise DataError(f"{shown} has no row whose split is {quoted(absent)}, only {quoted(column.values)}")
        chosen = {value.lower(): "train" for value in spec.train_rows}
        chosen |= {value.lower(): "test" for value in spec.test_rows}
        return [chosen.get(cell.lower(), "") for cell in column.cells]

    def rows(self, splits: Sequence[str], table: Table) -> dict[int, Row]:
        """Return the rows that are used, by their places in the list."""
        reasons = self._reasons(splits, table)
        domains = self.choice.domain.cells if self.choice.domain else [self.place.domain] * len(self.item)
        rows: dict[int, Row] = {}
        left_out: dict[str, list[int]] = defaultdict(list)
        absent: list[int] = []
        for index, (images, label, split) in enumerate(zip(self.matches, self.labels, splits, strict=True)):
            if split in reasons:
                left_out[reasons[split]].append(index)
                table.set_aside.update(images)
            elif len(images) == 1:
                rows[index] = Row(images[0], label, "train" if split == "train" else "test", domains[index])
            elif images:
                problem = f"{self.item.place(index)}: {self.choice.path.cells[index]!r} could be {quoted(images)}"
                raise DataError(f"{problem}; write more of its path, or set `path` to the folder of images")
            else:
                absent.append(index)
        if absent:
            paths = quoted(self.choice.path.cells[index] for index in absent)
            raise DataError(f"{self.item.place(absent[0])} lists images that are not in the data: {paths}")
        for reason, indices in left_out.items():
            table.ledger.left_out.append(LeftOut(len(indices), "rows", reason, self.item.place(indices[0])))
        return rows

    def _reasons(self, splits: Sequence[str], table: Table) -> dict[str, str]:
        """Return why rows are left out, by their split. Validation rows are scored if no test row has a label."""
        test_labels = {label for label, split in zip(self.labels, splits, strict=True) if split == "test"}
        is_declared = self.spec.test or self.spec.test_rows
        has_labels = not self.choice.label or not all(map(is_missing, test_labels))
        if test_labels and (has_labels or is_declared):
            return {"": _NOT_CHOSEN, "val": VALIDATION}
        table.is_scored_on_validation |= "val" in splits
        return {"": _NOT_CHOSEN, "test": UNLABELLED}
