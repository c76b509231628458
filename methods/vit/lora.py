"""Low-rank changes of the attention's weights (LoRA; Hu et al., ICLR 2022)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from methods.vit.adapter import Attachment, Hooks, Shape

PROJECTIONS = ("query", "key", "value")


class LoRA(Attachment):
    """Adds `up @ down` to the weights of the chosen projections in each block. It starts as a no-op.

    `down` is [depth, projections, rank, width], or [depth, 1, rank, width] if the projections share it, and `up` is
    [depth, projections, width, rank]. A pass changes the weights once, so no token pays for the rank or for old pairs.
    """

    merged: Tensor

    def __init__(
        self,
        backbone: Shape,
        rank: int = 10,
        projections: Sequence[str] = ("query", "value"),
        shared_down: bool = False,
    ) -> None:
        super().__init__()
        self.projections = tuple(projections)
        if not projections or sorted(projections) != sorted(set(projections) & set(PROJECTIONS)):
            raise ValueError(f"projections must be some of {PROJECTIONS}, each at most once; got {projections!r}")
        depth, width, count = backbone.depth, backbone.width, len(projections)
        self.down = nn.Parameter(torch.empty(depth, 1 if shared_down else count, rank, width))
        self.up = nn.Parameter(torch.empty(depth, count, width, rank))
        # A single zero until the first merge, so a LoRA that never merges stores only its pair.
        self.register_buffer("merged", torch.zeros(()))
        self.reset()

    @torch.no_grad()
    def reset(self) -> None:
        """Start a new pair. It is drawn on the CPU, so that every device gets the same one."""
        bound = self.down.shape[-1] ** -0.5
        self.down.copy_(torch.empty(self.down.shape).uniform_(-bound, bound))
        self.up.zero_()

    @torch.no_grad()
    def merge(self) -> None:
        """Freeze the pair by adding it to the sum of earlier ones, and start a new one. The output stays the same."""
        self.merged = self.merged + self.up @ self.down
        self.reset()

    def change(self) -> Tensor:
        """Return the change as [depth, projections, width, width]. A subclass may combine its pairs in another way."""
        return self.merged + self.up @ self.down

    def hooks(self) -> list[Hooks]:
        return [Hooks(qkv_change=self._joined(block)) for block in self.change()]

    def _joined(self, block: Tensor) -> Tensor:
        changes, unchanged = dict(zip(self.projections, block, strict=True)), block.new_zeros(block.shape[1:])
        return torch.cat([changes.get(name, unchanged) for name in PROJECTIONS])
