"""The name of a set of weights in a run's identity, and the names that the last release gave them."""

import hashlib
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from benchmarks.files import digest_of, file_digest, recall, remember, stamp_of
from methods.core.errors import SetupError
from methods.weights.checkpoints import SavedViT, read_vit
from methods.weights.loading import empty_vit, naming
from methods.weights.sources import WEIGHT_FILES, WeightFiles

# The two profiles' weights keep the names that they were released under, in whatever file they come.
_KEPT = {
    "5067abea97cf1e3790e67b81c48f44057dc766d15c4d6159095e01aca53e3a27": (
        "c2093d70b0867eaa34f871fc5d5279ca14d8a79bf37af7392b114005ee3260d6"
    ),
    "9c7ee228e08f04420ee859aa712dc7020e02dc7328036ee0b4a23a69e5e527d6": (
        "5903a77c9fab2d8d7523569e8d51d15c186b0ae956116ea408a88039a0d78b01"
    ),
}


def weights_digests(files: WeightFiles, cache_dir: Path) -> list[str]:
    """The first is of the tensors in use and the config. The others are of a file's bytes, as in the release."""
    alike = [files.checkpoint.with_name(name) for name in WEIGHT_FILES[:2] if files.checkpoint.name in WEIGHT_FILES]
    twins = [path for path in alike if path.is_file() and path != files.checkpoint]
    stamps = {str(path): stamp_of(path) for path in (*files.shards, *twins) if path.is_file()}
    note = cache_dir / "digests" / f"{digest_of(['weights', stamps, files.config])[:24]}.json"
    if known := recall(note):
        return known["digests"]
    with naming(files):
        saved = read_vit(files)
        digest, paths = _of_content(saved, files), [files.checkpoint]
        for twin in twins:
            with suppress(SetupError):
                paths += [twin] * (_of_content(read_vit(replace(files, checkpoint=twin)), files) == digest)
        same_vit = min(saved.prefixes, key=_released_rank) == saved.prefixes[0]
        config = _released_config(saved, files)
    digests = [digest, *(digest_of([file_digest(path, "sha256", cache_dir), config]) for path in paths if same_vit)]
    remember(note, {"digests": digests})
    return digests


def _of_content(saved: SavedViT, files: WeightFiles) -> str:
    tensors = hashlib.sha256()
    for name, tensor in sorted((saved.tensors | saved.text_side).items()):
        tensors.update(f"{name}{list(tensor.shape)}".encode())
        tensors.update(tensor.detach().to(torch.float32).flatten().contiguous().numpy().data)
    # A record says which of a file's several ViTs was taken, and that must hold for every file that finds the run.
    choice = saved.prefixes if len(saved.prefixes) > 1 else ()
    digest = digest_of([tensors.hexdigest(), saved.config, *choice])
    return _KEPT.get(digest, digest)


def _released_rank(prefix: str) -> tuple[Any, ...]:
    places, words = ("state_dict.", "model.", ""), ("teacher", "base_encoder", "target_encoder", "state_dict", "model")
    avoided = bool(re.search(r"student|momentum|(\b|_)ema(\b|_)", prefix))
    return *(prefix != place for place in places), avoided, [word not in prefix for word in words], prefix


def _released_config(saved: SavedViT, files: WeightFiles) -> dict[str, Any]:
    """The config without what we now ask for or correct, if the release built the same ViT from that."""
    patches = saved.tensors.get("patch_embed.proj.weight", torch.empty(0))
    if files.config == {"num_heads": len(patches) // 64}:
        return {}
    bare = {key: value for key, value in files.config.items() if key != "activation"}
    is_right = bare != files.config and "Tanh" in repr(empty_vit(bare, patches.shape[-1]).blocks[0].mlp.act)
    return bare if is_right else files.config
