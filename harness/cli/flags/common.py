"""Makes flags from the fields of `Options` and `Places`. Values stay text here, and `convert` types and checks them."""

import argparse
from typing import Any

import msgspec

from harness.errors import UsageError
from harness.spec.options import Options, Places
from harness.spec.roles import declarations

_ALSO_SPELT = {"--normalise": ["--normalize"]}
_FIELDS = {
    f"--{field.name.replace('_', '-')}": (field, declarations(kind)[field.name])
    for kind in (Options, Places)
    for field in msgspec.structs.fields(kind)
}


def add_command(commands: Any, name: str, module: str, summary: str, function: str | None = None) -> Any:
    parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(handler=(module, function or name))
    return parser


def add_options(parser: Any, *only: str, but: tuple[str, ...] = ()) -> None:
    """Add these flags, or else one for each field of `Options`."""
    of_a_run = [flag for flag, (field, _) in _FIELDS.items() if field.name in Options.__struct_fields__]
    for flag in only or [flag for flag in of_a_run if flag not in but]:
        field, declared = _FIELDS[flag]
        how: dict[str, Any] = {"metavar": declared.metavar, "required": field.required}
        if field.default is False:
            how = {"action": "store_true", "default": None}
        elif field.name == "set":
            how |= {"nargs": "+", "action": "extend"}
        elif field.name in Places.__struct_fields__:
            how["default"] = field.default
        parser.add_argument(flag, *_ALSO_SPELT.get(flag, ()), help=declared.help, **how)


def given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    """Return those of these flags that were typed."""
    values = {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
    return {name: _pairs(name, value) if name in ("set", "sbatch") else value for name, value in values.items()}


def _pairs(flag: str, items: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in items:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (key and equals):
            raise UsageError(f"--{flag} takes KEY=VALUE with no spaces, not {item!r}")
        if pairs.setdefault(key, value) != value:
            raise UsageError(f"--{flag} gives {key} twice, as {pairs[key]} and as {value}")
    return pairs
