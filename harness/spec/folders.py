"""Finds a run's folder by its hash."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harness import migrate
from harness.spec.code import Sources
from harness.spec.identity import Identity
from harness.spec.method_copies import METHOD_COPY, read_copy

RECORD = "record.json"
_HASH_LENGTH = 12


class StoredName(NamedTuple):
    """What a run's files state. For a run of an earlier release, that is how that release named it."""

    folder: Path
    hash: str
    identity: Identity
    method_text: Sources


class Runs:
    """The folder that `--out` names."""

    def __init__(self, out: str | Path) -> None:
        self.out = Path(out).expanduser()

    def folders_by_hash(self) -> "FolderIndex":
        return FolderIndex(self.out)

    def name_of(
        self, identity: Identity, method: Sources, former_weights: Sequence[str], words: Sequence[str]
    ) -> StoredName:
        """Return the stored run with this identity, a finished one first, or else a new name made of `words`."""
        words = [re.sub(r"[^\w.+-]+", "_", word)[:40].lstrip(".") for word in (identity.method, *words)]
        folder = self.out / "-".join([*words, identity.hash[:_HASH_LENGTH]])
        new = StoredName(folder, identity.hash, identity, method)
        if (new.folder / RECORD).exists():
            return new
        index = self.folders_by_hash()
        found = [new] if new.folder.exists() else []
        texts = [method, *self._stored_texts] if method else []
        for stated, text in migrate.ways_to_state(identity, texts, former_weights):
            for run_hash in migrate.hashes_of(stated):
                if stored := index.find(run_hash):
                    found.append(StoredName(stored, run_hash, stated, text or method))
        finished = [name for name in found if (name.folder / RECORD).exists()]
        return [*finished, *found, new][0]

    @cached_property
    def _stored_texts(self) -> list[Sources]:
        texts = [read_copy(folder.parent) for folder in sorted(self.out.glob(f"*/{METHOD_COPY}"))]
        return list({repr(sorted(text.items())): text for text in texts}.values())


class FolderIndex:
    """The runs that are under one folder now. A run counts whatever its own folder is called."""

    def __init__(self, out: Path) -> None:
        self._folders: dict[str, list[Path]] = {}
        for folder in sorted(out.glob("*")):
            self._folders.setdefault(_short_hash_of(folder), []).append(folder)

    def find(self, run_hash: str) -> Path | None:
        """Return the folder of the run with this hash. Among copies, a finished one comes first."""
        folders = self._folders.get(run_hash[:_HASH_LENGTH], [])
        return min(folders, key=lambda folder: not (folder / RECORD).exists(), default=None)


def _short_hash_of(folder: Path) -> str:
    if named := re.search(rf"-([0-9a-f]{{{_HASH_LENGTH}}})$", folder.name):
        return named[1]
    with suppress(OSError, ValueError, LookupError, TypeError):
        return json.loads((folder / RECORD).read_bytes())["hash"][:_HASH_LENGTH]
    return ""
