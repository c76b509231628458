"""The values that `harness tune` may try for a setting, and what it says of the ones that it chose."""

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


class Tuning(msgspec.Struct, frozen=True, kw_only=True):
    """The budget behind tuned settings, and the rule that chose them."""

    trials: int
    validation: float
    rule: Literal["whole stream", "first tasks"] = "whole stream"
    first_tasks: int | None = None

    @property
    def rule_text(self) -> str:
        tasks = "the first task" if self.first_tasks == 1 else f"the first {self.first_tasks} tasks"
        return f"the highest Ā on validation images over {tasks if self.first_tasks else 'the whole stream'}"
