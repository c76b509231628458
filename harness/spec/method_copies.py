"""The files of a user's method: their digest, and their copy in a run's folder."""

import hashlib
import shutil
from collections import Counter
from pathlib import Path

from benchmarks.files import digest_of, write_atomically
from harness.spec.code import Sources, code_digest
from harness.spec.identity import Identity

METHOD_COPY = "method"


def method_digest(name: str, sources: Sources) -> str | None:
    """Of their code. What the method's own file is called does not count, nor do the folders that hold its helpers."""
    helpers = Counter(Path(path).name for path in sources if path != f"{name}.py")

    def label(path: str) -> str:
        return "" if path == f"{name}.py" else Path(path).name if helpers[Path(path).name] == 1 else path

    return digest_of({label(path): code_digest(source) for path, source in sources.items()}) if sources else None


def text_digest(sources: Sources) -> str | None:
    """A method's digest up to release 0.2: of the paths and the text itself, but for its line ends."""
    texts = {name: source.replace(b"\r\n", b"\n") for name, source in sources.items()}
    return digest_of({name: hashlib.sha256(text).hexdigest() for name, text in texts.items()}) if texts else None


def is_made_of(identity: Identity, sources: Sources) -> bool:
    return identity.method_digest in (method_digest(identity.method, sources), text_digest(sources))


def read_copy(run: Path) -> Sources:
    folder = run / METHOD_COPY
    names = [path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file()]
    return {name.as_posix(): (folder / name).read_bytes() for name in names if "__pycache__" not in name.parts}


def write_copy(run: Path, sources: Sources) -> None:
    """An earlier attempt may have had the same code under other names."""
    shutil.rmtree(run / METHOD_COPY, ignore_errors=True)
    for name, source in sources.items():
        write_atomically(run / METHOD_COPY / name, source)
