"""What has been measured so far in a run. It travels in the checkpoint."""

import msgspec

from harness import metrics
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
    learned_values: dict[str, str] = {}
    notes: list[str] = []
    old_accuracy: list[float | None] = []
    new_accuracy: list[float | None] = []
    task_accuracy: list[float | None] = []
    base_accuracy: list[float | None] = []
    harmonic_accuracy: list[float | None] = []
    domain_mean_accuracy: list[float | None] = []
    class_accuracy: list[float | None] = []
    confusions: list[tuple[int, int, int]] = []
    by_domain: bool = False
    runs_on_device: int = 1
    cached_features: int = 0
    cached_seconds: dict[str, float] = {}
    flops_per_test_image: int | None = None
    seconds_per_test_image: float | None = None

    def add_outcome(self, outcome: metrics.Outcome, classes: int) -> None:
        """Keep the figures of a task. They stand in for its predictions in a run that extends this one."""
        earlier_tasks, self.by_domain = len(self.accuracy), outcome.by_domain
        for name, figure in metrics.task_figures(outcome).items():
            if name in self.__struct_fields__:
                series = getattr(self, name)
                unknown = [None] * (earlier_tasks - len(series))  # a checkpoint may be older than the metric
                series += [*unknown, figure]
        for name, figure in metrics.class_figures(outcome, classes).items():
            setattr(self, name, figure)

    def measurements(self, exemplars_per_class: int) -> Measurements:
        fields = msgspec.structs.asdict(self)
        fields |= metrics.run_figures(self.accuracy, self.accuracy_matrix, self.by_domain)
        fields |= {
            "seconds": round(sum(self.seconds_by_phase.values()), 3),
            "seconds_by_phase": {phase: round(seconds, 3) for phase, seconds in self.seconds_by_phase.items()},
            "exemplars_per_class": exemplars_per_class,
            "exemplars": len(self.memory),
            "reported": {name: [task.get(name) for task in self.reported] for each in self.reported for name in each},
        }
        return Measurements(**{name: fields[name] for name in Measurements.__struct_fields__ if name in fields})
