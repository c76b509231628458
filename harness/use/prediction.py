"""`harness predict`: class names and scores for image files."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.dataset import Sample
from benchmarks.layout.images import is_picture
from benchmarks.sources.folder import open_file, walk
from harness.errors import UsageError
from harness.use.restoring import FinishedRun, ImageFiles


def image_paths(references: Sequence[str | Path]) -> list[str]:
    paths = []
    for path in (Path(reference).expanduser() for reference in references):
        if path.is_dir():
            files = [file for file in walk(path) if not file.is_dir()]
            found = [str(file) for file in files if is_picture(file.name, partial(open_file, file))]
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
