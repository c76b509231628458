"""From a backbone's name or path to its files."""

import difflib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import timm

from methods.core.errors import SetupError
from methods.weights.hub import WeightsAbsent as WeightsAbsent
from methods.weights.hub import hub_file

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
CHECKPOINT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin", ".ckpt", ".pth.tar", ".npz")


@dataclass(frozen=True)
class WeightFiles:
    name: str
    checkpoint: Path
    config: dict[str, Any]
    """config.json in timm's or the Transformers layout; empty for a bare checkpoint. It is in a run's hash."""


def is_local(name: str) -> bool:
    return Path(name).exists() or name.startswith((".", "/", "~")) or name.lower().endswith(CHECKPOINT_SUFFIXES)


def canonical_name(name: str) -> str:
    """An absolute path, a full timm tag, or a Hugging Face repository."""
    if is_local(name):
        return str(Path(name).expanduser().resolve())
    name = re.sub(r"^hf[-_]hub:", "", name)
    tag = name.removeprefix("timm/").lower()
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
    architecture, _, tag = name.partition(".")
    return None if "/" in name else {"architecture": _as_trained(architecture, tag)}


def locate(name: str, download: bool = True) -> WeightFiles:
    """`name` is canonical."""
    if Path(name).is_absolute():
        return _local_files(Path(name))
    if config := timm_config(name):
        published = timm.get_pretrained_cfg(name)
        if not published.hf_hub_id:
            raise SetupError(
                f"timm has {name} only at {published.url}. Download that file, put a config.json with "
                f"{json.dumps(config)} beside it, and give the file as --backbone"
            )
        names = (published.hf_hub_filename,) if published.hf_hub_filename else WEIGHT_FILES
        return WeightFiles(name, hub_file(published.hf_hub_id, names, download), config)
    config = _corrected(read_json(hub_file(name, ("config.json",), download)))
    return WeightFiles(name, hub_file(name, WEIGHT_FILES, download), config)


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise SetupError(f"{path} is not a JSON object: {error}") from error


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
    return WeightFiles(str(path), checkpoint, _corrected(read_json(config)) if config.is_file() else {})


def _as_trained(architecture: str, tag: str) -> str:
    """timm lists OpenAI's CLIP and its kin under GELU too, and says only in a note that they need QuickGELU."""
    quick = architecture.replace("_clip_", "_clip_quickgelu_")
    return quick if f"{quick}.{tag}" in timm.list_pretrained("*_quickgelu_*") else architecture


def _corrected(config: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1 misread QuickGELU and pooling. Just those configs change here, and with them their runs' hashes."""
    arguments, published = config.get("model_args") or {}, config.get("pretrained_cfg") or {}
    if "architecture" not in config or not (isinstance(arguments, dict) and isinstance(published, dict)):
        return config
    if "act_layer" not in arguments:
        config = config | {"architecture": _as_trained(str(config["architecture"]), str(published.get("tag")))}
    pooling = arguments.get("global_pool", config.get("global_pool"))
    return config if pooling in (None, "", "token") else config | {"pooling": pooling}
