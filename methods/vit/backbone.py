"""The frozen ViT that all of a run's adapters share, and trainable copies of it."""

import copy
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from methods.core.cuda_graphs import with_each_step
from methods.core.errors import SetupError
from methods.core.mistakes import described, mistake
from methods.vit.adapter import Attachment, Hooks, QueriedAttachment
from methods.vit.blocks import Block
from methods.vit.fast_path import FastPath, Stem, frozen_blocks, is_plain
from methods.vit.text import TextTower
from methods.vit.timm_path import TimmPath

ALTERED = (
    "the method altered the frozen ViT, which all runs share and whose passes do not go through its modules. "
    "Use an Attachment, or alter backbone.copy()"
)


class PassCounter:
    """Counts the images that pass through a backbone or any copy of it."""

    def __init__(self) -> None:
        self.images = 0
        self.work = 0
        """The passes without their padding. A backward pass counts as one more, or two if it tunes the backbone."""

    def add(self, features: Tensor, backward_cost: int) -> None:
        if not torch.compiler.is_exporting():
            with_each_step(partial(self._count, len(features), 1 + backward_cost * features.requires_grad))

    def _count(self, images: int, work_each: int) -> None:
        self.images += images
        self.work += images * work_each

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class Computing(NamedTuple):
    """How a backbone and its copies make a pass."""

    dtype: torch.dtype
    save_memory: bool
    mean_and_deviation: Tensor | None

    def choose_gpu_kernels(self) -> None:
        # TF32 keeps more bits than the blocks' own products do, and puts adapters and heads on the tensor cores.
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = self.dtype != torch.float32
        # Before cuDNN 9.15.1, its attention gave wrong gradients for lengths that 128 does not divide, such as 197.
        torch.backends.cuda.enable_cudnn_sdp(False)

    def prepare(self, pixels: Tensor) -> Tensor:
        """Return the pixels as the first layer takes them."""
        if pixels.is_cuda:
            self.choose_gpu_kernels()  # another backbone of this process may have chosen others
        if self.mean_and_deviation is None:
            return pixels
        return (pixels - self.mean_and_deviation[0]) / self.mean_and_deviation[1]


class Backbone:
    """Maps pixels in [0, 1] to the class token after the final LayerNorm, in fp32."""

    def __init__(
        self,
        vit: Any,
        device: torch.device | str = "cpu",
        dtype: torch.dtype = torch.float32,
        compile: bool = False,
        save_memory: bool = False,
        normalise: tuple[Sequence[float], Sequence[float]] | None = None,
        portable: bool = False,
        text: TextTower | None = None,
    ) -> None:
        self.device, self.dtype = torch.device(device), dtype
        self.vit = vit.to(self.device).eval().requires_grad_(False)
        self.width: int = vit.embed_dim
        self.depth = len(vit.blocks)
        self.image_size: int = vit.patch_embed.img_size[0]
        self.prefix_tokens: int = vit.num_prefix_tokens
        self.token_count: int = vit.patch_embed.num_patches + self.prefix_tokens
        self.passes = PassCounter()
        self._text = text and text.to(self.device)
        statistics = None if normalise is None else torch.tensor(normalise, device=self.device)[:, :, None, None]
        self._computing = Computing(dtype, save_memory, statistics)
        if self.device.type == "cuda":
            # Products come before the first pass too: the loader resizes its crops with them.
            self._computing.choose_gpu_kernels()
        self._wiring = _wiring(vit.modules())
        self._path: FastPath | TimmPath = TimmPath(vit, dtype, save_memory)
        if is_plain(vit):
            blocks = frozen_blocks(vit, self.device, dtype, traced=compile or portable)
            self._path = FastPath(vit, blocks, compile, save_memory)

    def __call__(
        self, images: Tensor | Stem, attachment: Attachment | None = None, query: Tensor | None = None
    ) -> Tensor:
        """Return [batch, width]. A `QueriedAttachment` costs a plain pass too, unless `query` has those features."""
        images, hooks = self._begin(images, attachment, query)
        if hooks[-1].read_out:
            features = hooks[-1].read_out(self._path.features_and_tokens(images, hooks)[1])
        else:
            features = self._path.features(images, hooks)
        self.passes.add(features, backward_cost=1)
        return features

    def class_and_patch_tokens(
        self, images: Tensor | Stem, attachment: Attachment | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the class token and the patch tokens after the final LayerNorm. The patches are the last tokens."""
        features, tokens = self._path.features_and_tokens(*self._begin(images, attachment))
        self.passes.add(features, backward_cost=1)
        return features, tokens[:, self.prefix_tokens - self.token_count :]

    @torch.no_grad()
    def layer_inputs(self, images: Tensor | Stem, attachment: Attachment | None = None) -> list[Tensor]:
        """Return, for each block, the normalised tokens that its query, key and value projection reads."""
        images, hooks = self._begin(images, attachment)
        inputs: list[Tensor] = []

        def keep(own: Hooks, tokens: Tensor) -> Tensor:
            inputs.append(tokens)
            return own.beside_qkv(tokens) if own.beside_qkv else tokens.new_zeros(())

        features = self._path.features(images, [own._replace(beside_qkv=partial(keep, own)) for own in hooks])
        self.passes.add(features, backward_cost=1)
        return inputs

    def stem(self, pixels: Tensor) -> Tensor | Stem:
        """Return a stand-in for `pixels`, so that several passes can share their first block."""
        return self._path.stem(self._computing.prepare(pixels)) if isinstance(self._path, FastPath) else pixels

    @property
    def class_position(self) -> Tensor:
        """Return the class token's position embedding, of shape [width], or zeros where it has none."""
        if self.vit.pos_embed is None or self.vit.no_embed_class or not self.prefix_tokens:
            return torch.zeros(self.width, device=self.device)
        return self.vit.pos_embed[0, 0]

    @property
    def text(self) -> TextTower:
        if self._text is None:
            raise SetupError("the method uses backbone.text, so its class must say `reads_text = True`")
        return self._text

    def copy(self) -> "TunedViT":
        """Return a trainable copy, for a method that tunes the whole backbone."""
        return TunedViT(copy.deepcopy(self.vit).requires_grad_(True), self._computing, self.passes)

    def require_unaltered(self) -> None:
        """Refuse a method that has replaced a module of the frozen ViT, or put a hook on one."""
        if _wiring(self.vit.modules()) != self._wiring:
            raise SetupError(ALTERED)

    def _begin(
        self, images: Tensor | Stem, attachment: Attachment | None, query: Tensor | None = None
    ) -> tuple[Tensor | Stem, Sequence[Hooks]]:
        self.require_unaltered()
        if not (isinstance(images, Stem) or (isinstance(images, Tensor) and images.ndim == 4)):
            raise mistake(
                f"the backbone takes pixels of shape [batch, 3, size, size], not {described(images)}. "
                "For a whole set of images, call images.features(attachment)"
            )
        hooks: Sequence[Hooks]
        if attachment is None:
            hooks = [Hooks()] * self.depth
        elif isinstance(attachment, QueriedAttachment):
            hooks = attachment.hooks_for(self(images) if query is None else query)
        elif hasattr(attachment, "hooks"):
            hooks = attachment.hooks()
        else:
            raise mistake(
                f"the backbone's second argument is an Attachment, such as an Adapter, not {described(attachment)}"
            )
        self._check_hooks(hooks)
        return images if isinstance(images, Stem) else self._computing.prepare(images), hooks

    def _check_hooks(self, hooks: Sequence[Hooks]) -> None:
        if not isinstance(hooks, Sequence) or not all(isinstance(entry, Hooks) for entry in hooks):
            raise mistake("an attachment must return a list with one Hooks(...) for each block of the backbone")
        if len(hooks) != self.depth:
            raise mistake(
                f"the attachment has hooks for {len(hooks)} blocks, and the backbone has {self.depth}. "
                "Give Hooks() for each block that it leaves alone"
            )
        if any(entry.read_out or entry.final_norm for entry in hooks[:-1]):
            raise mistake("read_out and final_norm belong in the last block's Hooks")

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class TunedViT(nn.Module):
    """A ViT with its own fp32 weights, which computes in the backbone's precision.

    Once a module of `vit` is replaced or has a hook, passes go through those modules and not through our faster blocks.
    """

    def __init__(self, vit: Any, computing: Computing, passes: PassCounter) -> None:
        super().__init__()
        self.vit, self._computing, self._passes = vit, computing, passes
        self._plain_wiring = _wiring(_bypassed_modules(vit)) if is_plain(vit) else None

    def forward(self, pixels: Tensor) -> Tensor:
        features = self._path().features(self._computing.prepare(pixels), [Hooks()] * len(self.vit.blocks))
        self._passes.add(features, backward_cost=2)
        return features

    def class_and_patch_tokens(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        hooks = [Hooks()] * len(self.vit.blocks)
        features, tokens = self._path().features_and_tokens(self._computing.prepare(pixels), hooks)
        self._passes.add(features, backward_cost=2)
        return features, tokens[:, self.vit.num_prefix_tokens :]

    def _path(self) -> FastPath | TimmPath:
        dtype, save_memory, _ = self._computing
        if _wiring(_bypassed_modules(self.vit)) != self._plain_wiring:
            return TimmPath(self.vit, dtype, save_memory)
        return FastPath(self.vit, [Block(layers, dtype) for layers in self.vit.blocks], save_memory=save_memory)


Encoder = Attachment | TunedViT | None


def _bypassed_modules(vit: Any) -> list[nn.Module]:
    """Return the modules that our own blocks stand in for, and so never call."""
    modules = [vit]
    for name, child in vit.named_children():
        if name not in ("patch_embed", "norm_pre", "norm"):
            modules.extend(child.modules())
    return modules


def _wiring(modules: Iterable[nn.Module]) -> list[tuple[Any, ...]]:
    """Return all that decides what these modules compute, apart from their weights."""
    return [
        (
            type(module),
            type(module).forward,
            "forward" in vars(module),
            bool(module._forward_hooks or module._forward_pre_hooks or module._backward_hooks),
            [vars(module).get(name) for name in ("p", "drop_prob", "eps", "approximate", "global_pool")],
        )
        for module in modules
    ]
