"""The frozen text tower of CLIP or SigLIP, with what puts images into the same space."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Self

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn import functional as F

from methods.core.errors import SetupError
from methods.vit.lora import LoRA


class TextTower:
    """`model` is a CLIP or a SigLIP of Transformers, without its vision tower. It computes in fp32."""

    def __init__(self, model: Any, tokenize: Callable[[str], list[int]], padding: int) -> None:
        self._model, self._tokenize, self._padding = model.eval().requires_grad_(False), tokenize, padding
        config, self._is_clip = model.config.text_config, model.config.model_type == "clip"
        self.depth: int = config.num_hidden_layers
        self.width: int = config.hidden_size
        self.shared_width: int = model.config.projection_dim if self._is_clip else config.projection_size
        self._limit: int = config.max_position_embeddings
        self._tokens = cache(self._token_tensor)
        # Each prompt passes alone, so that its rounding does not depend on what else was asked for.
        self._frozen = cache(lambda prompt: self._embed(self._tokens(prompt), {}))

    def __call__(self, prompts: Sequence[str], lora: LoRA | None = None) -> Tensor:
        """Return [prompts, shared_width], not of unit length. Without a LoRA, each prompt is computed once."""
        if isinstance(prompts, str):
            raise TypeError("the text tower takes a list of prompts, not one string")
        if lora is None:
            return torch.cat([self._frozen(prompt) for prompt in prompts])
        weights = {}
        for block, changes in enumerate(lora.change()):
            for projection, change in zip(lora.projections, changes, strict=True):
                name = f"encoder.layers.{block}.self_attn.{projection[0]}_proj.weight"
                weights[name] = self._model.get_parameter(f"text_model.{name}") + change
        return self._embed(self._tokens(*prompts), weights)

    def class_embeddings(self, names: Sequence[str], templates: Sequence[str], lora: LoRA | None = None) -> Tensor:
        """Return the mean direction of each name's prompts, as [names, shared_width] of unit length."""
        features = self([template.replace("{}", name) for name in names for template in templates], lora)
        return F.normalize(F.normalize(features, dim=1).unflatten(0, (len(names), -1)).mean(1), dim=1)

    @property
    def logit_scale(self) -> Tensor:
        """Return the factor on cosines that the model was trained with."""
        return self._model.logit_scale.exp().squeeze()

    def project(self, features: Tensor) -> Tensor:
        """Map the backbone's features into the space of the text's."""
        return F.linear(features, self._model.visual_projection.weight) if self._is_clip else features

    def to(self, device: torch.device) -> Self:
        self._model.to(device)
        return self

    def token_ids(self, prompts: Sequence[str]) -> list[list[int]]:
        """Padded to one length."""
        rows = [*map(self._tokenize, prompts)]
        for prompt, row in zip(prompts, rows, strict=True):
            if len(row) > self._limit:
                raise SetupError(f"the prompt {prompt[:200]!r} has {len(row)} tokens, and the limit is {self._limit}")
        # CLIP reads its end token under a causal mask. SigLIP reads the last position, and was trained with no mask.
        length = max(map(len, rows)) if self._is_clip else self._limit
        return [row + [self._padding] * (length - len(row)) for row in rows]

    def _token_tensor(self, *prompts: str) -> Tensor:
        return torch.tensor(self.token_ids(prompts)).to(self._model.logit_scale.device, non_blocking=True)

    def _embed(self, tokens: Tensor, weights: dict[str, Tensor]) -> Tensor:
        positions = torch.arange(tokens.shape[1], device=tokens.device)[None]
        inputs = {"input_ids": tokens, "position_ids": positions}
        features = functional_call(self._model.text_model, weights, kwargs=inputs).pooler_output
        return self._model.text_projection(features) if self._is_clip else features

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self
