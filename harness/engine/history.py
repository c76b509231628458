"""What has been measured so far in a run. It travels in the checkpoint."""

import msgspec
import numpy as np

from benchmarks.scenarios import TaskSequence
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
    new_accuracy: list[float | None] = []
    task_accuracy: list[float | None] = []
    class_accuracy: list[float | None] = []
    confusions: list[tuple[int, int, int]] = []
    by_domain: bool = False
    runs_on_device: int = 1
    cached_features: int = 0
    cached_seconds: dict[str, float] = {}
    flops_per_test_image: int | None = None
    seconds_per_test_image: float | None = None

    def add_scores(self, scored: Scored, sequence: TaskSequence) -> metrics.Outcome:
        scores, true, self.by_domain = scored.scores.numpy(), scored.labels.numpy(), sequence.is_by_domain
        task = np.array(sequence.task_of_test)[scored.rows]
        outcome = metrics.Outcome(scores.argmax(1), true, task, metrics.in_top(scores, true, 5))
        sizes = sequence.sizes[: len(self.accuracy) + 1]
        for name, figure in metrics.task_figures(outcome, sizes, self.by_domain).items():
            getattr(self, name).append(figure)
        for name, figure in metrics.class_figures(outcome, scores.shape[1]).items():
            setattr(self, name, figure)
        self.passes_per_test_image = scored.passes_per_image
        return outcome

    def measurements(self, exemplars_per_class: int) -> Measurements:
        fields = msgspec.structs.asdict(self)
        # An older checkpoint lacks these for the tasks that it covers.
        for name in ("old_accuracy", "new_accuracy", "task_accuracy"):
            fields[name] = [None] * (len(self.accuracy) - len(fields[name])) + fields[name]
        fields |= metrics.run_figures(self.accuracy, self.accuracy_matrix, fields["new_accuracy"], self.by_domain)
        fields |= {
            "seconds": round(sum(self.seconds_by_phase.values()), 3),
            "seconds_by_phase": {phase: round(seconds, 3) for phase, seconds in self.seconds_by_phase.items()},
            "exemplars_per_class": exemplars_per_class,
            "exemplars": len(self.memory),
            "reported": {name: [task.get(name) for task in self.reported] for each in self.reported for name in each},
        }
        return Measurements(**{name: fields[name] for name in Measurements.__struct_fields__ if name in fields})
