"""A tiny random ViT and a few synthetic images, on which any method runs in seconds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from timm.models.vision_transformer import VisionTransformer

from benchmarks.dataset import Sample
from benchmarks.scenarios import TaskData, TaskSequence
from benchmarks.splits import ranges_of
from harness.engine.learner import Learner
from harness.engine.loader import Loader
from harness.spec.settings import build_settings, every_epoch_setting, recipes_of
from methods import Backbone, Settings, TextTower
from methods.core.registry import Entry
from methods.weights.text_loading import empty_model

IMAGE_SIZE = 32
ARCHITECTURE: dict[str, Any] = {"patch_size": 16, "embed_dim": 48, "depth": 12, "num_heads": 4}
_EPOCHS = 2


def tiny_vit() -> VisionTransformer:
    with torch.random.fork_rng([]):
        vit = VisionTransformer(img_size=IMAGE_SIZE, num_classes=0, **ARCHITECTURE)
        # timm's own first weights differ between versions of the libraries.
        torch.default_generator.manual_seed(0)
        vit.patch_embed.proj.reset_parameters()
        for name, weight in vit.named_parameters():
            if weight.ndim in (2, 3):
                # At timm's small scale, the class token would hardly depend on the image.
                torch.nn.init.normal_(weight, std=0.08 if ".attn." in name else 0.02)
    return vit


def tiny_text_tower() -> TextTower:
    """Return the text tower of a tiny CLIP that reads bytes."""
    text = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    text |= {"vocab_size": 256, "max_position_embeddings": 512, "bos_token_id": 254, "eos_token_id": 255}
    model = empty_model(
        {"model_type": "clip", "text_config": text, "vision_config": {"hidden_size": 48}, "projection_dim": 24}
    )
    generator = torch.Generator().manual_seed(0)
    for name, weight in sorted(model.to_empty(device="cpu").named_parameters()):
        weight.data.normal_(std=0.5, generator=generator)
        if weight.ndim < 2:
            weight.data.fill_(3 if name == "logit_scale" else name.endswith("weight"))
    return TextTower(model, lambda prompt: [*prompt.encode(), 255], 255)


class SyntheticImages:
    """A colour for each class, with noise."""

    def read(self, sample: Sample) -> np.ndarray:
        colour = np.random.default_rng(sample.label).integers(30, 226, 3)
        noise = np.random.default_rng(int(sample.digest)).integers(-30, 30, (sample.height, sample.width, 3))
        return (colour + noise).astype(np.uint8)


def synthetic_sequence(task_sizes: Sequence[int] = (3, 2, 2), train: int = 6, test: int = 3) -> TaskSequence:
    def samples(labels: range, numbers: range) -> list[Sample]:
        return [Sample(label, str(1000 * label + n), 40, 48, "") for label in labels for n in numbers]

    tasks = [
        TaskData(labels, labels, samples(labels, range(train)), samples(labels, range(train, train + test)))
        for labels in ranges_of(task_sizes)
    ]
    return TaskSequence([f"class {label}" for label in range(sum(task_sizes))], tasks)


def small_settings(entry: Entry, given: dict[str, Any]) -> Settings:
    return build_settings(entry, every_epoch_setting(entry, _EPOCHS), recipes_of(entry).check, given)


def miniature_learner(
    entry: Entry,
    settings: Settings,
    sequence: TaskSequence | None = None,
    *,
    device: str | torch.device = "cpu",
    dtype: torch.dtype = torch.float32,
    overlap: bool | None = None,
    cuda_graphs: bool = False,
    save_memory: bool = False,
) -> Learner:
    text = tiny_text_tower() if entry.method.reads_text else None
    backbone = Backbone(tiny_vit(), device, dtype, save_memory=save_memory, text=text)
    loader = Loader(SyntheticImages(), IMAGE_SIZE, backbone.device, overlap)
    return Learner(entry.method, settings, backbone, sequence or synthetic_sequence(), loader, 1, cuda_graphs)
