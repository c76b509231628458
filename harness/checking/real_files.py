"""Reads real image files from an archive through the loader of a GPU, whose threads work ahead."""

import io
import tempfile
import zipfile
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from PIL import Image

from benchmarks.dataset import Dataset, Sample, read_dataset
from benchmarks.decode import decode
from benchmarks.spec import Spec
from benchmarks.views import draw_crop
from harness.engine.loader import Draw, Loader

_IMAGES, _BATCH, _SIZE = 192, 8, 64
_MOST_GREY_LEVELS = {"test_view": 0, "train_view": 2}
"""The device's crops round otherwise than the host's."""


class _Uncached:
    """Decodes an image at each read, as a run does with those that its cache has no room for."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def read(self, sample: Sample) -> np.ndarray:
        return decode(self._dataset.source.read(sample.name), self._dataset.decoding)


def compare_loader(device: torch.device) -> dict[str, Any]:
    """Return by how many grey levels the threaded loader's batches differ from those of a plain one on the CPU."""
    with tempfile.TemporaryDirectory() as folder:
        _write_archive(archive := Path(folder, "images.zip"))
        dataset = read_dataset(str(archive), Path(folder, "cache"), Spec("images"))
        random = Random(0)
        draws = [Draw(sample, draw_crop(sample.height, sample.width, random)) for sample in dataset.train]
        batches = [draws[start : start + _BATCH] for start in range(0, len(draws), _BATCH)]

        def views(loader: Loader) -> dict[str, torch.Tensor]:
            return {
                "test_view": torch.cat(list(loader.evaluation(dataset.train, _BATCH))).cpu(),
                "train_view": torch.cat([pixels for pixels, _ in loader.training(batches)]).cpu(),
            }

        plain = views(Loader(_Uncached(dataset), _SIZE, torch.device("cpu")))
        threaded = views(Loader(_Uncached(dataset), _SIZE, device, overlap=True))
    errors = {name: round(255 * float((threaded[name] - plain[name]).abs().max())) for name in plain}
    return {"passed": all(errors[name] <= most for name, most in _MOST_GREY_LEVELS.items()), "errors": errors}


def _write_archive(path: Path) -> None:
    random = np.random.default_rng(0)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(_IMAGES):
            patches, file = random.integers(256, size=(6, 8, 3), dtype=np.uint8), io.BytesIO()
            Image.fromarray(patches).resize((90 + number, 120)).save(file, "JPEG")
            archive.writestr(f"class{number % 2}/{number}.jpg", file.getvalue())
