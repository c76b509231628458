"""Features of a list of samples, remembered by the content of the encoder that gave them."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.dataset import Sample
from benchmarks.feature_files import FeatureFiles
from harness.engine.content import content_digest
from harness.engine.loader import Loader
from methods import Attachment, Backbone, QueriedAttachment, TunedViT
from methods.vit.backbone import Encoder

_GPU_BATCH = 128
_CPU_TOKENS_PER_BATCH = 1280
_BATCHES_PER_WRITE = 16
cache_key = partial(content_digest, with_globals=True)


class _Table:
    def __init__(self, rows: int, backbone: Backbone) -> None:
        self.features = torch.empty(0, backbone.width, device=backbone.device)
        self.known = np.zeros(rows, bool)
        self.asked = np.zeros(rows, bool)
        self.encoders: weakref.WeakSet[nn.Module] = weakref.WeakSet()
        self.probe = ""

    def fill(self, rows: np.ndarray, features: Tensor) -> None:
        if not self.known.any():
            self.features = features.new_empty(len(self.known), *features.shape[1:])
        self.features[torch.from_numpy(rows)] = features
        self.known[rows] = True


class FeatureCache:
    def __init__(
        self, samples: Sequence[Sample], loader: Loader, backbone: Backbone, kept: FeatureFiles | None = None
    ) -> None:
        self.samples, self.loader, self.backbone, self._kept = samples, loader, backbone, kept
        self._tables: dict[str, _Table] = {}
        self._plain = cache_key(None)
        self._requests = 0
        self.computed = 0
        """Backbone passes made here, padding included."""
        on_cpu = backbone.device.type == "cpu"
        self._batch_size = min(32, max(2, _CPU_TOKENS_PER_BATCH // backbone.token_count)) if on_cpu else _GPU_BATCH

    def features(self, encoder: Encoder, rows: np.ndarray) -> Tensor:
        if not (encoder is None or isinstance(encoder, Attachment | TunedViT)):
            raise TypeError(f"features() takes an attachment, a backbone.copy() or None, not {type(encoder).__name__}")
        key = cache_key(encoder)
        is_known = key in self._tables and (encoder is None or self._tables[key].probe == self._probe(encoder))
        if not is_known:
            self._drop_outdated(lambda table: not table.encoders or encoder in table.encoders)
            self._tables[key] = _Table(len(self.samples), self.backbone)
        table = self._tables[key]
        if encoder is not None:
            table.encoders.add(encoder)
        if isinstance(encoder, QueriedAttachment):
            self.features(None, rows)
        missing = np.unique(rows[~table.known[rows]])
        if len(missing) and self._kept and encoder is None:
            self._fill_through_disk(table, missing, self._kept)
        elif len(missing):
            table.fill(missing, self._compute(encoder, missing))
        # An encoder that changes in a pass may be gathering statistics, which a probe would spoil.
        if not is_known and encoder is not None and cache_key(encoder) == key:
            table.probe = self._probe(encoder)
        self._requests += len(np.unique(rows[~table.asked[rows]]))
        table.asked[rows] = True
        return table.features[torch.from_numpy(rows)]

    def layer_inputs(self, attachment: Attachment | None, rows: np.ndarray) -> Iterator[list[Tensor]]:
        for pixels in self.loader.evaluation([self.samples[row] for row in rows], self._batch_size):
            with _eval_mode(attachment):
                inputs = self.backbone.layer_inputs(pixels, attachment)
            yield inputs

    def asked_of_all(self) -> list[Tensor]:
        """The features under each encoder that every sample has been asked for."""
        return [table.features for table in self._tables.values() if table.asked.all()]

    def take_requests(self) -> int:
        """The passes that would have been made with an empty cache, since the last call."""
        total, self._requests = self._requests, 0
        for table in self._tables.values():
            table.asked[:] = False
        return total

    def drop_unused(self) -> None:
        """Of the encoders that were not asked for since `take_requests`, forget those that have changed or are gone."""
        self._drop_outdated(lambda table: not table.asked.any())

    def _drop_outdated(self, is_suspect: Callable[[_Table], bool]) -> None:
        for key, table in list(self._tables.items()):
            if key != self._plain and is_suspect(table) and key not in map(cache_key, table.encoders):
                del self._tables[key]

    @torch.no_grad()
    def _probe(self, encoder: Encoder) -> str:
        """What it makes of one fixed image. This covers what no key can: kernels, hooks, or a file that it reads."""
        pixels, device = self.loader.probe().repeat(2, 1, 1, 1), self.backbone.device
        counts = dict(vars(self.backbone.passes))
        with _eval_mode(encoder), torch.random.fork_rng([device] if device.type == "cuda" else []):
            features = encoder(pixels) if isinstance(encoder, TunedViT) else self.backbone(pixels, encoder)
        vars(self.backbone.passes).update(counts)  # it is not the method's work
        return content_digest(features)

    def _fill_through_disk(self, table: _Table, rows: np.ndarray, files: FeatureFiles) -> None:
        """Each chunk is written at once, so a killed run loses little."""
        probe, digests = self._probe(None), {row: self.samples[row].digest for row in rows}
        stored = files.read(probe, list(digests.values()))
        if found := [row for row in rows if digests[row] in stored]:
            features = torch.from_numpy(np.stack([stored[digests[row]] for row in found]))
            table.fill(np.array(found), features.to(self.backbone.device))
        missing, size = rows[~table.known[rows]], _BATCHES_PER_WRITE * self._batch_size
        for chunk in (missing[start : start + size] for start in range(0, len(missing), size)):
            table.fill(chunk, features := self._compute(None, chunk))
            files.add(probe, [digests[row] for row in chunk], features.cpu().numpy())

    @torch.no_grad()
    def _compute(self, encoder: Encoder, rows: np.ndarray) -> Tensor:
        results = []
        batches = self.loader.evaluation([self.samples[row] for row in rows], self._batch_size)
        with _eval_mode(encoder):
            for pixels, start in zip(batches, range(0, len(rows), self._batch_size), strict=True):
                padded = self._padded(pixels).contiguous(memory_format=torch.channels_last)
                if isinstance(encoder, TunedViT):
                    features = encoder(padded)
                elif isinstance(encoder, QueriedAttachment):
                    query = self.features(None, rows[start : start + self._batch_size])
                    features = self.backbone(padded, encoder, self._padded(query))
                else:
                    features = self.backbone(padded, encoder)
                results.append(features[: len(pixels)])
                self.computed += len(padded)
                self.backbone.passes.work -= len(padded) - len(pixels)
        return torch.cat(results)

    def _padded(self, batch: Tensor) -> Tensor:
        """One batch shape keeps rounding the same whatever was cached, so a resumed run equals an unbroken one."""
        return F.pad(batch, (0, 0) * (batch.ndim - 1) + (0, self._batch_size - len(batch)))


@contextmanager
def _eval_mode(encoder: Encoder) -> Iterator[None]:
    training = [module for module in (encoder.modules() if encoder is not None else ()) if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True
