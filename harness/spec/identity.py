"""What is hashed. docs/records.md describes each field."""

from itertools import product
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from benchmarks.files import digest_of

Normalisation = tuple[tuple[float, ...], tuple[float, ...]]
"""Each channel's mean, and its standard deviation."""
PROTOCOL_VERSION = 1
"""Raised whenever a change to the views, the random streams or another shared part changes results."""


class Wording(msgspec.Struct, frozen=True):
    """What a method's text tower reads."""

    names: dict[str, str]
    """By each class's name in the data."""
    templates: list[str]
    tokens: str
    """A digest of the tokens of every name in every template, since a tokenizer is not part of the weights."""


class Identity(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that decides a result. A new field's default must mean the old behaviour; the hash leaves it out."""

    method: str
    method_version: str
    method_digest: str | None
    protocol_version: int
    settings: dict[str, Any]
    data_digest: str
    scored_on: Literal["test", "validation"]
    task_sizes: list[int]
    class_order: list[int]
    seed: int
    weights_digest: str
    image_size: int
    precision: str
    device: str
    compile: bool
    cuda_graphs: bool
    edits: dict[str, str] = {}
    """Our own files that were edited, with digests of their code."""
    normalise: Normalisation | None = None
    shots: int | None = None
    base_classes: int | None = None
    """With `shots`: how many classes, from the start of the order, keep all their images."""
    imbalance: float | None = None
    wording: Wording | None = None
    extends: str | None = None
    """The hash of the run that `harness extend` started from."""
    random_shots: bool = False
    domains: list[str] = []
    """In the order of learning."""
    domain_labels: Literal["shared", "pairs"] | None = None

    @property
    def order(self) -> tuple[object, ...]:
        """What `--order-seed` varies."""
        return tuple(self.domains or self.class_order)

    @property
    def stream(self) -> tuple[object, ...]:
        """Equal for runs that learn from the same images and are scored on the same, given one order."""
        extent = frozenset(self.domains) or sum(self.task_sizes)
        return self.data_digest, extent, self.shots, self.base_classes, self.imbalance, self.random_shots

    @property
    def deciding(self) -> "Identity":
        """Without how fast it was computed, and without the name of a user's file."""
        return replace(self, compile=False, cuda_graphs=False, method="" if self.method_digest else self.method)

    @property
    def hash(self) -> str:
        return digest_of(msgspec.to_builtins(self.deciding))

    @property
    def hashes(self) -> list[str]:
        """Any of these is right for a record with this identity. Up to release 0.2, every field was hashed."""
        flagged = [replace(self, compile=one, cuda_graphs=other) for one, other in product((False, True), repeat=2)]
        return list(dict.fromkeys([self.hash, *(digest_of(msgspec.to_builtins(each)) for each in flagged)]))
