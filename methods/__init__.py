"""Who learns. The names in `__all__` are what a method file may rely on; see docs/method-reference.md."""

from methods.core.errors import SetupError
from methods.core.interface import Batches, Images, Method, Task, TrainingImages, Work
from methods.core.optimisers import Group, adam, adamw, momentum_sgd
from methods.core.schedules import constant_schedule, cosine_schedule, step_schedule, warmed_up
from methods.core.settings import Count, Fraction, NonNegative, Positive, PositiveCount, Settings, added
from methods.core.step import Terms
from methods.core.training import train
from methods.parts.drift import drift_features, estimate_drift, follow_drift
from methods.parts.gaussians import ClassGaussians, retrain_head, scales_by_age
from methods.parts.heads import CosineHead, ScaledCosineHead, class_means, cosines, fresh_linear, widened
from methods.parts.herding import herd
from methods.parts.margin import margin_loss
from methods.parts.prompts import (
    KeyedSettings,
    PromptSettings,
    TaskHeads,
    choose_keys,
    initial_head,
    initial_prompts,
    key_loss,
    pick,
    prompt_work,
    require_blocks,
    tune_prompts,
)
from methods.parts.tuning import AdapterSettings, tune_adapter
from methods.vit.adapter import Adapter, Attachment, Hooks, QueriedAttachment
from methods.vit.backbone import Backbone, TunedViT
from methods.vit.lora import LoRA

__all__ = [
    "Adapter",
    "AdapterSettings",
    "Attachment",
    "Backbone",
    "Batches",
    "ClassGaussians",
    "CosineHead",
    "Count",
    "Fraction",
    "Group",
    "Hooks",
    "Images",
    "KeyedSettings",
    "LoRA",
    "Method",
    "NonNegative",
    "Positive",
    "PositiveCount",
    "PromptSettings",
    "QueriedAttachment",
    "ScaledCosineHead",
    "Settings",
    "SetupError",
    "Task",
    "TaskHeads",
    "Terms",
    "TrainingImages",
    "TunedViT",
    "Work",
    "adam",
    "adamw",
    "added",
    "choose_keys",
    "class_means",
    "constant_schedule",
    "cosine_schedule",
    "cosines",
    "drift_features",
    "estimate_drift",
    "follow_drift",
    "fresh_linear",
    "herd",
    "initial_head",
    "initial_prompts",
    "key_loss",
    "margin_loss",
    "momentum_sgd",
    "pick",
    "prompt_work",
    "require_blocks",
    "retrain_head",
    "scales_by_age",
    "step_schedule",
    "train",
    "tune_adapter",
    "tune_prompts",
    "warmed_up",
    "widened",
]
