"""A finished run's record, and the files in a run's folder. docs/records.md describes each field."""

from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from benchmarks.files import digest_of, write_atomically
from harness.errors import UsageError
from harness.inputs.search import Tuning

T = TypeVar("T")
Normalisation = tuple[tuple[float, ...], tuple[float, ...]]
"""Each channel's mean, and its standard deviation."""
FORMAT = 1
PROTOCOL_VERSION = 1
"""Raised whenever a change to the views, the random streams or another shared part changes results."""
RECORD = "record.json"
CHECKPOINT = "checkpoint.safetensors"
PREDICTIONS = "predictions.npz"
LOG = "log.txt"
FAILURE = "failure.txt"
DIVERGED = "diverged"
"""An empty file beside `FAILURE`, if the cause was a number that is not finite."""
EARLIER_RECORD = "earlier-record.json"
METHOD_COPY = "method"
TRAINING_SIDE = "training-images.txt"
"""The digests of the training images, so that `harness extend` never scores one."""


class DamagedFile(UsageError):
    """A JSON file of ours that does not parse."""


class Published(msgspec.Struct, frozen=True):
    average_accuracy: float
    last_accuracy: float | None
    source: str
    caveats: list[str] = []


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    """Where a run's settings came from."""

    base: str
    """Such as "the cub recipe" or "default settings"."""
    nearest: str | None = None
    """Why the recipe is only the nearest to the one behind the published figure."""
    profile: str | None = None
    """What the profile changes for this method."""
    changed: dict[str, Any] = {}
    """What a preset, `--epochs` or `--set` made of the rest."""


class Standing(StrEnum):
    """What a run's settings rest on."""

    PUBLISHED = "published"
    NEAREST = "nearest"
    """The nearest that we have to the recipe behind the published figure."""
    TUNED = "tuned"
    """By `harness tune`."""
    OWN = "own"
    """A recipe for this benchmark that is neither published nor from `harness tune`."""
    BORROWED = "borrowed"
    """The recipe of another benchmark or another method."""
    UNTUNED = "untuned"
    """The defaults, or a recipe that is only a suggestion."""
    NO_SETTINGS = "no settings"


class Scenario(msgspec.Struct, frozen=True, kw_only=True):
    """How the stream departs from the usual one, apart from its split."""

    order_file: str | None = None
    shots: int | None = None
    imbalance: float | None = None
    first_tasks: int | None = None
    random_shots: bool = False
    domain_labels: Literal["shared", "pairs"] | None = None

    @property
    def kind(self) -> str:
        return "domain-incremental" if self.domain_labels else "class-incremental"

    def phrases(self) -> list[str]:
        texts = (
            (self.order_file, "the class order of {}"),
            (self.shots, "{}-shot after the first task"),
            (self.random_shots, "shots drawn by the seed"),
            (self.domain_labels == "shared", "shared labels"),
            (self.domain_labels == "pairs", "a label for each class and domain"),
            (self.imbalance, "long-tailed, with the smallest class {:g} times the largest"),
            (self.first_tasks, "stopped after task {}"),
        )
        return [text.format(value) for value, text in texts if value]


class Description(msgspec.Struct, frozen=True, kw_only=True):
    """How a run is described. Commands that differ only in these share one run."""

    method_title: str
    caveat: str | None
    bench: str
    bench_title: str
    split: str
    order_seed: int
    backbone: str
    recipe: str | None
    untuned: bool
    recipe_notes: list[str]
    published_split: Literal["checksum", "counts"] | None
    published: Published | None
    origin: Origin | None = None
    standing: Standing | None = None
    tuning: Tuning | None = None
    scenario: Scenario = Scenario()
    family: str | None = None
    bound: bool = False
    all_at_once: bool = False
    unnormalised: bool = False
    """Raw pixels, as in the papers, went into other weights than theirs."""
    known_as: str | None = None
    """The published weights that local ones equal."""
    view: str = "papers"
    """The test view, which goes with the weights."""

    @property
    def settings_standing(self) -> Standing:
        """Records of release 0.1 do not state it."""
        if self.standing:
            return self.standing
        if self.untuned:
            return Standing.BORROWED if self.recipe else Standing.UNTUNED
        if not self.recipe:
            return Standing.NO_SETTINGS
        if self.settings_origin.nearest:
            return Standing.NEAREST
        return Standing.PUBLISHED if self.published_split else Standing.OWN

    @property
    def settings_origin(self) -> Origin:
        """Records of release 0.1 have it only in words."""
        if self.origin:
            return self.origin
        nearest = [note.removeprefix("nearest recipe: ") for note in self.recipe_notes if note.startswith("nearest")]
        profile = [note for note in self.recipe_notes if " profile: " in note]
        base = f"the {self.recipe} recipe" if self.recipe else "default settings"
        return Origin(base=base, nearest=next(iter(nearest), None), profile=next(iter(profile), None))

    @property
    def full_title(self) -> str:
        return f"{self.method_title} ({self.caveat})" if self.caveat else self.method_title

    @property
    def headline(self) -> str:
        return f"{self.full_title} on {self.bench_title} {self.split}"


class Wording(msgspec.Struct, frozen=True):
    """What a method's text tower reads."""

    names: dict[str, str]
    """By each class's name in the data."""
    templates: list[str]

    def prompts(self) -> list[str]:
        return [template.replace("{}", name) for name in self.names.values() for template in self.templates]


class Identity(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that decides a result. A new field's default must mean the old behaviour; the hash leaves it out."""

    method: str
    method_version: str
    method_digest: str | None
    protocol_version: int
    settings: dict[str, Any]
    data_digest: str
    scored_on: Literal["test", "validation"]
    task_sizes: list[int]
    class_order: list[int]
    seed: int
    weights_digest: str
    image_size: int
    precision: str
    device: str
    compile: bool
    cuda_graphs: bool
    edits: dict[str, str] = {}
    """Our own files that were edited, with digests of their code."""
    normalise: Normalisation | None = None
    shots: int | None = None
    base_classes: int | None = None
    """With `shots`: how many classes, from the start of the order, keep all their images."""
    imbalance: float | None = None
    wording: Wording | None = None
    extends: str | None = None
    """The hash of the run that `harness extend` started from."""
    random_shots: bool = False
    domains: list[str] = []
    """In the order of learning."""
    domain_labels: Literal["shared", "pairs"] | None = None

    @property
    def order(self) -> tuple[object, ...]:
        """What `--order-seed` varies."""
        return tuple(self.domains or self.class_order)

    @property
    def stream(self) -> tuple[object, ...]:
        """Equal for runs that learn from the same images and are scored on the same, given one order."""
        extent = frozenset(self.domains) or sum(self.task_sizes)
        return self.data_digest, extent, self.shots, self.base_classes, self.imbalance, self.random_shots

    @property
    def hash(self) -> str:
        return digest_of(msgspec.to_builtins(self))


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
