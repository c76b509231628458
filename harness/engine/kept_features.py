"""The plain backbone's features, kept on disk, so that a machine computes them once for all runs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmarks.feature_file import FeatureFile
from benchmarks.files import digest_of


class KeptFeatures:
    """A row is filed under `facts` and under the very bits that the backbone gives for a probe image just then.

    So the key also covers what no list could: the view, the precision, the kernels, and any hook of a method's.
    """

    def __init__(self, cache_dir: Path, facts: Any) -> None:
        self._cache_dir, self._facts = cache_dir, facts
        self._read = 0

    def take_count(self) -> int:
        """The rows that came from disk since the last call."""
        count, self._read = self._read, 0
        return count

    def features(
        self, digests: Sequence[str], probe: Tensor, compute: Callable[[list[int]], Tensor], chunk: int
    ) -> Tensor:
        """`compute` takes places in `digests`. Each chunk is written at once, so a killed run loses little."""
        file = FeatureFile(self._cache_dir, digest_of([self._facts, probe.tolist()]))
        rows = file.read(digests)
        missing = [place for place, digest in enumerate(digests) if digest not in rows]
        self._read += len(digests) - len(missing)
        for start in range(0, len(missing), chunk):
            places = missing[start : start + chunk]
            new, features = [digests[place] for place in places], compute(places).cpu().numpy()
            file.add(new, features)
            rows.update(zip(new, features, strict=True))
        return torch.from_numpy(np.stack([rows[digest] for digest in digests])).to(probe.device)
