"""One batch of pixels as a set of images that a method can score, with no cache and no padding."""

from collections.abc import Iterator, Sequence
from typing import Self

import torch
from torch import Tensor

from harness.engine.images import row_numbers
from methods import Attachment, Backbone, QueriedAttachment, TunedViT
from methods.vit.backbone import Encoder


class Batch:
    """The `Images` of the method interface, for pixels that are already in the test view."""

    def __init__(self, backbone: Backbone, pixels: Tensor) -> None:
        self._backbone, self.tensor = backbone, pixels
        self.spaces: dict[Encoder, Tensor] = {}
        """The features that were asked for, by their encoder."""

    def __len__(self) -> int:
        return self.tensor.shape[0]

    def features(self, encoder: Encoder = None) -> Tensor:
        if encoder not in self.spaces:
            self.spaces[encoder] = self._compute(encoder)
        return self.spaces[encoder].clone()

    def pixels(self, batch_size: int) -> Iterator[Tensor]:
        return iter([self.tensor] if torch.compiler.is_exporting() else self.tensor.split(batch_size))

    def layer_inputs(self, attachment: Attachment | None = None) -> Iterator[list[Tensor]]:
        yield self._backbone.layer_inputs(self.tensor, attachment)

    def subset(self, rows: Tensor | Sequence[int]) -> Self:
        return type(self)(self._backbone, self.tensor[torch.from_numpy(row_numbers(rows, len(self)))])

    def _compute(self, encoder: Encoder) -> Tensor:
        if isinstance(encoder, TunedViT):
            return encoder(self.tensor)
        query = self.spaces.get(None) if isinstance(encoder, QueriedAttachment) else None
        return self._backbone(self.tensor, encoder, query)
