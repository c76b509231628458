"""Saves the features of a long pass in parts, so that a resumed run computes only the rest."""

import time
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from harness.engine.content import Inventory, content_digest
from harness.engine.progress import Progress
from harness.engine.randomness import global_states
from methods.vit.backbone import Encoder


def resumable_pass(
    encoder: Encoder,
    rows: np.ndarray,
    compute: Callable[[np.ndarray], Iterator[Tensor]],
    batches_per_save: int,
    progress: Progress,
) -> Tensor:
    """Return the features that `compute` yields for these rows, batch by batch.

    The first batch is always computed. It goes into the name of the pass, and so stands for whatever decides the
    features besides the encoder's tensors.
    """
    device = progress.monitor.device
    before = _all_that_may_change(encoder, device)
    batches = compute(rows)
    parts = [next(batches)]
    name = progress.name_next("pass", content_digest([parts[0], rows.tobytes(), Inventory(encoder).tensors]))
    done = len(parts[0])
    while saved := progress.read(f"{name}-{done}"):
        parts.append(saved["features"].to(device))
        progress.monitor.charge(saved["seconds"])
        done += len(parts[-1])
    if len(parts) > 1:
        progress.say(f"Resuming a pass for features after {done:,} of {len(rows):,} images")
        batches = compute(rows[done:])

    unsaved: list[Tensor] = []
    first_unsaved, started = done, time.perf_counter()
    for features in batches:
        unsaved.append(features)
        done += len(features)
        is_finished = done == len(rows)
        is_due = (is_finished or len(unsaved) % batches_per_save == 0) and progress.is_due(is_finished)
        # An encoder that gathers statistics or draws noise must see every image again.
        if is_due and _all_that_may_change(encoder, device) == before:
            parts.append(torch.cat(unsaved))
            content = {"features": parts[-1].cpu(), "seconds": time.perf_counter() - started}
            with progress.monitor.saving():
                progress.write(f"{name}-{first_unsaved}", content)
            unsaved, first_unsaved, started = [], done, time.perf_counter()
    return torch.cat([*parts, *unsaved])


def _all_that_may_change(encoder: Encoder, device: torch.device) -> str:
    return content_digest([encoder, global_states(device)], with_globals=True)
