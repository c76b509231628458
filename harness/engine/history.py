"""What has been measured so far in a run. It travels in the checkpoint."""

from statistics import fmean

import msgspec

from harness.engine import metrics
from harness.engine.learner import Scored
from harness.records import LossCurve, Measurements


class History(msgspec.Struct):
    accuracy: list[float] = []
    top5_accuracy: list[float] = []
    accuracy_matrix: list[list[float | None]] = []
    reported: list[dict[str, float]] = []
    loss_curves: list[LossCurve] = []
    seconds_by_phase: dict[str, float] = {}
    peak_memory_bytes: int = 0
    trained_parameters: int = 0
    passes_per_test_image: float = 0.0
    kept_bytes: int = 0
    exemplar_bytes: int = 0
    memory: list[int] = []
    notes: list[str] = []
    old_accuracy: list[float | None] = []
    task_accuracy: list[float | None] = []
    class_accuracy: list[float | None] = []
    confusions: list[tuple[int, int, int]] = []

    def add_scores(self, scored: Scored, tasks_so_far: list[range]) -> None:
        scores, labels = scored.scores, scored.labels
        self.accuracy.append(metrics.top_k_accuracy(scores, labels))
        self.top5_accuracy.append(metrics.top_k_accuracy(scores, labels, 5))
        self.accuracy_matrix.append(metrics.accuracy_by_task(scores, labels, tasks_so_far))
        self.old_accuracy += metrics.accuracy_by_task(scores, labels, [range(tasks_so_far[-1].start)])
        self.task_accuracy.append(metrics.task_accuracy(scores, labels, tasks_so_far))
        self.class_accuracy = metrics.accuracy_by_class(scores, labels)
        self.confusions = metrics.commonest_confusions(scores, labels)
        self.passes_per_test_image = scored.passes_per_image

    def measurements(self, exemplars_per_class: int) -> Measurements:
        names = dict.fromkeys(name for task in self.reported for name in task)
        return Measurements(
            accuracy=self.accuracy,
            average_accuracy=fmean(self.accuracy),
            last_accuracy=self.accuracy[-1],
            top5_accuracy=self.top5_accuracy,
            accuracy_matrix=self.accuracy_matrix,
            forgetting=metrics.forgetting(self.accuracy_matrix),
            seconds=round(sum(self.seconds_by_phase.values()), 3),
            seconds_by_phase={phase: round(seconds, 3) for phase, seconds in self.seconds_by_phase.items()},
            peak_memory_bytes=self.peak_memory_bytes,
            trained_parameters=self.trained_parameters,
            kept_bytes=self.kept_bytes,
            exemplars_per_class=exemplars_per_class,
            exemplars=len(self.memory),
            exemplar_bytes=self.exemplar_bytes,
            passes_per_test_image=self.passes_per_test_image,
            reported={name: [task.get(name) for task in self.reported] for name in names},
            loss_curves=self.loss_curves,
            notes=self.notes,
            old_accuracy=self._for_every_task(self.old_accuracy),
            task_accuracy=self._for_every_task(self.task_accuracy),
            class_accuracy=self.class_accuracy,
            confusions=self.confusions,
        )

    def _for_every_task(self, latest: list[float | None]) -> list[float | None]:
        """A checkpoint of release 0.1 lacks them for the tasks that it covers."""
        return [*[None] * (len(self.accuracy) - len(latest)), *latest]
