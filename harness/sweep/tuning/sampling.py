"""Spreads trials over a search space."""

import random
from collections.abc import Iterator
from typing import Any

from msgspec import inspect as types

from harness import migrate
from harness.spec.search import Range, Space

_POINTS_LOG2 = 12
_DIGITS = 3


Axes = list[list[float]]
"""For each searched setting, in the order of their names, the shares of its range that the trials take."""


def choices_of_axes(space: Space) -> list[Axes]:
    """Return today's axes, followed by those that earlier releases used."""
    return [[_shares(name) for name in sorted(space)], migrate.former_search_axes(len(space), _POINTS_LOG2)]


def draws(space: Space, settings: type, axes: Axes | None = None) -> Iterator[dict[str, Any]]:
    """Yield the values of each trial. A larger budget begins with the trials of a smaller one."""
    info, names = types.type_info(settings), sorted(space)
    assert isinstance(info, types.StructType)
    whole = {field.name for field in info.fields if _is_whole(field.type)}
    axes = axes or choices_of_axes(space)[0]
    for point in zip(*axes, strict=True):
        yield {name: _value(space[name], share, name in whole) for name, share in zip(names, point, strict=True)}


def _shares(name: str) -> list[float]:
    """Return shares that follow from the name alone. The first 2, 4, 8 and so on are evenly spaced, but shuffled."""
    chance = random.Random(name)
    shares = [chance.random()]
    while len(shares) < 2**_POINTS_LOG2:
        between = [(share + 0.5 / len(shares)) % 1 for share in shares]
        shares += sorted(between, key=lambda _: chance.random())
    return shares


def _value(span: Range, share: float, whole: bool) -> Any:
    if span.low is None or span.high is None:
        return span.choices[int(share * len(span.choices))]
    low, high = span.low, span.high
    value = low * (high / low) ** share if span.scale == "log" else low + share * (high - low)
    return round(value) if whole else min(max(float(f"{value:.{_DIGITS}g}"), low), high)


def _is_whole(info: types.Type) -> bool:
    if isinstance(info, types.Metadata):
        return _is_whole(info.type)
    if isinstance(info, types.UnionType):
        return any(map(_is_whole, info.types))
    return isinstance(info, types.IntType)
