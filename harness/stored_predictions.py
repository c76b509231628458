"""What a run predicted for each test image after each task. It needs no torch."""

import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from benchmarks.files import digest_of, replacing
from benchmarks.scenarios import TaskSequence
from harness.errors import DamagedFile
from harness.metrics import Outcome

PREDICTIONS = "predictions.npz"
SCORES = "scores"
BEST_KEPT = 5
MOST_BYTES = 500_000_000
_UNKNOWN = -1


class Scores(NamedTuple):
    """What is kept of the scores after one task, with a row for each scored image in the order of the test set."""

    best_classes: np.ndarray
    best_scores: np.ndarray
    true_score: np.ndarray
    true_rank: np.ndarray
    """It is 1 where the true class has the best score. A tie goes to the earlier class, as in arg max."""

    @classmethod
    def of(cls, scores: np.ndarray, true: np.ndarray) -> Self:
        best = np.argsort(-scores, axis=1, kind="stable")[:, :BEST_KEPT]
        own = np.take_along_axis(scores, true[:, None], 1)
        ahead = (scores > own) | ((scores == own) & (np.arange(scores.shape[1]) < true[:, None]))
        best_scores = np.take_along_axis(scores, best, 1)
        ranks = 1 + ahead.sum(1, dtype=np.int32)
        return cls(best.astype(np.int32), best_scores.astype(np.float32), own[:, 0].astype(np.float32), ranks)

    @classmethod
    def read(cls, folder: Path, index: int) -> Self | None:
        """Return None where they are absent, as in a pack."""
        path = _scores_path(folder, index)
        return cls(**_read_arrays(path)) if path.is_file() else None

    def write(self, folder: Path, index: int) -> None:
        _write_arrays(_scores_path(folder, index), self._asdict())


def outcome_of(scores: np.ndarray, sequence: TaskSequence, index: int) -> tuple[Outcome, Scores]:
    """Return what follows from the scores after a task, whose rows are the first ones of the test set."""
    true = np.array([sample.label for sample in sequence.test[: len(scores)]])
    task = np.array(sequence.task_of_test[: len(scores)])
    kept, sizes = Scores.of(scores, true), sequence.sizes[: index + 1]
    # A class that is not learned yet scores -inf, and is never among the best.
    in_top5 = (kept.true_rank <= BEST_KEPT) & np.isfinite(scores[np.arange(len(true)), true])
    right_given_task = None
    if not sequence.is_by_domain:
        task_of_class = np.repeat(np.arange(len(sizes)), sizes)
        right_given_task = np.where(task_of_class == task[:, None], scores, -np.inf).argmax(1) == true
    return Outcome(scores.argmax(1), true, task, in_top5, right_given_task, sizes, sequence.is_by_domain), kept


class Predictions(NamedTuple):
    """The arrays from which every metric follows. The last three have a row for each task."""

    true: np.ndarray
    task: np.ndarray
    """The task that brought each image, or -1 in a fixed test set."""
    predicted: np.ndarray
    """It is -1 where an image was not scored, or its class was not kept."""
    in_top5: np.ndarray
    right_given_task: np.ndarray | None = None
    """It is 1 or 0, and -1 where that is not known."""

    @classmethod
    def resumed(cls, folder: Path, sequence: TaskSequence, tasks_done: int) -> Self:
        """Return what a run has stored so far, or else empty arrays."""
        true, task = np.array([sample.label for sample in sequence.test]), np.array(sequence.task_of_test)
        shape = (len(sequence.tasks), len(true))
        unknown = np.full(shape, _UNKNOWN, np.int8)
        with suppress(DamagedFile):
            if tasks_done and len((stored := cls.read(folder)).true) == len(true):
                return stored._replace(right_given_task=unknown) if stored.right_given_task is None else stored
        predicted = np.full(shape, _UNKNOWN, np.min_scalar_type(-len(sequence.class_names)))
        return cls(true, task, predicted, np.zeros(shape, bool), unknown)

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls(**_read_arrays(folder / PREDICTIONS))
        except TypeError:
            raise DamagedFile(f"{PREDICTIONS} of {folder.name} is damaged: it has other arrays") from None

    def add(self, index: int, outcome: Outcome) -> None:
        scored = slice(len(outcome.true))
        self.predicted[index, scored] = outcome.predicted
        self.in_top5[index, scored] = outcome.in_top5
        if self.right_given_task is not None and outcome.right_given_task is not None:
            self.right_given_task[index, scored] = outcome.right_given_task

    def write(self, folder: Path) -> None:
        _write_arrays(folder / PREDICTIONS, self._arrays)

    @property
    def digest(self) -> str:
        return digest_of([array.tolist() for array in self._arrays.values()])

    @property
    def kept(self) -> list[int]:
        """Return the indices of the tasks that have predictions."""
        return np.flatnonzero((self.predicted >= 0).any(1)).tolist()

    def after(self, index: int, task_sizes: Sequence[int], by_domain: bool) -> Outcome:
        scored, right_given_task = self.task <= index, None
        if self.right_given_task is not None and (self.right_given_task[index, scored] != _UNKNOWN).all():
            right_given_task = self.right_given_task[index, scored] == 1
        return Outcome(
            self.predicted[index, scored],
            self.true[scored],
            self.task[scored],
            self.in_top5[index, scored],
            right_given_task,
            task_sizes[: index + 1],
            by_domain,
        )

    @property
    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: array for name, array in self._asdict().items() if array is not None}


def _scores_path(folder: Path, index: int) -> Path:
    return folder / SCORES / f"after-task-{index + 1}.npz"


def _write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **arrays)


def _read_arrays(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise ValueError(f"it unpacks to more than {MOST_BYTES:,} bytes")
        with np.load(path) as file:
            return dict(file)
    except (OSError, ValueError, TypeError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise DamagedFile(f"{path.name} of {path.parent.name} is missing, damaged or too large") from None
