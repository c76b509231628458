"""The base of every method's settings, and the ranges that fields can declare."""

from typing import Annotated, Any

import msgspec

Count = Annotated[int, msgspec.Meta(ge=0, le=1_000_000)]
PositiveCount = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
NonNegative = Annotated[float, msgspec.Meta(ge=0)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
Fraction = Annotated[float, msgspec.Meta(ge=0, lt=1)]


class Settings(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """Typed settings. The defaults are the recipe for a benchmark that has none."""


def added(old_behaviour: Any) -> msgspec.Meta:
    """Marks a setting that a released method gains, as in `Annotated[bool, added(False)]`.

    While it has this value it stays out of a run's hash, so the runs made before it are still found.
    """
    return msgspec.Meta(extra={"old_behaviour": old_behaviour})


def deciding_values(settings: Settings) -> dict[str, Any]:
    """As JSON values, without the added settings that mean the old behaviour."""
    values = msgspec.json.decode(msgspec.json.encode(settings))
    for field in msgspec.structs.fields(settings):
        extras = [getattr(mark, "extra", None) or {} for mark in getattr(field.type, "__metadata__", ())]
        if {"old_behaviour": getattr(settings, field.name)} in extras:
            values.pop(field.encode_name, None)
    return values
