"""Who learns. The names in `__all__` are what a method file may rely on; see docs/method-reference.md."""

from methods.core.errors import NonFiniteError, SetupError
from methods.core.interface import Batches, Images, Method, Task, TrainingImages
from methods.core.optimisers import Group, adam, adamw, momentum_sgd
from methods.core.schedules import Schedule, constant_schedule, cosine_schedule, step_schedule, warmed_up
from methods.core.settings import Count, Fraction, NonNegative, Positive, PositiveCount, Settings, added, elsewhere
from methods.core.step import Terms
from methods.core.training import train
from methods.parts.adapters import AdapterSettings, merged, tune_adapter
from methods.parts.clusters import k_means
from methods.parts.drift import drift_features, estimate_drift, follow_drift
from methods.parts.gaussians import ClassGaussians, covariance, retrain_head, scales_by_age
from methods.parts.heads import (
    CosineHead,
    ScaledCosineHead,
    class_means,
    cosines,
    fresh_linear,
    margin_loss,
    uniform,
    widened,
)
from methods.parts.herding import herd
from methods.parts.prompts import (
    KeyedSettings,
    PromptSettings,
    TaskHeads,
    choose_keys,
    initial_head,
    initial_prompts,
    key_loss,
    pick,
    require_blocks,
    tune_prompts,
)
from methods.parts.ridge import ProjectionDim, add_to_sums, random_features, solve_ridge
from methods.vit.adapter import Adapter, Attachment, Hooks, QueriedAttachment
from methods.vit.backbone import Backbone, TunedViT
from methods.vit.lora import LoRA
from methods.vit.text import TextTower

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
    "NonFiniteError",
    "NonNegative",
    "Positive",
    "PositiveCount",
    "ProjectionDim",
    "PromptSettings",
    "QueriedAttachment",
    "ScaledCosineHead",
    "Schedule",
    "Settings",
    "SetupError",
    "Task",
    "TaskHeads",
    "Terms",
    "TextTower",
    "TrainingImages",
    "TunedViT",
    "adam",
    "adamw",
    "add_to_sums",
    "added",
    "choose_keys",
    "class_means",
    "constant_schedule",
    "cosine_schedule",
    "cosines",
    "covariance",
    "drift_features",
    "elsewhere",
    "estimate_drift",
    "follow_drift",
    "fresh_linear",
    "herd",
    "initial_head",
    "initial_prompts",
    "k_means",
    "key_loss",
    "margin_loss",
    "merged",
    "momentum_sgd",
    "pick",
    "random_features",
    "require_blocks",
    "retrain_head",
    "scales_by_age",
    "solve_ridge",
    "step_schedule",
    "train",
    "tune_adapter",
    "tune_prompts",
    "uniform",
    "warmed_up",
    "widened",
]
