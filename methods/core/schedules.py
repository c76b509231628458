"""Schedules map (epoch, epochs), or (step, steps), to a factor on each learning rate."""

import math
from collections.abc import Callable, Sequence

Schedule = Callable[[int, int], float]


def cosine_schedule(epoch: int, epochs: int) -> float:
    return (1 + math.cos(math.pi * epoch / epochs)) / 2


def constant_schedule(epoch: int, epochs: int) -> float:
    return 1.0


def step_schedule(milestones: Sequence[int], factor: float = 0.1) -> Schedule:
    """From each milestone on, the rate is `factor` times what it was."""
    return lambda epoch, epochs: factor ** sum(epoch >= milestone for milestone in milestones)


def warmed_up(schedule: Schedule, length: int) -> Schedule:
    """The rate climbs in `length` equal steps to its full value, and `schedule` then spans what is left."""
    return lambda epoch, epochs: (epoch + 1) / length if epoch < length else schedule(epoch - length, epochs - length)
