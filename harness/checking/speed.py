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
from harness.checking import baselines
from harness.engine import machine
from harness.engine.loader import Draw, Loader
from harness.errors import UsageError
from harness.spec.devices import DTYPES, choose_precision, find_device
from harness.spec.options import PROFILES
from harness.sweep.estimating import workloads
from harness.sweep.estimating.workloads import Workload, seconds_of
from methods import Backbone

Size = Annotated[int, msgspec.Meta(ge=1, le=1024)]
_PHOTOGRAPHS, _PIPELINE_BATCH = 96, 48
_HEAD_CLASSES, _HEAD_EPOCHS = 20, 2


class SpeedOptions(msgspec.Struct, frozen=True):
    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    backbone: str = PROFILES["paper"].backbone
    image_size: Size = PROFILES["paper"].image_size
    batch_size: Size | None = None
    rounds: Size = 5
    compile: bool = False
    cuda_graphs: bool = False


def measure_speed(
    options: SpeedOptions, say: Callable[[str], None], step_only: bool = False, plain_blocks: bool = False
) -> dict[str, Any]:
    """Each `ratio` is against the plain way in the same precision."""
    device = find_device(options.device)
    on_gpu, precision = device.type == "cuda", choose_precision(options.precision, device)
    if options.cuda_graphs and not on_gpu:
        raise UsageError("--cuda-graphs needs a CUDA GPU; leave it out")
    machine.use_device(device)
    vit, dtype = workloads.vit_like(options.backbone, options.image_size), DTYPES[precision]
    backbone = Backbone(vit, device, dtype, options.compile, portable=plain_blocks)
    batch, steps, plain_steps = options.batch_size or (48 if on_gpu else 8), 50 if on_gpu else 1, 10 if on_gpu else 1
    ceiling, flops = _Ceiling(device, dtype), workloads.flops_per_pass(vit)

    def compare(title: str, **rivals: tuple[Workload, int]) -> dict[str, float]:
        """Turn by turn, so that a busy neighbour slows all alike. The first turn warms up."""
        say(f"Timing {title}")
        turns = []
        for _ in range(1 + options.rounds):
            turns.append({name: count / seconds_of(work, device) for name, (work, count) in rivals.items()})
            ceiling.try_again()
        best = {f"{name}_per_second": max(turn[name] for turn in turns[1:]) for name in rivals}
        return best | {"ratio": best["ours_per_second"] / best["plain_per_second"]}

    def against_timm(title: str, ours: Workload, stock: Callable[..., Workload]) -> dict[str, float]:
        dtypes = {"plain": dtype} if step_only or precision == "fp32" else {"plain": dtype, "fp32": torch.float32}
        plain = {key: (stock(vit, device, own, batch, plain_steps), batch * plain_steps) for key, own in dtypes.items()}
        return compare(title, **plain, ours=(ours, batch * steps))

    ours = workloads.rsiat_steps(backbone, batch, steps, options.cuda_graphs)
    machine.reset_peak_memory(device)
    ours()
    figures: dict[str, Any] = {"training_step_peak_memory_bytes": machine.peak_memory(device)}
    figures["training_step"] = against_timm("the RSIAT step", ours, baselines.rsiat_steps)
    if not step_only:
        ours = workloads.feature_batches(backbone, batch, steps)
        figures["features"] = against_timm("feature extraction", ours, baselines.feature_batches)
        with _pipelines(options.image_size, device) as pipelines:
            figures["input_pipeline"] = compare("the input pipeline", **pipelines)
        shape, count = (backbone.width, _HEAD_CLASSES, _HEAD_EPOCHS, device), _HEAD_CLASSES * _HEAD_EPOCHS
        plain, ours = baselines.head_epochs(*shape), workloads.head_epochs(*shape, options.cuda_graphs)
        figures["head_retraining"] = compare("head retraining", plain=(plain, count), ours=(ours, count))
    for part, passes in (("training_step", 3), ("features", 1)):
        if part in figures:
            figures[part]["share_of_ceiling"] = passes * flops * figures[part]["ours_per_second"] / ceiling.best
    return {
        "format": 2,
        "hardware": machine.hardware(device),
        "versions": machine.versions(),
        "options": msgspec.to_builtins(options) | {"device": device.type, "precision": precision, "batch_size": batch},
        "ceiling_gflops": ceiling.best / 1e9,
        "unit_seconds": unit_seconds(),
    } | figures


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
    """Time one fp32 product of 2048 × 768 by 768 × 3072 on one thread, as a yardstick between CPUs."""
    left, right = torch.rand(2048, 768), torch.rand(768, 3072)
    with _one_thread():
        return median(seconds_of(lambda: left @ right, left.device) for _ in range(5))


@contextmanager
def _pipelines(image_size: int, device: torch.device) -> Iterator[dict[str, tuple[Workload, int]]]:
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

        plain = baselines.augmented_batches([path.read_bytes() for path in paths], image_size, _PIPELINE_BATCH)
        yield {"plain": (plain, _PHOTOGRAPHS), "ours": (ours, 5 * _PHOTOGRAPHS)}
