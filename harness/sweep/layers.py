"""The options that one part of a grid gives: `common`, a row, a bench, or the flags."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchmarks.spec import spelling
from harness.errors import UsageError
from harness.spec.matching import choose
from harness.spec.options import Options
from harness.spec.values import convert

OPTION_KEYS = [name for name in Options.__struct_fields__ if name not in ("bench", "seed", "order_seed")]


def known_keys(given: dict[str, Any], known: list[str]) -> dict[str, Any]:
    hint = "A method's settings go under `set`; seeds and benches are lists at the top."
    if any(str(key).isdecimal() for key in given):
        hint = "Between braces, write a list in square brackets, as in `split: [102, 67, 31]`."
    named = {choose("key", key, known, hint): value for key, value in given.items()}
    if len(named) < len(given):
        raise UsageError(f"a key is repeated among {', '.join(given)}")
    if not isinstance(named.get("set") or {}, dict):
        raise UsageError("`set` must hold `setting: value` pairs")
    return named


class Key(NamedTuple):
    name: str
    is_setting: bool


@dataclass(frozen=True)
class Layer:
    """The values are as they were typed."""

    values: dict[Key, Any] = field(default_factory=dict)

    @staticmethod
    def of(options: dict[str, Any]) -> "Layer":
        settings = {Key(name, True): value for name, value in (options.get("set") or {}).items()}
        options = options | {name: _as_one(options[name], name) for name in ("split", "domains") if name in options}
        return Layer({Key(name, False): value for name, value in options.items() if name != "set"} | settings)

    def over(self, lower: "Layer") -> "Layer":
        replaced = {(spelling(key.name), key.is_setting) for key in self.values}
        kept = {key: v for key, v in lower.values.items() if (spelling(key.name), key.is_setting) not in replaced}
        return Layer(kept | self.values)

    def plain(self) -> dict[str, Any]:
        options = {key.name: value for key, value in self.values.items() if not key.is_setting}
        return options | {"set": {key.name: value for key, value in self.values.items() if key.is_setting}}

    def options(self) -> Options:
        return convert(self.plain(), Options, "")

    @property
    def sweeps(self) -> dict[Key, list[Any]]:
        in_title_order = sorted(self.values.items(), key=lambda item: item[0].is_setting)
        return {key: values for key, values in in_title_order if isinstance(values, list)}

    def choices(self) -> Iterator["Layer"]:
        """Return every combination of one value from each swept list."""
        sweeps = self.sweeps
        return (Layer(dict(zip(sweeps, values, strict=True))) for values in itertools.product(*sweeps.values()))

    def get(self, name: str) -> Any:
        """Return the value that a name has as an option or as a setting. The setting wins."""
        found = sorted((key for key in self.values if spelling(key.name) == spelling(name)), key=lambda k: k.is_setting)
        return self.values[found[-1]] if found else None

    def replacing(self, lower: "Layer") -> dict[str, Any]:
        """Return those of its values that take the place of other ones in `lower`."""
        pairs = ((key.name, self.get(key.name), value) for key, value in lower.values.items())
        return {name: ours for name, ours, theirs in pairs if ours is not None and not _same(ours, theirs)}


def _as_one(typed: Any, name: str) -> Any:
    """A list of numbers is one uneven split, and a list of names one order of domains. Neither is a sweep."""
    if not isinstance(typed, list | tuple):
        return typed
    is_one = all(not isinstance(part, list) if name == "domains" else str(part).isdecimal() for part in typed)
    return ",".join(map(str, typed)) if typed and is_one else [_as_one(part, name) for part in typed]


def _same(first: Any, second: Any) -> bool:
    try:
        return float(first) == float(second)
    except (TypeError, ValueError):
        return str(first).lower() == str(second).lower()


def settings_beneath(layers: Sequence[Layer], broad: Key) -> list[str]:
    """Return the settings from layers below the last one with `broad`, which would still win over it."""
    top = max((at for at, layer in enumerate(layers) if broad in _spelt(layer)), default=0)
    above = {key for layer in layers[top:] for key in _spelt(layer)}
    return [key.name for layer in layers[:top] for key in _spelt(layer) if key.is_setting and key not in above]


def _spelt(layer: Layer) -> list[Key]:
    return [Key(spelling(key.name), key.is_setting) for key in layer.values]
