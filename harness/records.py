"""The files in a run's folder. The parts of its record can be imported from here too."""

# ruff: noqa: F401
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from benchmarks.files import write_atomically
from harness.errors import UsageError
from harness.spec.description import Description, Origin, Published, Scenario, Standing
from harness.spec.folders import RECORD
from harness.spec.identity import PROTOCOL_VERSION, Identity, Normalisation, Wording
from harness.spec.method_copies import METHOD_COPY

T = TypeVar("T")
FORMAT = 1
CHECKPOINT = "checkpoint.safetensors"
PREDICTIONS = "predictions.npz"
LOG = "log.txt"
FAILURE = "failure.txt"
DIVERGED = "diverged"
"""An empty file beside `FAILURE`, if the cause was a number that is not finite."""
EARLIER_RECORD = "earlier-record.json"
TRAINING_SIDE = "training-images.txt"
"""The digests of the training images, so that `harness extend` never scores one."""


class LossCurve(msgspec.Struct):
    task: int
    phase: str
    terms: dict[str, list[float | None]]
    """Each term's mean in each epoch."""


class Measurements(msgspec.Struct, kw_only=True):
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
    versions: dict[str, str]
    source_digest: str
    hardware: str
    commit: str | None = None
    predictions: str | None = None
    """Their digest."""
    predicted_tasks: int = 0
    """How many tasks have them. Release 0.2 kept none."""
    task_classes: list[list[int]] = []
    """Over domains: for each task, the classes of its labels, as positions in `class_names`."""
    pixel_bits: int = 16
    """How many bits of 16- and 32-bit images span black to white."""


class Record(msgspec.Struct):
    """On disk and in the Python interface, the four parts' fields lie side by side in one object."""

    context: Context
    description: Description
    identity: Identity
    measured: Measurements

    def to_dict(self) -> dict[str, Any]:
        parts = map(msgspec.structs.asdict, msgspec.structs.astuple(self))
        return {name: msgspec.to_builtins(value) for part in parts for name, value in part.items()}

    def to_json(self) -> bytes:
        """A field a line."""
        encode = msgspec.json.encode
        return b"{\n" + b",\n".join(b" %s: %s" % (encode(k), encode(v)) for k, v in self.to_dict().items()) + b"\n}\n"


class DamagedFile(UsageError):
    """A JSON file of ours that does not parse."""


def read_json(path: Path, kind: type[T], newest_format: int, nest: bool = False) -> T:
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        if fields["format"] > newest_format:
            raise UsageError(f"{path} has format {fields['format']}, from a newer release; upgrade cil-harness")
        return msgspec.convert(dict.fromkeys(Record.__struct_fields__, fields) if nest else fields, kind)
    except (msgspec.MsgspecError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise DamagedFile(f"{path} is damaged ({error})") from None


def read_record(folder: Path) -> Record:
    if not (folder / RECORD).is_file():
        started = (folder / LOG).exists()
        hint = "it has not finished; run its command again" if started else "give a run's folder, as under runs/"
        raise UsageError(f"{folder} has no {RECORD}: {hint}")
    return read_json(folder / RECORD, Record, FORMAT, nest=True)


def write_record(folder: Path, record: Record) -> None:
    write_atomically(folder / RECORD, record.to_json())


def run_folder(reference: str | Path, out: str | Path = "runs") -> Path:
    """A run's folder, given as itself, as its record, or by its name under `out`."""
    path = Path(reference).expanduser()
    if not path.exists() and (Path(out) / path).exists():
        path = Path(out) / path
    if not path.exists():
        raise UsageError(f"the run {reference} does not exist")
    return path.parent if path.is_file() else path
