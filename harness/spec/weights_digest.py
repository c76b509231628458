"""The name of a set of weights in a run's identity."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import torch

from benchmarks.files import digest_of, recall, remember, stamp_of
from harness import migrate
from methods.core.errors import SetupError
from methods.weights.checkpoints import SavedViT, read_vit
from methods.weights.loading import naming
from methods.weights.sources import WEIGHT_FILES, WeightFiles


def weights_digests(files: WeightFiles, cache_dir: Path) -> list[str]:
    """Return the digest of the tensors in use and their config, followed by those that earlier releases gave."""
    twins = _same_weights_in_other_formats(files)
    stamps = {str(path): stamp_of(path) for path in (*files.shards, *twins) if path.is_file()}
    note = cache_dir / "digests" / f"{digest_of(['weights', stamps, files.config])[:24]}.json"
    if known := recall(note):
        return known["digests"]
    with naming(files):
        saved = read_vit(files)
        digest, paths = _of_content(saved, files), [files.checkpoint]
        for twin in twins:
            with suppress(SetupError):
                if _of_content(read_vit(replace(files, checkpoint=twin)), files) == digest:
                    paths.append(twin)
        digests = [digest, *migrate.former_weights_digests(saved, files, paths, cache_dir)]
    remember(note, {"digests": digests})
    return digests


def _same_weights_in_other_formats(files: WeightFiles) -> list[Path]:
    if files.checkpoint.name not in WEIGHT_FILES:
        return []
    paths = [files.checkpoint.with_name(name) for name in WEIGHT_FILES[:2]]
    return [path for path in paths if path.is_file() and path != files.checkpoint]


def _of_content(saved: SavedViT, files: WeightFiles) -> str:
    tensors = hashlib.sha256()
    for name, tensor in sorted((saved.tensors | saved.text_side).items()):
        tensors.update(f"{name}{list(tensor.shape)}".encode())
        tensors.update(tensor.detach().to(torch.float32).flatten().contiguous().numpy().data)
    # A record says which of a file's several ViTs was taken, and that must hold for every file that finds the run.
    choice = saved.prefixes if len(saved.prefixes) > 1 else ()
    digest = digest_of([tensors.hexdigest(), saved.config, *choice])
    return migrate.KEPT_WEIGHTS_DIGESTS.get(digest, digest)
