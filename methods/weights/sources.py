"""From a backbone's name or path to its files."""

import difflib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import timm

from methods.core.errors import SetupError
from methods.weights import open_clip_layout
from methods.weights.hub import OPEN_CLIP, hub_file
from methods.weights.hub import WeightsAbsent as WeightsAbsent

WEIGHT_FILES = (
    "model.safetensors",
    "pytorch_model.bin",
    "model.safetensors.index.json",
    "pytorch_model.bin.index.json",
)
_OPEN_CLIP_FILES = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
_CONFIGS = ("config.json", "open_clip_config.json")
CHECKPOINT_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin", ".ckpt", ".pth.tar", ".npz")


@dataclass(frozen=True)
class WeightFiles:
    name: str
    checkpoint: Path
    """The file with the tensors, or the index of its shards."""
    config: dict[str, Any]
    """config.json in timm's or the Transformers layout; empty for a bare checkpoint. It is in a run's hash."""

    @property
    def shards(self) -> list[Path]:
        if self.checkpoint.suffix != ".json":
            return [self.checkpoint]
        if not isinstance(places := read_json(self.checkpoint).get("weight_map"), dict):
            raise SetupError(f"{self.checkpoint} has no weight_map, so it is no index of shards")
        return sorted({self.checkpoint.parent / str(name) for name in places.values()})

    @property
    def view(self) -> str:
        """Return the test view that goes with the weights."""
        kind = str(self.config.get("model_type")).removesuffix("_vision_model")
        if kind == "siglip" or self.config.get("resize_mode") == "squash":
            return "squash"
        return "centre" if kind == "clip" else "papers"


def is_local(name: str) -> bool:
    return Path(name).exists() or name.startswith((".", "/", "~")) or name.lower().endswith(CHECKPOINT_SUFFIXES)


def canonical_name(name: str) -> str:
    """Return a backbone's name as an absolute path, a full timm tag, or a Hugging Face repository."""
    if is_local(name):
        return str(_resolved(Path(name).expanduser()))
    name = re.sub(r"^hf[-_]hub:", "", name)
    tag = name.removeprefix("timm/").lower()
    if "/" in tag or ("@" in name and "/" in name):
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


def _resolved(path: Path) -> Path:
    """Links are followed, but not to a file without a suffix, which the hub's cache keeps away from its config."""
    while path.is_file() and path.is_symlink() and path.readlink().name.lower().endswith(CHECKPOINT_SUFFIXES):
        path = path.parent / path.readlink()
    return path.parent.resolve() / path.name if path.is_file() else path.resolve()


def timm_config(name: str) -> dict[str, Any] | None:
    """The architecture behind a timm tag, which is known without any download."""
    architecture, _, tag = name.partition(".")
    return None if "/" in name else _as_trained(architecture, tag)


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
    config_file = hub_file(name, _CONFIGS[1:] if name.startswith(OPEN_CLIP) else _CONFIGS, download)
    checkpoint = hub_file(name, WEIGHT_FILES if config_file.name == _CONFIGS[0] else _OPEN_CLIP_FILES, download)
    files = WeightFiles(name, checkpoint, _read_config(config_file))
    for shard in files.shards:
        hub_file(name, (shard.name,), download)
    return files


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
        present = [path / name for name in (*WEIGHT_FILES, *_OPEN_CLIP_FILES) if (path / name).is_file()]
        if not present:
            raise SetupError(f"{path} holds neither {' nor '.join(WEIGHT_FILES[:2])}; name the checkpoint file itself")
        checkpoint = present[0]
    names = _CONFIGS[1:] if checkpoint.name in _OPEN_CLIP_FILES else _CONFIGS
    config = next(filter(Path.is_file, map(checkpoint.with_name, names)), None)
    return WeightFiles(str(path), checkpoint, _read_config(config) if config else {})


def _as_trained(architecture: str, tag: str) -> dict[str, Any]:
    """timm gives the exact GELU to SigLIP, and to OpenAI's CLIP and its kin. Only its own fine-tuning used that."""
    if "_siglip_" in architecture and "_ft_" not in tag:
        return {"architecture": architecture, "activation": "gelu_tanh"}
    quick = architecture.replace("_clip_", "_clip_quickgelu_")
    return {"architecture": quick if f"{quick}.{tag}" in timm.list_pretrained("*_quickgelu_*") else architecture}


def _read_config(path: Path) -> dict[str, Any]:
    """Where a release misread the activation or the pooling, the config changes here, and with it the runs' hashes."""
    config = read_json(path)
    if path.name != _CONFIGS[0]:
        return open_clip_layout.transformers_config(config)
    arguments, published = config.get("model_args") or {}, config.get("pretrained_cfg") or {}
    if "architecture" not in config or not (isinstance(arguments, dict) and isinstance(published, dict)):
        return config
    if "act_layer" not in arguments:
        config = config | _as_trained(str(config["architecture"]), str(published.get("tag")))
    pooling = arguments.get("global_pool", config.get("global_pool"))
    return config if pooling in (None, "", "token") else config | {"pooling": pooling}
