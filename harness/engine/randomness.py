"""Named random streams. Each depends only on the seed, the task and its name."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from benchmarks.files import digest_of


def stream_seed(seed: int, task: int, name: str) -> int:
    return int(digest_of([seed, task, name])[:15], 16)


def seed_globals(seed: int) -> None:
    """So that a method may create layers and draw numbers in the usual ways."""
    torch.manual_seed(seed)
    np.random.seed(seed % 2**32)
    random.seed(seed)


@contextmanager
def generators_kept() -> Iterator[None]:
    """The global generators are afterwards as they were before."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
