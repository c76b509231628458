"""`harness.load`: a finished run as a classifier of images in memory."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from benchmarks.decode import Decoding, to_pixels
from benchmarks.views import evaluation_view
from harness.engine.batch import Batch
from harness.engine.learner import class_scores
from harness.engine.randomness import generators_kept
from harness.errors import UsageError, as_usage_error
from harness.use.restoring import FinishedRun
from methods import Method

Pictures = Image.Image | Tensor | Sequence[Image.Image | Tensor]
_BATCH = 64
_ROUNDING = 1e-3


class Classifier:
    """Each function takes a PIL image, a tensor, or a list of either, and gives a row for each image."""

    def __init__(self, run: FinishedRun, device: torch.device) -> None:
        with generators_kept():
            self.method: Method = run.method(run.backbone(device))
            """The method's own object, with its state restored."""
        self.class_names: list[str] = run.class_names
        self._sequence = run.sequence()
        self.image_size: int = run.record.identity.image_size
        self._view_kind = run.record.description.view
        self._device, self._decoding = device, Decoding(run.record.context.pixel_bits)

    def predict(self, images: Pictures) -> list[str]:
        """Return the name of each image's class."""
        return [self.class_names[label] for label in self.scores(images).argmax(1).tolist()]

    @torch.no_grad()
    def scores(self, images: Pictures) -> Tensor:
        """Return [images, classes], in the order of `class_names`. The largest wins; they are not probabilities."""
        scores = torch.cat([self.method.score(batch).cpu() for batch in self._batches(images)])
        return class_scores(scores, self._sequence)

    __call__ = scores

    @torch.no_grad()
    def features(self, images: Pictures) -> Tensor:
        """Return [images, width]: the features that the method scores with, side by side if it has several."""
        rows = []
        for batch in self._batches(images):
            self.method.score(batch)
            spaces = list(batch.spaces.values()) or [batch.features()]
            rows.append(torch.cat([space.flatten(1) for space in spaces], 1).cpu())
        return torch.cat(rows)

    def pixels(self, images: Pictures) -> Tensor:
        """Return the test view as [images, 3, image_size, image_size] in [0, 1], which an exported program takes."""
        return torch.stack([self._view(image) for image in _each(images)])

    def _batches(self, images: Pictures) -> Iterator[Batch]:
        pending = iter(_each(images))
        while chunk := list(islice(pending, _BATCH)):
            yield Batch(self.method.backbone, self.pixels(chunk).to(self._device))

    def _view(self, image: Any) -> Tensor:
        if isinstance(image, Image.Image):
            with as_usage_error():
                return evaluation_view(to_pixels(image, self._decoding), self.image_size, self._view_kind) / 255
        pixels = _checked(image)
        if pixels.shape[1:] == (self.image_size, self.image_size):
            return pixels
        stored = (255 * pixels).round().to(torch.uint8).permute(1, 2, 0).numpy()
        return evaluation_view(stored, self.image_size, self._view_kind) / 255


def _each(images: Any) -> Sequence[Any]:
    is_many = (
        images.ndim == 4 if isinstance(images, Tensor) else isinstance(images, Sequence) and not isinstance(images, str)
    )
    if is_many and not len(images):
        raise UsageError("give at least one image")
    return images if is_many else [images]


def _checked(image: Any) -> Tensor:
    """Return [3, height, width] in [0, 1], on the CPU."""
    if not isinstance(image, Tensor):
        raise UsageError(
            f"give PIL images or tensors, not a {type(image).__name__}; for files there is harness.predict"
        )
    if image.ndim != 3 or len(image) not in (1, 3) or not image.numel():
        raise UsageError(f"an image's tensor must be [3, height, width], or [1, …] for grey, not {list(image.shape)}")
    pixels = image.detach().cpu().float().expand(3, -1, -1)
    if image.dtype == torch.uint8:
        return pixels / 255
    if not -_ROUNDING <= pixels.min() <= pixels.max() <= 1 + _ROUNDING:
        raise UsageError(
            f"pixels must be uint8 or lie in [0, 1], and these run from {pixels.min():.3g} to {pixels.max():.3g}. "
            "Do not normalise them: the classifier does that where the run did"
        )
    return pixels.clamp(0, 1)
