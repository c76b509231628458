"""A run's time and memory, from its work in miniature and a few timed steps on this machine."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec
import torch

from harness.engine.machine import peak_memory
from harness.spec.devices import DTYPES
from harness.spec.plan import Plan
from harness.sweep.estimating import workloads
from harness.sweep.estimating.footprint import tensor_bytes
from harness.sweep.estimating.rehearsal import TASKS, Work, continued, rehearse
from methods import Backbone
from methods.weights.loading import empty_vit, load_vit
from methods.weights.sources import WeightsAbsent, locate, timm_config

_CPU_TOKENS_PER_STEP = 1200
_HEAD_CLASSES = 20


class TaskSize(NamedTuple):
    labels: range
    train: float
    test: float


class Footprint(NamedTuple):
    """Bytes. The memories are peaks, and a plan for the CPU has the one that it would need on a GPU too."""

    checkpoint: float
    memory: float
    gpu_memory: float


class Estimator:
    """Its answers are None where the sizes, the architecture or the device are not known, or the method fails."""

    def __init__(self) -> None:
        self._vit, self._speed, self._shape = cache(workloads.vit_like), cache(self._measure), cache(_shape_for)
        self._known: dict[tuple, Any] = {}
        self.failures: dict[str, str] = {}
        """By the method's title."""

    def rough_flops(self, plan: Plan, sizes: Sequence[TaskSize]) -> float:
        """Estimate the FLOPs as if the method trained one adapter. This is free, and serves to put runs in order."""
        vit, images = self._shape(plan.backbone, plan.options.image_side), sum(size.train for size in sizes)
        return workloads.flops_per_pass(vit) * images * (2 * getattr(plan.settings, "epochs", 0) + 1) if vit else 0

    def seconds(self, plan: Plan, sizes: Sequence[TaskSize]) -> float | None:
        on_gpu, options = plan.device.type == "cuda", plan.options
        if (on_gpu and not torch.cuda.is_available()) or not (works := self._works(plan, sizes)):
            return None
        # On a GPU small batches are bound by kernel launches, so each size is timed.
        batch_size = getattr(plan.settings, "batch_size", 48) if on_gpu else None
        computing = (plan.device, DTYPES[plan.precision], False, options.save_memory)
        try:
            speed = self._speed(plan.backbone, options.image_side, computing, batch_size, options.cuda_graphs)
        except torch.OutOfMemoryError:
            return None
        return sum(amount * rate for amount, rate in zip(total_work(plan, works, sizes), speed, strict=True))

    def footprint(self, plan: Plan, sizes: Sequence[TaskSize]) -> Footprint | None:
        if not (works := self._works(plan, sizes)):
            return None
        vit, tasks = self._shape(plan.backbone, plan.options.image_side), [size.labels for size in sizes]
        backward = max(work.backward_per_step for work in works)
        key = (vit, plan.precision, plan.options.save_memory, *tasks)
        if not (found := self._once(plan, key, lambda: tensor_bytes(plan, vit, tasks, backward))):
            return None
        state, tensors = found
        # This process has timed a step by now, so its size stands for that of the libraries in a run.
        process = peak_memory(torch.device("cpu"))
        return Footprint(state, process + (state if plan.device.type == "cuda" else tensors), tensors)

    def _works(self, plan: Plan, sizes: Sequence[TaskSize]) -> list[Work] | None:
        if not (sizes and self._shape(plan.backbone, plan.options.image_side)):
            return None
        return self._once(plan, (min(len(sizes), TASKS + 1),), lambda: rehearse(plan, len(sizes)))

    def _once(self, plan: Plan, key: tuple, find: Callable[[], Any]) -> Any:
        # A rate or a weight changes a run's cost only by being 0, so the trials of a search share their answers.
        settings = [bool(v) if isinstance(v, float) else v for v in msgspec.structs.astuple(plan.settings)]
        key = (plan.entry.method, repr(settings), *key)
        if key not in self._known:
            try:
                self._known[key] = find()
            # A method's own code may raise any error, and the dry run names it.
            except Exception as error:
                self._known[key], self.failures[plan.entry.title] = None, f"{type(error).__name__}: {error}"
        return self._known[key]

    def weight_bytes(self, plan: Plan) -> int:
        vit = self._shape(plan.backbone, plan.options.image_side)
        return sum(parameter.nbytes for parameter in vit.parameters()) if vit else 0

    def _measure(self, name: str, image_size: int, computing: tuple, batch_size: int | None, graphs: bool) -> tuple:
        """Measure the seconds for each part of `total_work`."""
        backbone = Backbone(self._vit(name, image_size), *computing)
        device = backbone.device
        steps = 30 if batch_size else 1
        training = batch_size or max(2, min(48, _CPU_TOKENS_PER_STEP // backbone.token_count))
        scoring = 128 if batch_size else training

        def best(workload: workloads.Workload) -> float:
            return min(workloads.seconds_of(workload, device) for _ in range(2))

        return (
            best(workloads.rsiat_steps(backbone, training, steps, graphs)) / (3 * training * steps),
            best(workloads.feature_batches(backbone, scoring, steps)) / (scoring * steps),
            best(workloads.head_epochs(backbone.width, _HEAD_CLASSES, 1, device, graphs)) / _HEAD_CLASSES,
        )


def total_work(plan: Plan, works: Sequence[Work], sizes: Sequence[TaskSize]) -> tuple[float, float, float]:
    """Return the passes in learning, the passes in scoring, and the steps on a head alone."""
    budget = plan.entry.method.exemplars_per_class(plan.settings)
    learning = scoring = head_steps = exemplars = old_test = 0.0
    for size, work in zip(sizes, continued(works), strict=False):
        learning += work.per_training_image * (size.train + exemplars)
        scoring += work.per_new_test_image * size.test + work.per_old_test_image * old_test
        head_steps += work.head_steps_per_class * size.labels.stop
        exemplars += min(size.train, budget * len(size.labels))
        old_test += size.test
    return learning, scoring, head_steps


def _shape_for(name: str, image_size: int) -> Any:
    """None if the architecture is unknown until it is downloaded."""
    try:
        if config := timm_config(name):
            return empty_vit(config, image_size)
        return load_vit(locate(name, download=False), image_size).to("meta")
    except WeightsAbsent:
        return None
