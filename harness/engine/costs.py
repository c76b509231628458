"""Puts what a task cost into the run's history: trained parameters, cached features, FLOPs and latency."""

import math
import time
from statistics import median
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.feature_files import FeatureFiles
from harness.engine.batch import Batch
from harness.engine.history import History
from harness.engine.learner import Learner
from harness.engine.machine import synchronize
from harness.engine.monitor import RunMonitor
from harness.engine.randomness import generators_kept
from methods import Method

MEASURED_IMAGES = 4


def add_learning_costs(history: History, learner: Learner, kept: FeatureFiles) -> None:
    history.trained_parameters = max(history.trained_parameters, learner.trained_parameters)
    _charge_cached_features(history, "learn", kept)


def add_scoring_costs(history: History, learner: Learner, kept: FeatureFiles, monitor: RunMonitor) -> None:
    """Charge the test images' cached features. After the last task, measure the scoring of one image as well."""
    _charge_cached_features(history, "score", kept)
    if learner.tasks_done < len(learner.sequence.tasks):
        return
    monitor.time_as("measure")
    try:
        history.flops_per_test_image, history.seconds_per_test_image = cost_of_one_image(learner)
    except Exception as error:  # a method's own code may raise anything, and the run's result stands without this
        monitor.note(f"FLOPs and latency are unmeasured, since scoring a single image failed with {error!r}")


def _charge_cached_features(history: History, phase: str, kept: FeatureFiles) -> None:
    if seconds := kept.take_seconds():
        history.cached_seconds[phase] = round(history.cached_seconds.get(phase, 0.0) + seconds, 6)


def cost_of_one_image(learner: Learner) -> tuple[int, float]:
    """Return the mean FLOPs and the median seconds of scoring a test image alone, from its pixels and with no cache."""
    test, device = learner.sequence.test, learner.backbone.device
    rows = np.linspace(0, len(test) - 1, MEASURED_IMAGES).astype(int)
    images = list(learner.test_features.loader.evaluation([test[row] for row in rows], batch_size=1))
    seconds = []
    # Compiled blocks would be compiled again for a batch of one, and would hide their products from the counter.
    with generators_kept(), torch.no_grad(), torch.compiler.set_stance("force_eager"):
        flops = _count_flops(learner.method, images)  # this also warms up
        for pixels in images:
            synchronize(device)
            started = time.perf_counter()
            learner.method.score(Batch(learner.backbone, pixels))
            synchronize(device)
            seconds.append(time.perf_counter() - started)
    return flops // len(images), round(median(seconds), 6)


def _count_flops(method: Method, images: list[Tensor]) -> int:
    """Count two operations for each multiply-add of a matrix product, a convolution or attention."""
    formulas = {torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: _attention_flops}
    if hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        formulas[torch.ops.mkldnn._linear_pointwise] = _packed_product_flops
    with FlopCounterMode(display=False, custom_mapping=formulas) as counter:
        for pixels in images:
            method.score(Batch(method.backbone, pixels))
    return counter.get_total_flops()


def _packed_product_flops(*shapes: Any, out_shape: torch.Size, **options: Any) -> int:
    return 2 * math.prod(out_shape) * shapes[0][-1]


def _attention_flops(*shapes: Any, out_shape: torch.Size, **options: Any) -> int:
    query, key, value = shapes[:3]
    return 2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1])
