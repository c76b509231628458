"""Who learns. The names in `__all__` are what a method file may rely on; see docs/add-a-method.md."""

from methods.core.interface import Images, Method, Task, TrainingImages, Work
from methods.core.settings import Count, Fraction, NonNegative, Positive, PositiveCount, Settings
from methods.core.training import Group, Terms, constant_schedule, cosine_schedule, train
from methods.parts.drift import estimate_drift
from methods.parts.gaussians import ClassGaussians, retrain_head
from methods.parts.heads import CosineHead, class_means, cosines
from methods.parts.herding import herd
from methods.vit.adapter import Adapter, Attachment, Hooks
from methods.vit.backbone import Backbone, TunedViT

__all__ = [
    "Adapter",
    "Attachment",
    "Backbone",
    "ClassGaussians",
    "CosineHead",
    "Count",
    "Fraction",
    "Group",
    "Hooks",
    "Images",
    "Method",
    "NonNegative",
    "Positive",
    "PositiveCount",
    "Settings",
    "Task",
    "Terms",
    "TrainingImages",
    "TunedViT",
    "Work",
    "class_means",
    "constant_schedule",
    "cosine_schedule",
    "cosines",
    "estimate_drift",
    "herd",
    "retrain_head",
    "train",
]
