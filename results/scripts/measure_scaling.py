"""How preparation, RanPAC's solve and long task sequences scale. Usage: python -m results.scripts.measure_scaling PART

Each figure is taken in a process of its own, so that its peak memory is its own.
"""

import io
import multiprocessing
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def _write_zip(path: Path, images: int) -> None:
    import numpy as np
    from PIL import Image

    noise = np.random.default_rng(0)
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(images):
            file = io.BytesIO()
            Image.fromarray(noise.integers(0, 256, (12, 16, 3), np.uint8)).resize((128, 96)).save(file, "JPEG")
            archive.writestr(
                f"{'test' if number // 300 % 15 == 1 else 'train'}/{number % 300}/{number}.jpg", file.getvalue()
            )


def _prepare(path: Path) -> None:
    from benchmarks.dataset import read_dataset
    from benchmarks.store import PixelStore

    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        PixelStore(read_dataset(str(path), path.parent), path.parent)
        seconds.append(time.perf_counter() - started)
    print(f"{path.stem} images: {seconds[0]:.1f} s, then {seconds[1]:.1f} s; {_peak_megabytes():.0f} MB")


def _ridge(plain: bool) -> None:
    import torch

    from methods import Backbone
    from methods.ranpac import RanPAC, RanPACSettings
    from methods.weights.loading import empty_vit

    features, labels = torch.randn(5000, 768), torch.arange(5000) % 10
    if plain:
        hidden, targets = (features @ torch.randn(768, 10_000)).relu(), torch.eye(100)[labels]
        gram, correlations = hidden.T @ hidden, hidden.T @ targets
        started = time.perf_counter()
        for _ in range(2):
            torch.linalg.solve(gram + 1e4 * torch.eye(10_000), correlations)
        print(f"18 plain fp32 solves, from two timed: {9 * (time.perf_counter() - started):.0f} s")
        return
    vit = empty_vit({"architecture": "vit_base_patch16_224", "model_args": {"depth": 1}}, 224).to_empty(device="cpu")
    method = RanPAC(RanPACSettings(), Backbone(vit), 100)
    method.begin_task(range(10))
    started = time.perf_counter()
    method.solve(method.accumulate(features, labels))
    print(f"sums, search and solve: {time.perf_counter() - started:.0f} s, {_peak_megabytes():.0f} MB")


def _tasks(name: str, tasks: int) -> None:
    from harness.checking.contract import finish
    from harness.engine.checkpoint import state_bytes
    from harness.spec.settings import find_method
    from harness.sweep.estimating.miniature import miniature_learner, small_settings, synthetic_sequence

    entry = find_method(name)
    finish(miniature_learner(entry, small_settings(entry, {}), synthetic_sequence([2, 2])))
    learner = miniature_learner(entry, small_settings(entry, {}), synthetic_sequence([50 // tasks] * tasks, 32, 8))
    started = time.perf_counter()
    finish(learner)
    print(
        f"{name}, {tasks} tasks: {time.perf_counter() - started:.1f} s, {_peak_megabytes():.0f} MB, "
        f"{learner.backbone.passes.images:,} passes, {state_bytes(learner.method.state()) / 1e6:.1f} MB kept"
    )


def _apart(function: Callable[..., None], *arguments: Any) -> None:
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()


def preparation() -> None:
    for images in (900, 9000, 90_000):
        with tempfile.TemporaryDirectory() as folder:
            _apart(_write_zip, Path(folder, f"{images}.zip"), images)
            _apart(_prepare, Path(folder, f"{images}.zip"))


def ridge() -> None:
    for plain in (False, True):
        _apart(_ridge, plain)


def tasks() -> None:
    for name in ("simplecil", "ranpac", "ease", "mos", "ssiat", "rsiat"):
        for count in (5, 50):
            _apart(_tasks, name, count)


if __name__ == "__main__":
    {part.__name__: part for part in (preparation, ridge, tasks)}[sys.argv[1]]()
