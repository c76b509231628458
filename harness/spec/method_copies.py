"""The files of a user's method: their digest, and their copy in a run's folder."""

import shutil
from collections import Counter
from pathlib import Path

from benchmarks.files import digest_of, write_atomically
from harness.spec.code import Sources, code_digest

METHOD_COPY = "method"
UNKNOWN_CODE = "unknown-"
"""How the digest of a method that was given as a class begins."""


def method_digest(name: str, sources: Sources) -> str | None:
    """Return a digest of the files' code, whatever the method's file is called and wherever its helpers lie."""
    helpers = Counter(Path(path).name for path in sources if path != f"{name}.py")

    def label(path: str) -> str:
        return "" if path == f"{name}.py" else Path(path).name if helpers[Path(path).name] == 1 else path

    return digest_of({label(path): code_digest(source) for path, source in sources.items()}) if sources else None


def read_copy(run: Path) -> Sources:
    folder = run / METHOD_COPY
    names = [path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file()]
    return {name.as_posix(): (folder / name).read_bytes() for name in names if "__pycache__" not in name.parts}


def write_copy(run: Path, sources: Sources) -> None:
    """Replace the run's copy, since an earlier attempt may have had the same code under other names."""
    shutil.rmtree(run / METHOD_COPY, ignore_errors=True)
    for name, source in sources.items():
        write_atomically(run / METHOD_COPY / name, source)
