"""Features of a list of samples, remembered by the content of the encoder that gave them."""

import inspect
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.modules.module import _global_forward_hooks, _global_forward_pre_hooks

from benchmarks.dataset import Sample
from benchmarks.feature_files import FeatureFiles
from benchmarks.files import digest_of
from harness.engine.content import content_digest, sum_of_bits
from harness.engine.loader import Loader
from harness.engine.progress import Progress
from harness.engine.saved_pass import resumable_pass
from methods import Attachment, Backbone, QueriedAttachment, TunedViT
from methods.core.mistakes import described, mistake
from methods.vit.backbone import Encoder

_GPU_BATCH = 128
_CPU_TOKENS_PER_BATCH = 1280
_BATCHES_PER_WRITE = 16
cache_key = partial(content_digest, with_globals=True)


class _Table:
    """The features of all samples under one encoder, or under several that have the same content."""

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
        self.progress: Progress | None = None
        """Where long passes are saved, if anywhere."""
        self.computed = 0
        """The number of backbone passes that were made here, padding included."""
        on_cpu = backbone.device.type == "cpu"
        self._batch_size = min(32, max(2, _CPU_TOKENS_PER_BATCH // backbone.token_count)) if on_cpu else _GPU_BATCH

    def features(self, encoder: Encoder, rows: np.ndarray) -> Tensor:
        if not (encoder is None or isinstance(encoder, Attachment | TunedViT)):
            raise mistake(
                f"features() takes an attachment or a backbone.copy(), not {described(encoder)}. Give nothing for the "
                "plain backbone, and apply a module of your own to the result or to images.pixels(batch_size)"
            )
        self.backbone.require_unaltered()
        key = cache_key(encoder)
        is_new = not self._has_table(key, encoder)
        if is_new:
            self._drop_outdated(lambda table: not table.encoders or encoder in table.encoders)
            self._tables[key] = _Table(len(self.samples), self.backbone)
        table = self._tables[key]
        if encoder is not None:
            table.encoders.add(encoder)
        self._fill(table, encoder, rows)
        # An encoder that changes in a pass may be gathering statistics, which a probe would spoil.
        if is_new and encoder is not None and cache_key(encoder) == key:
            table.probe = self._probe(encoder)
        self._requests += len(np.unique(rows[~table.asked[rows]]))
        table.asked[rows] = True
        return table.features[torch.from_numpy(rows)]

    def _has_table(self, key: str, encoder: Encoder) -> bool:
        if key not in self._tables:
            return False
        return encoder is None or self._tables[key].probe == self._probe(encoder)

    def _fill(self, table: _Table, encoder: Encoder, rows: np.ndarray) -> None:
        if isinstance(encoder, QueriedAttachment):
            self.features(None, rows)
        missing = np.unique(rows[~table.known[rows]])
        if not len(missing):
            return
        # A hook on all of torch's modules could change features in a way that other runs must not inherit.
        if encoder is None and self._kept and not (_global_forward_hooks or _global_forward_pre_hooks):
            self._fill_through_disk(table, missing, self._kept)
        else:
            table.fill(missing, self._compute(encoder, missing))

    def layer_inputs(self, attachment: Attachment | None, rows: np.ndarray) -> Iterator[list[Tensor]]:
        for pixels in self.loader.evaluation([self.samples[row] for row in rows], self._batch_size):
            with _eval_mode(attachment):
                inputs = self.backbone.layer_inputs(pixels, attachment)
            yield inputs

    def asked_of_all(self) -> list[Tensor]:
        """Return the features under each encoder that every sample has been asked for."""
        return [table.features for table in self._tables.values() if table.asked.all()]

    def take_requests(self) -> int:
        """Return how many passes an empty cache would have made since the last call."""
        total, self._requests = self._requests, 0
        for table in self._tables.values():
            table.asked[:] = False
        return total

    def drop_unused(self) -> None:
        """Forget the encoders that have changed or are gone, unless they were asked for since `take_requests`."""
        self._drop_outdated(lambda table: not table.asked.any())

    def _drop_outdated(self, is_suspect: Callable[[_Table], bool]) -> None:
        for key, table in list(self._tables.items()):
            if key != self._plain and is_suspect(table) and key not in map(cache_key, table.encoders):
                del self._tables[key]

    @torch.no_grad()
    def _probe(self, encoder: Encoder) -> str:
        """Return a digest of one fixed image's features. It covers what no key can, such as kernels or a file."""
        pixels, device = self.loader.probe().repeat(2, 1, 1, 1), self.backbone.device
        counts = dict(vars(self.backbone.passes))
        with _eval_mode(encoder), torch.random.fork_rng([device] if device.type == "cuda" else []):
            features = encoder(pixels) if isinstance(encoder, TunedViT) else self.backbone(pixels, encoder)
        vars(self.backbone.passes).update(counts)  # it is not the method's work
        return content_digest(features)

    def _fill_through_disk(self, table: _Table, rows: np.ndarray, files: FeatureFiles) -> None:
        """Read the rows that are on disk, and write the others chunk by chunk, so that a killed run loses little."""
        key, digests = self._disk_key(), {row: self.samples[row].digest for row in rows}
        stored = files.read(key, list(digests.values()))
        if found := [row for row in rows if digests[row] in stored]:
            features = torch.from_numpy(np.stack([stored[digests[row]] for row in found]))
            table.fill(np.array(found), features.to(self.backbone.device))
        missing, size = rows[~table.known[rows]], _BATCHES_PER_WRITE * self._batch_size
        for start in range(0, len(missing), size):
            chunk, started = missing[start : start + size], time.perf_counter()
            features = self._compute(None, chunk)
            on_host = features.cpu().numpy()
            files.add(key, [digests[row] for row in chunk], on_host, time.perf_counter() - started)
            table.fill(chunk, features)

    def _disk_key(self) -> str:
        """Return a digest of the backbone as it is now, so that an altered one never shares a file with other runs."""
        layers = {inspect.getfile(type(module).forward) for module in self.backbone.vit.modules()}
        return digest_of([self._probe(None), sums_of_weights(self.backbone), sorted(layers)])

    @torch.no_grad()
    def _compute(self, encoder: Encoder, rows: np.ndarray) -> Tensor:
        batches = partial(self._features_by_batch, encoder)
        with _eval_mode(encoder):
            if self.progress and len(rows) > _BATCHES_PER_WRITE * self._batch_size:
                return resumable_pass(encoder, rows, batches, _BATCHES_PER_WRITE, self.progress)
            return torch.cat(list(batches(rows)))

    def _features_by_batch(self, encoder: Encoder, rows: np.ndarray) -> Iterator[Tensor]:
        batches = self.loader.evaluation([self.samples[row] for row in rows], self._batch_size)
        for pixels, start in zip(batches, range(0, len(rows), self._batch_size), strict=True):
            padded = self._padded(pixels).contiguous(memory_format=torch.channels_last)
            if isinstance(encoder, TunedViT):
                features = encoder(padded)
            elif isinstance(encoder, QueriedAttachment):
                query = self.features(None, rows[start : start + self._batch_size])
                features = self.backbone(padded, encoder, self._padded(query))
            else:
                features = self.backbone(padded, encoder)
            self.computed += len(padded)
            self.backbone.passes.work -= len(padded) - len(pixels)
            yield features[: len(pixels)]

    def _padded(self, batch: Tensor) -> Tensor:
        """Give every batch one shape, so that rounding does not depend on what was cached."""
        return F.pad(batch, (0, 0) * (batch.ndim - 1) + (0, self._batch_size - len(batch)))


def sums_of_weights(backbone: Backbone) -> list[int]:
    """Return an exact checksum of each of the frozen ViT's weights."""
    return torch.stack([sum_of_bits(weight) for weight in backbone.vit.parameters()]).tolist()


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
