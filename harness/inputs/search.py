"""The values that `harness tune` may try for a setting."""

from typing import Any, Literal

import msgspec


class Range(msgspec.Struct, frozen=True):
    low: float | None = None
    high: float | None = None
    scale: Literal["linear", "log"] = "linear"
    choices: list[Any] = []

    def __post_init__(self) -> None:
        if self.choices and self.low is None and self.high is None:
            return
        if self.choices or self.low is None or self.high is None:
            raise ValueError("give either `low` and `high`, or `choices`")
        if self.low >= self.high:
            raise ValueError("`low` must be below `high`")
        if self.scale == "log" and self.low <= 0:
            raise ValueError("on a log scale, `low` must be above 0")


Space = dict[str, Range]
"""By the settings' names, as they were typed."""
