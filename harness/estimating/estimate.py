"""A run's time, from its method's count of passes and a few timed steps on this machine."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import msgspec
import torch

from harness.engine.work import TaskWork
from harness.estimating import workloads
from harness.estimating.footprint import Footprint, footprint
from harness.planning.devices import DTYPES
from harness.planning.plan import Plan
from methods import Backbone
from methods.weights.loading import empty_vit, load_vit
from methods.weights.sources import WeightsAbsent, locate, timm_config

_CPU_TOKENS_PER_STEP = 1200
_HEAD_CLASSES = 20


class _Speed(NamedTuple):
    """Seconds for each unit of `TaskWork`."""

    training_pass: float
    scoring_pass: float
    head_step: float


class Estimator:
    def __init__(self) -> None:
        self._vit, self._speed = cache(workloads.vit_like), cache(self._measure)
        self._shape = cache(_shape_for)
        self._flops_per_pass = cache(lambda *key: workloads.flops_per_pass(vit) if (vit := self._shape(*key)) else 0.0)
        self._footprints: dict[tuple, Footprint | None] = {}

    def footprint(self, plan: Plan, tasks: Sequence[range]) -> Footprint | None:
        """None if the architecture is unknown, or the method needs data to be built."""
        vit, settings = self._shape(plan.backbone, plan.options.image_side), msgspec.json.encode(plan.settings)
        key = (vit, plan.entry.method, settings, plan.precision, plan.options.save_memory, *tasks)
        if key not in self._footprints:
            self._footprints[key] = None
            with suppress(Exception):
                self._footprints[key] = vit and footprint(plan, vit, tasks)
        return self._footprints[key]

    def flops(self, plan: Plan, work: Sequence[TaskWork] | None) -> float:
        return self._flops_per_pass(plan.backbone, plan.options.image_side) * sum(task.passes for task in work or ())

    def seconds(self, plan: Plan, work: Sequence[TaskWork] | None) -> float | None:
        on_gpu = plan.device.type == "cuda"
        if work is None or not self.flops(plan, work) or (on_gpu and not torch.cuda.is_available()):
            return None
        # On a GPU small batches are bound by kernel launches, so each size is timed.
        batch_size = getattr(plan.settings, "batch_size", 48) if on_gpu else None
        options = plan.options
        computing = (plan.device, DTYPES[plan.precision], False, options.save_memory)
        try:
            speed = self._speed(plan.backbone, options.image_side, computing, batch_size, options.cuda_graphs)
        except torch.OutOfMemoryError:
            return None
        return sum(amount * rate for task in work for amount, rate in zip(task, speed, strict=True))

    def weight_bytes(self, plan: Plan) -> int:
        vit = self._shape(plan.backbone, plan.options.image_side)
        return sum(parameter.nbytes for parameter in vit.parameters()) if vit else 0

    def _measure(self, name: str, image_size: int, computing: tuple, batch_size: int | None, graphs: bool) -> _Speed:
        backbone = Backbone(self._vit(name, image_size), *computing)
        device = backbone.device
        steps = 30 if batch_size else 1
        training = batch_size or max(2, min(48, _CPU_TOKENS_PER_STEP // backbone.token_count))
        scoring = 128 if batch_size else training

        def best(workload: workloads.Workload) -> float:
            return min(workloads.seconds_of(workload, device) for _ in range(2))

        return _Speed(
            best(workloads.adapter_steps(backbone, training, steps, graphs)) / (2 * training * steps),
            best(workloads.feature_batches(backbone, scoring, steps)) / (scoring * steps),
            best(workloads.head_epochs(backbone.width, _HEAD_CLASSES, 1, device, graphs)) / _HEAD_CLASSES,
        )


def _shape_for(name: str, image_size: int) -> Any:
    """None if the architecture is unknown until it is downloaded."""
    try:
        config = timm_config(name)
        return (
            empty_vit(config, image_size) if config else load_vit(locate(name, download=False), image_size).to("meta")
        )
    except WeightsAbsent:
        return None
