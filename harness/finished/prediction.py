"""`harness predict`: class names and scores for image files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.dataset import Sample
from benchmarks.decode import decode, is_image, reading
from benchmarks.limits import MAX_IMAGE_BYTES
from benchmarks.sources.folder import FolderSource
from harness import records
from harness.errors import UsageError
from harness.finished.restoring import restore_learner
from harness.planning.resources import Resources


class _Files:
    def read(self, sample: Sample) -> np.ndarray:
        with reading(sample.name):
            path = Path(sample.name)
            if path.stat().st_size > MAX_IMAGE_BYTES:
                raise ValueError(f"it is larger than the limit of {MAX_IMAGE_BYTES:,} bytes")
            return decode(path.read_bytes())


def image_paths(references: Sequence[str | Path]) -> list[str]:
    paths = []
    for path in (Path(reference).expanduser() for reference in references):
        if path.is_dir():
            source = FolderSource(path)
            found = [source.describe(name) for name in source.files if is_image(name)]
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


def predict_files(
    folder: Path, paths: list[str], top: int, resources: Resources, backbone: str | None, device: str
) -> list[dict[str, Any]]:
    if top < 1:
        raise UsageError(f"--top must be at least 1, not {top}")
    names = records.read_record(folder).context.class_names
    learner = restore_learner(
        folder, [Sample(0, "", 0, 0, path) for path in paths], _Files(), resources, backbone, device
    )
    scores, ranks = learner.score(np.arange(len(paths))).sort(dim=1, descending=True, stable=True)
    return [
        {"image": path, "classes": [names[label] for label in labels], "scores": values}
        for path, labels, values in zip(paths, ranks[:, :top].tolist(), scores[:, :top].tolist(), strict=True)
    ]
