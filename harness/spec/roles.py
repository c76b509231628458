"""What a field of a run is for. Flags, hashes and comparisons all read these declarations."""

from enum import StrEnum
from functools import cache
from typing import NamedTuple

import msgspec


class Role(StrEnum):
    """The first four roles decide a result. A field that declares none counts as `TASKS`, the strictest."""

    TASKS = "tasks"
    """It says what is learned and what is scored."""
    METHOD = "method"
    """It says who learns, so the rows of a table differ in it."""
    MODEL = "model"
    """It says which pre-trained network sees which pixels."""
    MACHINE = "machine"
    """It changes only how numbers are rounded."""
    VARIES = "varies"
    """It varies among the runs that share a mean."""
    SPEED = "speed"
    """It says only where or how fast a run goes, or what it keeps."""


class Declaration(NamedTuple):
    role: Role = Role.TASKS
    help: str = ""
    metavar: str = ""
    resolved: bool = False
    """The job turns this option into other fields of the identity, so the typed value is not hashed."""


def declare(role: Role, help: str = "", metavar: str = "", *, resolved: bool = False) -> msgspec.Meta:
    """Return the annotation that gives a field its role, as in `Annotated[int, declare(Role.VARIES)]`."""
    return msgspec.Meta(extra={"declaration": Declaration(role, help, metavar, resolved)})


@cache
def declarations(kind: type[msgspec.Struct]) -> dict[str, Declaration]:
    """Return the declaration of each field of a struct."""
    found = dict.fromkeys(kind.__struct_fields__, Declaration())
    for field in msgspec.structs.fields(kind):
        for annotation in getattr(field.type, "__metadata__", ()):
            if annotation.extra:
                found[field.name] = annotation.extra["declaration"]
    return found


def fields_with(role: Role, kind: type[msgspec.Struct]) -> list[str]:
    return [name for name, declaration in declarations(kind).items() if declaration.role == role]
