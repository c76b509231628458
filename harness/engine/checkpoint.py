"""One safetensors file: the method's tensors, with everything else as JSON in its metadata."""

import errno
import hashlib
import json
from contextlib import suppress
from pathlib import Path
from shlex import quote
from typing import Any, NamedTuple

import msgspec
import safetensors.torch
from torch import Tensor

from benchmarks.files import replacing
from harness.engine.content import raw_bytes
from harness.engine.history import History
from harness.engine.images import RuleError
from harness.errors import RunError, UsageError

FORMAT = 1


class Checkpoint(NamedTuple):
    run_hash: str
    state: dict[str, Any]
    history: History


def split_state(state: dict[str, Any]) -> tuple[dict[str, Tensor], str]:
    """Return a state's tensors, and the rest of it as JSON."""
    tensors = {name: value for name, value in state.items() if isinstance(value, Tensor)}
    try:
        return tensors, json.dumps({name: value for name, value in state.items() if name not in tensors})
    except TypeError as error:
        raise RuleError(f"each value in the method's state() must be one tensor, or JSON: {error}") from None


def state_bytes(state: dict[str, Any]) -> int:
    tensors, values = split_state(state)
    return sum(tensor.nbytes for tensor in tensors.values()) + len(values) - len("{}")


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    tensors, values = split_state(checkpoint.state)
    storages = set()
    for name, tensor in tensors.items():
        tensor = tensor.detach().cpu().contiguous()
        # safetensors refuses tensors that share memory.
        tensors[name] = tensor.clone() if tensor.untyped_storage().data_ptr() in storages else tensor
        storages.add(tensor.untyped_storage().data_ptr())
    history = msgspec.json.encode(checkpoint.history).decode()
    metadata = {"format": str(FORMAT), "hash": checkpoint.run_hash, "values": values, "history": history}
    try:
        with replacing(path) as temporary:
            # safetensors puts a file of mode 0600 in its place, whatever the umask.
            temporary.touch()
            usual_mode = temporary.stat().st_mode
            safetensors.torch.save_file(tensors, temporary, metadata | {"checksum": _checksum(tensors, metadata)})
            with suppress(OSError):  # some file systems have no modes
                temporary.chmod(usual_mode)
    except safetensors.SafetensorError as error:
        raise OSError(str(error)) from error


def load_checkpoint(path: Path, run_hash: str) -> Checkpoint:
    try:
        path.open("rb").close()
    except OSError as error:
        hint = f". Its owner can allow it with: chmod +r {quote(str(path))}" if error.errno == errno.EACCES else ""
        raise RunError(f"cannot read the checkpoint {path}: {error.strerror}{hint}") from None
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = dict(file.metadata() or {})
            if int(metadata["format"]) > FORMAT:
                raise UsageError(f"{path} has format {metadata['format']}, from a newer release; upgrade cil-harness")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if metadata.pop("checksum") != _checksum(tensors, metadata):
            raise ValueError("its checksum is wrong")
        if metadata["hash"] != run_hash:
            raise ValueError("it belongs to another run")
        history = msgspec.json.decode(metadata["history"], type=History)
        return Checkpoint(run_hash, tensors | json.loads(metadata["values"]), history)
    except UsageError:
        raise
    except (safetensors.SafetensorError, msgspec.MsgspecError, ValueError, KeyError, OSError) as error:
        raise RunError(
            f"the checkpoint {path} is damaged ({error}). Put back a copy, or delete it to train this run again"
        ) from None


def _checksum(tensors: dict[str, Tensor], metadata: dict[str, str]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(f"{name} {list(tensors[name].shape)} {tensors[name].element_size()}".encode())
        digest.update(raw_bytes(tensors[name]))
    return digest.hexdigest()
