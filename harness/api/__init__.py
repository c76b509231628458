"""The public functions. Each imports what it needs when it is called, so that `import harness` is instant."""

from pathlib import Path

PathLike = str | Path
