"""Spreads trials over a search space."""

from collections.abc import Iterator
from typing import Any

from msgspec import inspect as types
from scipy.stats import qmc

from harness.inputs.search import Range, Space

_POINTS_LOG2 = 12
_DIGITS = 3


def draws(space: Space, settings: type) -> Iterator[dict[str, Any]]:
    """One fixed scrambled Sobol sequence, so a larger budget begins with the trials of a smaller one."""
    info, names = types.type_info(settings), sorted(space)
    assert isinstance(info, types.StructType)
    whole = {field.name for field in info.fields if _is_whole(field.type)}
    for point in qmc.Sobol(len(names), seed=0).random_base2(_POINTS_LOG2).tolist():
        yield {name: _value(space[name], share, name in whole) for name, share in zip(names, point, strict=True)}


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
