"""All that decides a run's result, and the one comparison of two runs. docs/records.md describes each field."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from benchmarks.files import digest_of
from harness.spec.options import Options, View
from harness.spec.roles import Role, declarations, declare

Normalisation = tuple[tuple[float, ...], tuple[float, ...]]
"""Each channel's mean, and its standard deviation."""
PROTOCOL_VERSION = 1
"""Raised whenever a change to the views, the random streams or another shared part changes results."""

# What may differ between two runs, for each purpose. All else must be equal, including any field that is added later.
WITHIN_A_MEAN = frozenset({Role.VARIES})
BETWEEN_RANKED_ROWS = WITHIN_A_MEAN | {Role.METHOD, Role.MACHINE}
BETWEEN_PAIRED_ROWS = BETWEEN_RANKED_ROWS | {Role.MODEL}
AFTER_TUNING = WITHIN_A_MEAN | {Role.MACHINE}

_LONGEST_VALUES = 40


class Wording(msgspec.Struct, frozen=True):
    """What a method's text tower reads."""

    names: dict[str, str]
    """The words for each class, by the class's name in the data."""
    templates: list[str]
    tokens: str
    """A digest of the tokens of every name in every template, since a tokenizer is not part of the weights."""


class Identity(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A run's options once they are resolved. A new field's default must mean the old behaviour."""

    method: Annotated[str, declare(Role.METHOD)]
    method_version: Annotated[str, declare(Role.METHOD)]
    method_digest: Annotated[str | None, declare(Role.METHOD)]
    settings: Annotated[dict[str, Any], declare(Role.METHOD)]
    edits: Annotated[dict[str, str], declare(Role.METHOD)] = {}
    """Our own files that were edited, with digests of their code."""
    wording: Annotated[Wording | None, declare(Role.METHOD)] = None
    domain_labels: Annotated[Literal["shared", "pairs"] | None, declare(Role.METHOD)] = None

    protocol_version: int
    data_digest: str
    scored_on: Literal["test", "validation"]
    task_sizes: list[int]
    shots: int | None = None
    base_classes: int | None = None
    """With `shots`, this many classes from the start of the order keep all their images."""
    random_shots: bool = False
    imbalance: float | None = None
    extends: str | None = None
    """The hash of the run that `harness extend` started from."""
    options: dict[str, Any] = {}
    """The options that are hashed as they were given. Each has the role that `Options` declares."""

    weights_digest: Annotated[str, declare(Role.MODEL)]
    image_size: Annotated[int, declare(Role.MODEL)]
    normalise: Annotated[Normalisation | None, declare(Role.MODEL)] = None
    chosen_view: Annotated[View | None, declare(Role.MODEL)] = None
    """The test view, unless it is the one that goes with the weights."""

    precision: Annotated[str, declare(Role.MACHINE)]
    device: Annotated[str, declare(Role.MACHINE)]

    seed: Annotated[int, declare(Role.VARIES)]
    class_order: Annotated[list[int], declare(Role.VARIES)]
    domains: Annotated[list[str], declare(Role.VARIES)] = []
    """The domains in the order of learning. Which ones they are is part of `data_digest`."""

    compile: Annotated[bool, declare(Role.SPEED)]
    cuda_graphs: Annotated[bool, declare(Role.SPEED)]

    @property
    def order(self) -> tuple[object, ...]:
        """Return the order of domains or of classes, which is what `--order-seed` varies."""
        return tuple(self.domains or self.class_order)

    @property
    def seen(self) -> list[int]:
        """Return how many classes, or how many domains, have been learned after each task."""
        if self.domains:
            per_task = len(self.domains) // len(self.task_sizes)
            return [per_task * (task + 1) for task in range(len(self.task_sizes))]
        return [sum(self.task_sizes[: task + 1]) for task in range(len(self.task_sizes))]

    @property
    def deciding(self) -> dict[str, Any]:
        """Return the fields as they are hashed, with the switches for speed off and no name for a user's file."""
        fields = msgspec.to_builtins(self)
        for name, declaration in declarations(type(self)).items():
            if declaration.role == Role.SPEED and name in fields:
                fields[name] = False
        if self.method_digest:
            fields["method"] = ""
        return fields

    @property
    def hash(self) -> str:
        return digest_of(self.deciding)


class Difference(NamedTuple):
    field: str
    first: Any
    second: Any

    def __str__(self) -> str:
        values = f"{self.first}, not {self.second}"
        return f"{self.field} ({values})" if len(values) <= _LONGEST_VALUES else self.field


def differences(first: Identity, second: Identity, allowed: Collection[Role | str] = ()) -> list[Difference]:
    """Return the fields in which two runs differ, apart from the allowed roles and the allowed names."""
    ours, theirs = compared_values(first, allowed), compared_values(second, allowed)
    names = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
    return [Difference(name, ours.get(name), theirs.get(name)) for name in names]


def compared_values(identity: Identity, allowed: Collection[Role | str] = ()) -> dict[str, Any]:
    """Return what must be equal in two runs. A setting is called `settings.NAME`, and a default is left out."""
    fields, values = identity.deciding, {}
    if identity.domains:
        # The labels of a domain depend on the method, and on the order where a domain lacks a class.
        fields["task_sizes"] = [f"{count} domains" for count in identity.seen]
    roles = {name: declarations(type(identity))[name].role for name in fields}
    for name, value in fields.pop("settings").items():
        fields[f"settings.{name}"], roles[f"settings.{name}"] = value, roles["settings"]
    for name, value in fields.pop("options", {}).items():
        known = declarations(Options).get(name)
        fields[name], roles[name] = value, known.role if known else Role.TASKS
    for name, value in fields.items():
        if roles[name] not in (*allowed, Role.SPEED) and name not in allowed:
            values[name] = value
    return values


def in_words(found: Collection[Difference]) -> str:
    return " and ".join(map(str, found))
