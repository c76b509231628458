"""The files in a run's folder. The parts of its record can be imported from here too."""

# ruff: noqa: F401
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from benchmarks.files import write_atomically
from harness.errors import UsageError
from harness.identity.fields import PROTOCOL_VERSION, Identity, Normalisation, Wording
from harness.identity.method_copies import METHOD_COPY
from harness.identity.names import RECORD
from harness.records.description import Description, Origin, Published, Scenario, Standing
from harness.records.record import Context, LossCurve, Measurements, Record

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
