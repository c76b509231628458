"""Turns samples into batches of pixels in [0, 1] on the device."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from benchmarks.batched_view import Windows, pack, resize_windows, window_of
from benchmarks.dataset import Sample
from benchmarks.store import Pixels
from benchmarks.strong_view import strong_view
from benchmarks.views import Crop, evaluation_view, train_view

T = TypeVar("T")
_Parts = tuple[Tensor, ...]


class Draw(NamedTuple):
    """One training view. All its randomness is drawn beforehand, so threads cannot change it."""

    sample: Sample
    crop: Crop
    strong_seed: int | None = None


class Loader:
    """With `overlap`, which is a GPU's default, threads work ahead and the device does the cropping."""

    def __init__(
        self, store: Pixels, size: int, device: torch.device, overlap: bool | None = None, view: str = "papers"
    ) -> None:
        self._store, self._size, self.device = store, size, device
        self._test_view = partial(evaluation_view, size=size, kind=view)
        self._on_gpu = device.type == "cuda"
        self._overlap = self._on_gpu if overlap is None else overlap
        self._copy_stream = torch.cuda.Stream(device) if self._on_gpu else None

    def evaluation(self, samples: Sequence[Sample], batch_size: int) -> Iterator[Tensor]:
        def prepare(start: int) -> _Parts:
            batch = samples[start : start + batch_size]
            return (self._stack([self._test_view(self._store.read(sample)) for sample in batch]),)

        for (pixels,) in self._deliver(prepare, range(0, len(samples), batch_size)):
            yield _scaled(pixels)

    def probe(self) -> Tensor:
        """Return a batch of one fixed image in the test view."""
        noise = np.random.RandomState(0).randint(0, 256, (83, 121, 3), np.uint8)
        return _scaled(self._stack([self._test_view(noise)]).to(self.device))

    def training(self, batches: Iterable[Sequence[Draw]]) -> Iterator[tuple[Tensor, Tensor]]:
        for labels, *parts in self._deliver(self._prepare_training, batches):
            if len(parts) == 1:
                yield _scaled(parts[0]), labels
            else:
                yield resize_windows(Windows(*parts), self._size).div_(255), labels

    def _prepare_training(self, draws: Sequence[Draw]) -> _Parts:
        labels = torch.tensor([draw.sample.label for draw in draws], pin_memory=self._on_gpu)
        if self._overlap and draws[0].strong_seed is None:
            windows = [window_of(self._store.read(draw.sample), draw.crop, self._size) for draw in draws]
            return labels, *pack(windows, [draw.crop for draw in draws], self._on_gpu)
        return labels, self._stack([self._render(draw) for draw in draws])

    def _render(self, draw: Draw) -> Tensor:
        view = train_view(self._store.read(draw.sample), draw.crop, self._size)
        return view if draw.strong_seed is None else strong_view(view, draw.strong_seed)

    def _stack(self, views: list[Tensor]) -> Tensor:
        batch = torch.empty(len(views), self._size, self._size, 3, dtype=torch.uint8, pin_memory=self._on_gpu)
        np.stack([view.permute(1, 2, 0).numpy() for view in views], out=batch.numpy())
        return batch

    def _deliver(self, prepare: Callable[[T], _Parts], requests: Iterable[T]) -> Iterator[_Parts]:
        if not self._overlap:
            yield from map(prepare, requests)
            return
        threads = min(6, os.cpu_count() or 1)
        with ThreadPoolExecutor(threads) as pool:
            ahead: deque[Future[_Parts]] = deque()
            for request in requests:
                ahead.append(pool.submit(prepare, request))
                if len(ahead) > threads:
                    yield self._upload(ahead.popleft().result())
            while ahead:
                yield self._upload(ahead.popleft().result())

    def _upload(self, parts: _Parts) -> _Parts:
        """On a stream of its own, so the copy runs beside the step that the GPU is still working on."""
        if self._copy_stream is None:
            return parts
        working = torch.cuda.current_stream(self.device)
        with torch.cuda.stream(self._copy_stream):
            parts = tuple(part.to(self.device, non_blocking=True) for part in parts)
        working.wait_stream(self._copy_stream)
        for part in parts:
            part.record_stream(working)
        return parts


def _scaled(batch: Tensor) -> Tensor:
    return batch.permute(0, 3, 1, 2).float().div_(255)
