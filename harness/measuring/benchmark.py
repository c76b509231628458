"""`harness speed`: the plain baseline, our path and the machine's ceiling, timed in turns in one run."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import median
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import torch
from PIL import Image

from benchmarks.dataset import read_dataset
from benchmarks.store import PixelStore
from benchmarks.views import draw_crop
from harness.engine import machine
from harness.engine.loader import Draw, Loader
from harness.errors import UsageError
from harness.estimating import workloads
from harness.estimating.workloads import Workload, seconds_of
from harness.inputs.options import PROFILES
from harness.measuring import baselines
from harness.planning.devices import DTYPES, choose_precision, find_device
from methods import Backbone

Size = Annotated[int, msgspec.Meta(ge=1, le=1024)]
_PHOTOGRAPHS, _PIPELINE_BATCH = 96, 48
_HEAD_CLASSES, _HEAD_EPOCHS = 20, 2


class SpeedOptions(msgspec.Struct, frozen=True):
    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    backbone: str = PROFILES["paper"].backbone
    image_size: Size = PROFILES["paper"].image_size
    batch_size: Size | None = None
    rounds: Size = 5
    compile: bool = False
    cuda_graphs: bool = False


def measure_speed(options: SpeedOptions, say: Callable[[str], None]) -> dict[str, Any]:
    device = find_device(options.device)
    on_gpu, precision = device.type == "cuda", choose_precision(options.precision, device)
    if options.cuda_graphs and not on_gpu:
        raise UsageError("--cuda-graphs needs a CUDA GPU; leave it out")
    machine.use_device(device)
    vit = workloads.vit_like(options.backbone, options.image_size)
    backbone = Backbone(vit, device, DTYPES[precision], options.compile)
    batch, steps, plain_steps = options.batch_size or (48 if on_gpu else 8), 50 if on_gpu else 1, 5 if on_gpu else 1
    ceiling, flops = _Ceiling(device, DTYPES[precision]), workloads.flops_per_pass(vit)

    def compare(title: str, plain: Workload, plain_count: int, ours: Workload, count: int) -> dict[str, float]:
        """Turn by turn, so that a busy neighbour slows all three alike. The first turn warms up."""
        say(f"Timing {title}")
        turns = []
        for _ in range(1 + options.rounds):
            turns.append((plain_count / seconds_of(plain, device), count / seconds_of(ours, device)))
            ceiling.try_again()
        plain_rate, rate = (max(rates) for rates in zip(*turns[1:], strict=True))
        return {"plain_per_second": plain_rate, "ours_per_second": rate, "ratio": rate / plain_rate}

    our_steps = workloads.rsiat_steps(backbone, batch, steps, options.cuda_graphs)
    machine.reset_peak_memory(device)
    our_steps()
    peak = machine.peak_memory(device)
    plain: Workload = baselines.rsiat_steps(vit, device, batch, plain_steps)
    step = compare("the RSIAT step", plain, batch * plain_steps, our_steps, batch * steps)
    plain, ours = (
        baselines.feature_batches(vit, device, batch, plain_steps),
        workloads.feature_batches(backbone, batch, steps),
    )
    features = compare("feature extraction", plain, batch * plain_steps, ours, batch * steps)
    with _pipelines(options.image_size, device) as (plain, ours):
        pipeline = compare("the input pipeline", plain, _PHOTOGRAPHS, ours, 5 * _PHOTOGRAPHS)
    shape, head_steps = (backbone.width, _HEAD_CLASSES, _HEAD_EPOCHS, device), _HEAD_CLASSES * _HEAD_EPOCHS
    plain, ours = baselines.head_epochs(*shape), workloads.head_epochs(*shape, options.cuda_graphs)
    head = compare("head retraining", plain, head_steps, ours, head_steps)
    return {
        "format": 1,
        "hardware": machine.hardware(device),
        "versions": machine.versions(),
        "options": msgspec.to_builtins(options) | {"device": device.type, "precision": precision, "batch_size": batch},
        "ceiling_gflops": ceiling.best / 1e9,
        "unit_seconds": unit_seconds(),
        "training_step": step | {"share_of_ceiling": 3 * flops * step["ours_per_second"] / ceiling.best},
        "training_step_peak_memory_bytes": peak,
        "features": features | {"share_of_ceiling": flops * features["ours_per_second"] / ceiling.best},
        "input_pipeline": pipeline,
        "head_retraining": head,
    }


class _Ceiling:
    """The best rate of one large product so far, in FLOP/s."""

    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        rows, inner, columns = (8192, 8192, 8192) if device.type == "cuda" else (2048, 768, 3072)
        self._left, self._right = (torch.rand(size, inner, device=device).to(dtype) for size in (rows, columns))
        self._flops, self._device, self.best = 2.0 * rows * inner * columns, device, 0.0

    def try_again(self) -> None:
        for _ in range(3):
            self.best = max(self.best, self._flops / seconds_of(lambda: self._left @ self._right.T, self._device))


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def unit_seconds() -> float:
    """One fp32 product of 2048 × 768 by 768 × 3072 on one thread: a yardstick between CPUs."""
    left, right = torch.rand(2048, 768), torch.rand(768, 3072)
    with _one_thread():
        return median(seconds_of(lambda: left @ right, left.device) for _ in range(5))


@contextmanager
def _pipelines(image_size: int, device: torch.device) -> Iterator[tuple[Workload, Workload]]:
    """Both on JPEGs of 500 × 375. On the CPU each has one thread."""
    with tempfile.TemporaryDirectory() as temporary, _one_thread():
        root, noise = Path(temporary), np.random.default_rng(0)
        paths = [root / "images" / str(index % 2) / f"{index}.jpg" for index in range(_PHOTOGRAPHS)]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(noise.integers(0, 256, (47, 63, 3), np.uint8)).resize((500, 375)).save(path, quality=90)
        dataset = read_dataset(str(root / "images"), root)
        loader, random = Loader(PixelStore(dataset, root), image_size, device), Random(0)

        def ours() -> None:
            draws = [Draw(s, draw_crop(s.height, s.width, random)) for s in 5 * (dataset.train + dataset.test)]
            for _ in loader.training(draws[at : at + _PIPELINE_BATCH] for at in range(0, len(draws), _PIPELINE_BATCH)):
                pass

        yield baselines.augmented_batches([path.read_bytes() for path in paths], image_size, _PIPELINE_BATCH), ours
