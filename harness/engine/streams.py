"""Named random streams. Each depends only on the seed, the task and its name."""

import random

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
