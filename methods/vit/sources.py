"""From a backbone's name or path to its files."""

import difflib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import timm

from methods.core.errors import SetupError

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
CHECKPOINT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin")


class WeightsAbsent(SetupError):
    """The weights are not on this machine, and were not to be downloaded."""


@dataclass(frozen=True)
class WeightFiles:
    name: str
    checkpoint: Path
    config: dict[str, Any]
    """config.json in timm's or the Transformers layout; empty for a bare checkpoint."""


def is_local(name: str) -> bool:
    return Path(name).exists() or name.startswith((".", "/", "~")) or name.lower().endswith(CHECKPOINT_SUFFIXES)


def canonical_name(name: str) -> str:
    """An absolute path, a full timm tag, or a Hugging Face repository."""
    if is_local(name):
        return str(Path(name).expanduser().resolve())
    tag = re.sub(r"^(hf[-_]hub:)?timm/", "", name).lower()
    if "/" in tag:
        return name
    tags = timm.list_pretrained()
    if tag in tags:
        return tag
    architecture = tag.removesuffix("_in21k")
    if variants := [known for known in tags if known.startswith(f"{architecture}.")]:
        raise SetupError(
            f"the backbone {name!r} is ambiguous, since its weights differ between timm versions. "
            f"Give a full tag: {', '.join(variants)}"
        )
    hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(tag, tags, n=1))
    raise SetupError(f"unknown backbone {name!r}: give a full timm tag, a Hugging Face repository or a path.{hint}")


def timm_config(name: str) -> dict[str, Any] | None:
    """The architecture behind a timm tag, which is known without any download."""
    return None if "/" in name else {"architecture": name.partition(".")[0]}


def locate(name: str, download: bool = True) -> WeightFiles:
    """`name` is canonical."""
    if Path(name).is_absolute():
        return _local_files(Path(name))
    config = timm_config(name)
    repository = name if config is None else f"timm/{name}"
    config = config or _read_config(_hub_file(repository, ("config.json",), download))
    return WeightFiles(name, _hub_file(repository, WEIGHT_FILES, download), config)


def _local_files(path: Path) -> WeightFiles:
    if not path.exists():
        raise SetupError(f"the backbone {path} does not exist")
    checkpoint = path
    if path.is_dir():
        present = [path / name for name in WEIGHT_FILES if (path / name).is_file()]
        if not present:
            raise SetupError(f"{path} holds neither {' nor '.join(WEIGHT_FILES)}; name the checkpoint file itself")
        checkpoint = present[0]
    config = checkpoint.with_name("config.json")
    return WeightFiles(str(path), checkpoint, _read_config(config) if config.is_file() else {})


def _read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise SetupError(f"{path} is not a JSON object: {error}") from error


def _hub_file(repository: str, names: tuple[str, ...], download: bool) -> Path:
    failures = []
    try:
        for name in names:
            if isinstance(cached := huggingface_hub.try_to_load_from_cache(repository, name), str):
                return Path(cached)
    except ValueError as error:
        raise SetupError(f"the backbone {repository!r} is neither a path nor a Hugging Face repository") from error
    if not download:
        raise WeightsAbsent(f"{repository} is not downloaded yet")
    for name in names:
        try:
            return Path(huggingface_hub.hf_hub_download(repository, name))
        except (OSError, ValueError) as error:
            failures.append(type(error).__name__)
    raise SetupError(
        f"could not download {names[0]} of {repository} from huggingface.co ({failures[0]}). On a machine with "
        f"access run `hf download {repository}`, then copy its Hugging Face cache here (HF_HOME). Or pass a folder "
        "with config.json and model.safetensors as --backbone, or try --profile cpu, which uses another backbone."
    )
