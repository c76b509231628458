"""Finds a run's folder, under its present name or under one that an earlier release gave it."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from harness.spec.code import Sources
from harness.spec.identity import Identity
from harness.spec.method_copies import METHOD_COPY, method_digest, read_copy, text_digest
from harness.spec.seal import former_edits

RECORD = "record.json"
_HASH_LENGTH = 12


class Name(NamedTuple):
    """What a run's files must state, so that they agree with its hash."""

    folder: Path
    hash: str
    identity: Identity
    method_text: Sources


class Runs:
    """The folder that `--out` names."""

    def __init__(self, out: str | Path) -> None:
        self.out = Path(out).expanduser()

    def name_of(self, identity: Identity, method: Sources, former_weights: Sequence[str], words: Sequence[str]) -> Name:
        """A folder that ends in one of its hashes is this run, whatever its `words`. A finished one comes first."""
        words = [re.sub(r"[^\w.+-]+", "_", word)[:40].lstrip(".") for word in (identity.method, *words)]
        new = Name(self.out / "-".join([*words, identity.hash[:_HASH_LENGTH]]), identity.hash, identity, method)
        if (new.folder / RECORD).exists():
            return new
        folders = sorted(self.out.glob("*-*"), key=lambda folder: (folder != new.folder, folder.name))
        copies = self._copies_of(identity, method)
        found = [
            Name(folder, run_hash, stated, copies.get((stated.method, stated.method_digest), method))
            for stated in _as_stated(identity, copies, former_weights)
            for run_hash in stated.hashes
            for folder in folders
            if folder.name.endswith(f"-{run_hash[:_HASH_LENGTH]}")
        ]
        return min(found, key=lambda name: not (name.folder / RECORD).exists(), default=new)

    def _copies_of(self, identity: Identity, method: Sources) -> dict[tuple[str, str | None], Sources]:
        """The texts that have this method's code, by their file's name and their own digest."""
        texts = [method, *self._stored_texts] if method else []
        named = [(path.removesuffix(".py"), text) for text in texts for path in text if "/" not in path]
        return {(name, text_digest(t)): t for name, t in named if method_digest(name, t) == identity.method_digest}

    @cached_property
    def _stored_texts(self) -> list[Sources]:
        texts = (read_copy(folder.parent) for folder in sorted(self.out.glob(f"*/{METHOD_COPY}")))
        return list({text_digest(text): text for text in texts}.values())


def _as_stated(
    identity: Identity, copies: Iterable[tuple[str, str | None]], former_weights: Sequence[str]
) -> Iterator[Identity]:
    """The identity as it is stated now, and then in each way that a release may have stated it."""
    formerly: list[list[dict[str, Any]]] = [
        # Up to 0.2, a user's method counted by its name and its text.
        [{"method": name, "method_digest": digest} for name, digest in copies],
        # Up to 0.2, an edited method of ours had another digest.
        [{"edits": former_edits(identity.edits)}] if identity.edits else [],
        # Up to 0.2, weights counted by their files.
        [{"weights_digest": digest} for digest in former_weights],
    ]
    for changes in product(*([{}, *ways] for ways in formerly)):
        yield replace(identity, **ChainMap(*changes))
