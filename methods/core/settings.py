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
    """Mark a setting that a released method gains, as in `Annotated[bool, added(False)]`.

    While it has this value it stays out of a run's hash, so the runs made before it are still found.
    """
    return msgspec.Meta(extra={"old_behaviour": old_behaviour})


def elsewhere(right_value: Any) -> msgspec.Meta:
    """Mark a setting whose default repeats a quirk of its authors, as in `Annotated[bool, elsewhere(True)]`.

    Off the papers' six benchmarks, where no published figure rests on the quirk, this value is the default.
    """
    return msgspec.Meta(extra={"elsewhere": right_value})


def marked(kind: type[Settings], mark: str) -> dict[str, Any]:
    """Return the values that `added` or `elsewhere` gave, by the names of their settings."""
    return {
        field.name: meta.extra[mark]
        for field in msgspec.structs.fields(kind)
        for meta in getattr(field.type, "__metadata__", ())
        if mark in (getattr(meta, "extra", None) or {})
    }


def deciding_values(settings: Settings) -> dict[str, Any]:
    """Return the settings as JSON values, without the added ones that mean the old behaviour."""
    values = msgspec.json.decode(msgspec.json.encode(settings))
    old = marked(type(settings), "old_behaviour")
    for field in msgspec.structs.fields(settings):
        if field.name in old and getattr(settings, field.name) == old[field.name]:
            values.pop(field.encode_name, None)
    return values
