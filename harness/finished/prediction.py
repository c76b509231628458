"""`harness predict`: class names and scores for image files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.dataset import Sample
from benchmarks.layout.images import find_images
from benchmarks.sources.folder import FolderSource
from harness.errors import UsageError
from harness.finished.restoring import FinishedRun, ImageFiles


def image_paths(references: Sequence[str | Path]) -> list[str]:
    paths = []
    for path in (Path(reference).expanduser() for reference in references):
        if path.is_dir():
            source = FolderSource(path)
            found = [source.describe(name) for name in find_images(source)]
            if not found:
                raise UsageError(f"{path} holds no images")
            paths += found
        elif path.is_file():
            paths.append(str(path))
        else:
            raise UsageError(f"the image {path} does not exist")
    if not paths:
        raise UsageError("give at least one image or folder")
    return paths


def predict_files(run: FinishedRun, paths: list[str], top: int, device: torch.device) -> list[dict[str, Any]]:
    if top < 1:
        raise UsageError(f"--top must be at least 1, not {top}")
    samples, names = [Sample(0, "", 0, 0, path) for path in paths], run.class_names
    learner = run.learner(run.backbone(device), samples, ImageFiles(run.record.context.pixel_bits))
    scores, ranks = learner.score(np.arange(len(paths))).sort(dim=1, descending=True, stable=True)
    return [
        {"image": path, "classes": [names[label] for label in labels], "scores": values}
        for path, labels, values in zip(paths, ranks[:, :top].tolist(), scores[:, :top].tolist(), strict=True)
    ]
