"""Each test image's predicted class after every task, and the figures that follow from them. It needs no torch."""

import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from benchmarks.files import digest_of, replacing
from benchmarks.scenarios import TaskSequence
from harness.engine import metrics
from harness.records import PREDICTIONS, DamagedFile, Record

MOST_BYTES = 500_000_000


class Predictions(NamedTuple):
    true: np.ndarray
    task: np.ndarray
    """The one that brought each image, or -1 in a fixed test set."""
    predicted: np.ndarray
    """[tasks, images]. It is -1 where an image was not scored, or an older release did not keep the class."""
    in_top5: np.ndarray

    @classmethod
    def resumed(cls, folder: Path, sequence: TaskSequence, tasks_done: int) -> Self:
        with suppress(DamagedFile):
            if tasks_done and len((stored := cls.read(folder)).true) == len(sequence.test):
                return stored
        true, task = np.array([sample.label for sample in sequence.test]), np.array(sequence.task_of_test)
        predicted = np.full((len(sequence.tasks), len(true)), -1, np.min_scalar_type(-len(sequence.class_names)))
        return cls(true, task, predicted, predicted >= 0)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            with zipfile.ZipFile(folder / PREDICTIONS) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise ValueError(f"it unpacks to more than {MOST_BYTES:,} bytes")
            with np.load(folder / PREDICTIONS) as file:
                return cls(**file)
        except (OSError, ValueError, TypeError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error):
            raise DamagedFile(f"{PREDICTIONS} of {folder.name} is missing, damaged or too large") from None

    def add(self, index: int, rows: np.ndarray, outcome: metrics.Outcome, folder: Path) -> None:
        self.predicted[index, rows], self.in_top5[index, rows] = outcome.predicted, outcome.in_top5
        with replacing(folder / PREDICTIONS) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, **self._asdict())

    @property
    def digest(self) -> str:
        return digest_of([array.tolist() for array in self])

    @property
    def kept(self) -> list[int]:
        """The tasks that have predictions."""
        return np.flatnonzero((self.predicted >= 0).any(1)).tolist()

    def after(self, index: int) -> metrics.Outcome:
        columns = (self.predicted[index], self.true, self.task, self.in_top5[index])
        return metrics.Outcome(*(column[self.task <= index] for column in columns))


def figures_again(record: Record, predictions: Predictions | None) -> dict[str, Any]:
    """A record's accuracies, by the code that made them. A task with no predictions is taken as the record has it."""
    measured, sizes, by_domain = record.measured, record.identity.task_sizes, bool(record.identity.domains)
    figures: dict[str, Any] = {}
    for index, outcome in ((index, predictions.after(index)) for index in predictions.kept) if predictions else ():
        for name, figure in metrics.task_figures(outcome, sizes[: index + 1], by_domain).items():
            figures.setdefault(name, list(getattr(measured, name)))[index] = figure
        if index == len(sizes) - 1:
            figures |= metrics.class_figures(outcome, len(record.context.class_names) if by_domain else sum(sizes))
    accuracy, matrix, new = (
        figures.get(n, getattr(measured, n)) for n in ("accuracy", "accuracy_matrix", "new_accuracy")
    )
    return figures | metrics.run_figures(accuracy, matrix, new or [None] * len(accuracy), by_domain)
