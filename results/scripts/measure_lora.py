"""A training step's time and memory in task 2 and in task 50. Usage: python -m results.scripts.measure_lora

The backbone is ViT-B/16 at 224 px with random weights. Earlier tasks are not trained: their pairs get random values.
"""

import multiprocessing
import resource
import time
from itertools import pairwise
from typing import Any

import torch

from harness.engine.checkpoint import state_bytes
from harness.engine.history import History
from harness.engine.learner import Learner
from harness.engine.loader import Loader
from harness.engine.monitor import RunMonitor
from harness.spec.settings import build_settings, find_method
from harness.sweep.estimating.miniature import SyntheticImages, synthetic_sequence
from harness.sweep.estimating.workloads import random_vit
from methods import Backbone

BATCH_SIZE, STEPS = 8, 4


class StepTimer(RunMonitor):
    """Each epoch is one step here. The first is a warm-up."""

    def __init__(self, device: torch.device) -> None:
        super().__init__(device, History())
        self.ends: list[float] = []

    def end_epoch(self) -> None:
        super().end_epoch()
        self.ends.append(time.process_time())


def measure(name: str, task: int) -> None:
    entry, backbone = find_method(name), Backbone(random_vit({"architecture": "vit_base_patch16_224"}, 224))
    settings = build_settings(entry, {"epochs": STEPS, "batch_size": BATCH_SIZE})
    sequence = synthetic_sequence([2] * 50, train=BATCH_SIZE // 2)
    learner = Learner(entry.method, settings, backbone, sequence, Loader(SyntheticImages(), 224, backbone.device), 1)
    method: Any = learner.method
    for earlier in sequence.tasks[: task - 1]:
        method.begin_task(earlier.labels)
        torch.nn.init.normal_(method.lora.up, std=1e-3)
    learner.tasks_done = task - 1
    timer = StepTimer(backbone.device)
    learner.learn_next_task(timer)
    steps = ", ".join(f"{end - start:.2f}" for start, end in pairwise(timer.ends))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(
        f"{name}, task {task}: steps of {steps} s; peak {peak:.0f} MB; {state_bytes(method.state()) / 1e6:.1f} MB kept"
    )


if __name__ == "__main__":
    # Each figure is taken in a process of its own, so that its peak memory is its own.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        pool.starmap(measure, [(name, task) for name in ("inflora", "sd_lora") for task in (2, 50)], chunksize=1)
