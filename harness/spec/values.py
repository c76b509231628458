"""Gives typed text the type of the field that it is for, so `1e-3`, `no` and `007` mean what the field needs."""

import math
import os
import re
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types

from harness.errors import UsageError
from harness.spec.matching import choose

T = TypeVar("T")
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def convert(value: Any, kind: type[T], where: str, noun: str = "key") -> T:
    try:
        return msgspec.convert(_coerce(value, types.type_info(kind), "", noun), kind)
    except (UsageError, msgspec.ValidationError) as error:
        raise UsageError(f"{where}: {error}" if where else str(error)) from None


def _coerce(value: Any, info: types.Type, path: str, noun: str) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    match info:
        case types.Metadata():
            return _coerce(value, info.type, path, noun)
        case types.UnionType():
            return _one_of(value, info, path, noun)
        case types.StructType():
            return _struct(_mapping(value, path), info, path, noun)
        case types.DictType():
            items = ((_coerce(key, info.key_type, path, noun), item) for key, item in _mapping(value, path).items())
            return {key: _coerce(item, info.value_type, _below(path, key), noun) for key, item in items}
        case types.CollectionType():
            return [_coerce(item, info.item_type, path, noun) for item in _items(value, info.item_type)]
        case types.TupleType() if len(parts := _items(value, types.IntType())) == len(info.item_types):
            return [_coerce(item, kind, path, noun) for item, kind in zip(parts, info.item_types, strict=True)]
        case types.IntType() | types.FloatType():
            return _number(value, info, path)
        case types.BoolType():
            if (text := str(value).strip().lower()) not in _BOOLEANS:
                raise UsageError(f"{path} must be true or false, not {value!r}")
            return _BOOLEANS[text]
        case types.StrType() if isinstance(value, list | tuple | dict):
            raise UsageError(f"{path} must be one piece of text, not {str(value)[:60]}")
        case types.StrType(min_length=None) if value is None:
            return ""
        case types.StrType(min_length=1) if value == "":
            raise UsageError(f"{path} is empty; give a value, or leave it out")
        case types.StrType(pattern=str(pattern)) if not re.search(pattern, str(value)):
            raise UsageError(f"{path} may have only letters, digits and . _ + -, with no space, not {value!r}")
        case types.LiteralType():
            values = {str(option): option for option in info.values}
            return values[choose(f"value of {path}", str(value), values)]
    return value


def _below(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _mapping(value: Any, path: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise UsageError(f"{path or 'the file'} must hold `key: value` pairs, not {str(value)[:60]!r}")
    return value or {}


def _items(value: Any, item_type: types.Type) -> list[Any]:
    if isinstance(value, str) and isinstance(item_type, types.IntType | types.FloatType):
        return value.strip("[]() ").replace(",", " ").split()
    return list(value) if isinstance(value, list | tuple | range) else [] if value is None else [value]


def _struct(given: dict[str, Any], info: types.StructType, path: str, noun: str) -> dict[str, Any]:
    fields = {field.encode_name: field.type for field in info.fields}
    result: dict[str, Any] = {}
    for key, value in given.items():
        name = choose(f"{noun} under {path!r}:" if path else noun, key, fields)
        if name in result:
            raise UsageError(f"the {noun} {_below(path, name)!r} is given twice")
        result[name] = _coerce(value, fields[name], _below(path, name), noun)
    return result


def _one_of(value: Any, info: types.UnionType, path: str, noun: str) -> Any:
    if info.includes_none and (value is None or str(value).lower() in ("none", "null")):
        return None
    *others, last = (member for member in info.types if not isinstance(member, types.NoneType))
    for member in others:
        with suppress(UsageError):
            return _coerce(value, member, path, noun)
    return _coerce(value, last, path, noun)


def _number(value: Any, info: types.IntType | types.FloatType, path: str) -> float:
    whole = isinstance(info, types.IntType)
    number = math.nan
    with suppress(ValueError, TypeError, OverflowError):
        number = math.nan if isinstance(value, bool) else float(value)
    if not math.isfinite(number) or (whole and not number.is_integer()):
        raise UsageError(f"{path} must be a {'whole' if whole else 'finite'} number, not {value!r}")
    for words, bound, holds in (
        ("at least", info.ge, number.__ge__),
        ("above", info.gt, number.__gt__),
        ("at most", info.le, number.__le__),
        ("below", info.lt, number.__lt__),
    ):
        if bound is not None and not holds(bound):
            raise UsageError(f"{path} must be {words} {bound}, not {value}")
    return int(number) if whole else number + 0.0
