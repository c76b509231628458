"""The image sets that a method is handed. Each stops working when its task or its scoring is over."""

import copy
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NoReturn, Self

import numpy as np
import torch
from torch import Tensor

from benchmarks.dataset import Sample
from benchmarks.views import draw_crop
from harness.engine.features import FeatureCache
from harness.engine.loader import Draw
from harness.errors import RunError
from methods import Attachment
from methods.core.mistakes import mistake
from methods.vit.backbone import Encoder

TRAINING_ONLY = ("labels", "batches")


class RuleError(RunError):
    """A method asked for what the protocol forbids."""


class Lease:
    """Lends a cache to sets of images until its `with` block ends."""

    def __init__(self, cache: FeatureCache) -> None:
        self._cache: FeatureCache | None = cache

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cache = None

    @property
    def cache(self) -> FeatureCache:
        if self._cache is None:
            raise RuleError(
                "the method used images after their task or scoring had ended. "
                "To keep images, declare exemplars_per_class and call task.keep"
            )
        return self._cache


def row_numbers(rows: Tensor | Sequence[int], count: int) -> np.ndarray:
    array = np.asarray(rows.cpu() if isinstance(rows, Tensor) else rows)
    if array.dtype == bool and array.shape == (count,):
        return array.nonzero()[0]
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise RuleError(f"rows must be a list of row numbers or a mask of length {count}")
    if array.size and not 0 <= array.min() <= array.max() < count:
        outside = array.min() if array.min() < 0 else array.max()
        raise RuleError(f"the method asked for row {outside}, which is not one of these {count} images")
    return array.astype(np.int64)


class ImageSet:
    def __init__(self, lease: Lease, rows: np.ndarray) -> None:
        self._lease, self._rows = lease, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: object) -> NoReturn:
        raise mistake(
            "a set of images cannot be indexed or looped over. Call its features(), pixels(batch_size) or "
            "subset(rows), or task.images.batches(batch_size) for training"
        )

    def features(self, encoder: Encoder = None) -> Tensor:
        return self._lease.cache.features(encoder, self._rows)

    def pixels(self, batch_size: int) -> Iterator[Tensor]:
        cache = self._lease.cache
        return cache.loader.evaluation([cache.samples[row] for row in self._rows], batch_size)

    def layer_inputs(self, attachment: Attachment | None = None) -> Iterator[list[Tensor]]:
        return self._lease.cache.layer_inputs(attachment, self._rows)

    def subset(self, rows: Tensor | Sequence[int]) -> Self:
        subset = copy.copy(self)
        subset._rows = self._rows[row_numbers(rows, len(self))]
        return subset


class ScoredSet(ImageSet):
    """The images that `score` gets."""

    def __getattr__(self, name: str) -> NoReturn:
        hint = ". It gets no labels, and returns scores from features() or pixels(batch_size)"
        raise AttributeError(f"the images that `score` gets have no {name!r}{hint if name in TRAINING_ONLY else ''}")


class TrainingSet(ImageSet):
    def __init__(self, lease: Lease, rows: np.ndarray, stream: Callable[[str], Random]) -> None:
        super().__init__(lease, rows)
        self._stream = stream

    @property
    def labels(self) -> Tensor:
        cache = self._lease.cache
        labels = [cache.samples[row].label for row in self._rows]
        return torch.tensor(labels, dtype=torch.int64, device=cache.loader.device)

    def batches(
        self, batch_size: int, *, stream: str = "train", views: int = 1, strong: bool = False, drop_last: bool = False
    ) -> "_Epochs":
        used = len(self) - len(self) % batch_size if drop_last and len(self) > batch_size else len(self)
        starts = range(0, used, batch_size)
        order, augmentation = (self._stream(f"{use}/{stream}") for use in ("order", "augmentation"))

        def draw(sample: Sample) -> Draw:
            crop = draw_crop(sample.height, sample.width, augmentation)
            return Draw(sample, crop, augmentation.getrandbits(62) if strong else None)

        def draws() -> Iterator[list[Draw]]:
            samples = [self._lease.cache.samples[row] for row in self._rows]
            order.shuffle(samples)
            for start in starts:
                yield [draw(sample) for sample in samples[start : start + batch_size] * views]

        return _Epochs(len(starts), lambda: self._lease.cache.loader.training(list(draws())))


class _Epochs:
    def __init__(self, steps: int, epoch: Callable[[], Iterator[tuple[Tensor, Tensor]]]) -> None:
        self._steps, self._epoch = steps, epoch

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        return self._epoch()
