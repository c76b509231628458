"""A finished run's record: the facts that it stores, and what is derived from them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.files import write_atomically
from benchmarks.findings import Finding, Kind
from harness import metrics, migrate
from harness.errors import DamagedFile, UsageError
from harness.spec.description import Description, Origin
from harness.spec.folders import RECORD
from harness.spec.identity import Identity
from harness.stored_predictions import Predictions

FORMAT = 2
CHECKPOINT = "checkpoint.safetensors"
LOG = "log.txt"
FAILURE = "failure.txt"
DIVERGED = "diverged"
"""An empty file beside `FAILURE`, if the cause was a number that is not finite."""
EARLIER_RECORD = "earlier-record.json"
TRAINING_SIDE = "training-images.txt"
"""The digests of the training images, so that `harness extend` never scores one."""
RunReference = str | Path | Mapping[str, Any]
"""A run's folder, its name under `out`, or its record, which may be a line of `load_records`."""


class LossCurve(msgspec.Struct):
    task: int
    phase: str
    terms: dict[str, list[float | None]]
    """Each term's mean in each epoch."""


class Measurements(msgspec.Struct, kw_only=True):
    """The accuracies here are for readers of the file. Reports compute them anew wherever there are predictions."""

    accuracy: list[float]
    average_accuracy: float
    last_accuracy: float
    top5_accuracy: list[float]
    accuracy_matrix: list[list[float | None]]
    forgetting: float | None
    seconds: float
    seconds_by_phase: dict[str, float]
    peak_memory_bytes: int
    trained_parameters: int
    kept_bytes: int
    exemplars_per_class: int
    exemplars: int
    exemplar_bytes: int
    passes_per_test_image: float
    reported: dict[str, list[float | None]]
    loss_curves: list[LossCurve]
    notes: list[str] = []
    old_accuracy: list[float | None] = []
    task_accuracy: list[float | None] = []
    class_accuracy: list[float | None] = []
    confusions: list[tuple[int, int, int]] = []
    base_accuracy: list[float | None] = []
    new_accuracy: list[float | None] = []
    harmonic_accuracy: list[float | None] = []
    drop: float | None = None
    domain_mean_accuracy: list[float | None] = []
    runs_on_device: int = 1
    """The most runs of a grid that shared the device while this one was timed."""
    cached_features: int = 0
    """How many images' plain features were read from disk, which shortened `seconds`."""
    cached_seconds: dict[str, float] = {}
    """What those features had cost when they were computed, by the phase that read them: `learn` or `score`."""
    flops_per_test_image: int | None = None
    seconds_per_test_image: float | None = None
    """The latency of scoring one image alone after the last task, from its pixels on the device."""


class Context(msgspec.Struct, kw_only=True):
    format: int
    run: str
    hash: str
    class_names: list[str]
    train_images: int
    test_images: int
    data_notes: list[str]
    """How the data was read. What bears on the result is in `data_findings`."""
    data_findings: list[Finding]
    versions: dict[str, str]
    source_digest: str
    hardware: str
    commit: str | None = None
    predictions: str | None = None
    """The digest of the predictions."""
    predicted_tasks: int = 0
    """How many tasks have predictions."""
    task_classes: list[list[int]] = []
    """Over domains, the classes of each task's labels, as positions in `class_names`."""
    pixel_bits: int = 16
    """How many bits of 16- and 32-bit images span black to white."""


@dataclass(frozen=True)
class Record:
    """On disk and in the Python interface, the fields of the four parts lie side by side in one object."""

    context: Context
    description: Description
    identity: Identity
    measured: Measurements
    folder: Path

    @cached_property
    def predictions(self) -> Predictions | None:
        """Return the predictions that the record names, or None if they are not in its folder."""
        with suppress(DamagedFile):
            if self.context.predictions and (found := Predictions.read(self.folder)).digest == self.context.predictions:
                return found
        return None

    def outcome(self, index: int) -> metrics.Outcome | None:
        """Return what was predicted after a task, if that was kept."""
        if self.predictions is None or index not in self.predictions.kept:
            return None
        return self.predictions.after(index, self.identity.task_sizes, bool(self.identity.domains))

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Return every metric. A task with no predictions has the figures that the record stored for it."""
        tasks, by_domain = len(self.measured.accuracy), bool(self.identity.domains)
        figures: dict[str, Any] = {}
        for name in (*metrics.METRICS, "accuracy_matrix"):
            stored = getattr(self.measured, name, [])
            figures[name] = [None] * (tasks - len(stored)) + stored
        for index in range(tasks):
            if outcome := self.outcome(index):
                for name, figure in metrics.task_figures(outcome).items():
                    figures[name][index] = figure
        if last := self.outcome(tasks - 1):
            classes = len(self.context.class_names) if by_domain else sum(self.identity.task_sizes)
            figures |= metrics.class_figures(last, classes)
        if self.predictions:
            figures |= metrics.run_figures(figures["accuracy"], figures["accuracy_matrix"], by_domain)
        return figures

    @property
    def times(self) -> dict[str, float | None]:
        """Return the seconds of training and of scoring as they would be with nothing cached, if they are known."""
        measured, phases = self.measured, self.measured.seconds_by_phase
        if measured.cached_features and not measured.cached_seconds:
            return {"training_seconds": None, "scoring_seconds": None}
        training = measured.seconds - sum(phases.get(phase, 0) for phase in ("score", "save", "measure"))
        return {
            "training_seconds": round(training + measured.cached_seconds.get("learn", 0), 3),
            "scoring_seconds": round(phases.get("score", 0) + measured.cached_seconds.get("score", 0), 3),
        }

    def value(self, name: str) -> Any:
        """Return a metric or another measurement by its name."""
        return self.figures[name] if name in self.figures else getattr(self.measured, name)

    @property
    def findings(self) -> list[Finding]:
        """Return all that bears on the result. Every place that shows the result shows these."""
        findings = [*self.context.data_findings, *(Finding(Kind.METHOD, note) for note in self.measured.notes)]
        tuning, shots = self.description.origin.tuning, self.identity.shots
        if tuning and shots and tuning.first_tasks != 1:
            text = f"tuning held out validation images of each new class, on top of the {shots}-shot training images"
            findings.append(Finding(Kind.TUNING, text))
        return findings

    def asked_for(self, origin: Origin) -> "Record":
        """Return the run as a command with this origin of settings sees it."""
        return replace(self, description=msgspec.structs.replace(self.description, origin=origin))

    def with_findings(self, further: list[Finding]) -> "Record":
        """Return the run with the findings of a command that shares it, besides its own."""
        findings = list(dict.fromkeys([*self.context.data_findings, *further]))
        return replace(self, context=msgspec.structs.replace(self.context, data_findings=findings))

    def to_dict(self) -> dict[str, Any]:
        fields = msgspec.structs.asdict(self.context) | self.description.to_dict()
        fields |= msgspec.structs.asdict(self.identity) | msgspec.structs.asdict(self.measured)
        return msgspec.to_builtins(fields | self.figures | self.times | {"findings": self.findings})

    def located(self) -> dict[str, Any]:
        """Return the record for the Python interface, with the folder that it lies in now."""
        return self.to_dict() | {"folder": str(self.folder.absolute())}

    def tasks_up_to(self, after: int | None) -> int:
        """Return how many tasks a user's `after` stands for."""
        tasks = len(self.identity.task_sizes)
        if after is None:
            return tasks
        if not (isinstance(after, Integral) and 1 <= after <= tasks):
            raise UsageError(
                f"`after` counts the tasks learned, so for this run it is from 1 to {tasks}, not {after!r}"
            )
        return int(after)

    def to_json(self) -> bytes:
        return json_by_lines(self.to_dict())


def json_by_lines(fields: dict[str, Any]) -> bytes:
    """Return JSON with a field on each line, which people can read and compare."""
    lines = [b" %s: %s" % (msgspec.json.encode(name), msgspec.json.encode(value)) for name, value in fields.items()]
    return b"{\n" + b",\n".join(lines) + b"\n}\n"


def read_stored(path: Path, newest_format: int, convert: Callable[[dict[str, Any]], Any]) -> Any:
    """Return what `convert` makes of one of our JSON files."""
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        if fields["format"] > newest_format:
            raise UsageError(f"{path} has format {fields['format']}, from a newer release; upgrade cil-harness")
        return convert(fields)
    except (msgspec.MsgspecError, UnicodeDecodeError, LookupError, TypeError, AttributeError) as error:
        raise DamagedFile(f"{path} is damaged ({error})") from None


def record_from(fields: dict[str, Any], folder: Path) -> Record:
    fields = migrate.upgraded_record(fields)
    return Record(
        msgspec.convert(fields, Context),
        msgspec.convert(fields, Description),
        msgspec.convert(fields, Identity),
        msgspec.convert(fields, Measurements),
        folder,
    )


def read_record(folder: Path) -> Record:
    if not (folder / RECORD).is_file():
        started = (folder / LOG).exists()
        hint = "it has not finished; run its command again" if started else "give a run's folder, as under runs/"
        raise UsageError(f"{folder} has no {RECORD}: {hint}")
    return read_stored(folder / RECORD, FORMAT, lambda fields: record_from(fields, folder))


def write_record(record: Record) -> None:
    write_atomically(record.folder / RECORD, record.to_json())


def readable_records(out: Path, pattern: str = "*") -> Iterator[Record]:
    """Yield the record of each finished run whose folder's name fits the pattern, passing over damaged ones."""
    for path in sorted(out.glob(f"{pattern}/{RECORD}")):
        with suppress(UsageError):
            yield read_record(path.parent)


def run_folder(reference: RunReference, out: str | Path = "runs") -> Path:
    """Return the folder that a reference means."""
    if not isinstance(reference, str | Path):
        name = reference.get("folder") if hasattr(reference, "get") else None
        if not isinstance(name, str):
            raise UsageError(
                "give one run: its folder, the record that harness.run returned, or one line of load_records"
            )
        reference = name
    path = Path(reference).expanduser()
    if not path.exists():
        path = Path(out).expanduser() / path
    if not path.exists():
        raise UsageError(f"the run {reference} does not exist, here or under {out}")
    return path.parent if path.is_file() else path
