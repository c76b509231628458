"""The copies of a user's method in the folders of runs."""

from functools import cache
from pathlib import Path

from harness.inputs.code import Sources, sources_code, text_digest
from harness.records import METHOD_COPY
from methods.core.registry import Entry


def read_copy(run: Path) -> Sources:
    folder = run / METHOD_COPY
    names = [path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file()]
    return {name.as_posix(): (folder / name).read_bytes() for name in names if "__pycache__" not in name.parts}


class Copies:
    """A run's hash holds a digest of its method's text. Texts with the same code stand in for each other."""

    def __init__(self, out: str | Path) -> None:
        self.out = Path(out).expanduser()
        self._stored = cache(self._read)

    def equal_to(self, entry: Entry) -> dict[str | None, Sources]:
        """By their digests: the stored texts that have this method's code, and then its own."""
        code = sources_code(entry.sources)
        stored = self._stored(entry.path.name) if entry.files else {}
        equal = {digest: text for digest, text in stored.items() if sources_code(text) == code}
        return equal | {text_digest(entry.sources): entry.sources}

    def _read(self, name: str) -> dict[str | None, Sources]:
        texts = (read_copy(folder.parent) for folder in self.out.glob(f"*/{METHOD_COPY}") if (folder / name).is_file())
        return dict(sorted({text_digest(text): text for text in texts}.items()))
