"""What a finished run measured, and the record that holds it. docs/records.md describes each field."""

from typing import Any

import msgspec

from harness.identity.fields import Identity
from harness.records.description import Description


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
