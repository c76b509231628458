"""How to start one of our modules in a process of its own."""

import os
import sys
from pathlib import Path

PACKAGES_DIR = str(Path(__file__).resolve().parents[1])


def command(module: str) -> list[str]:
    return [sys.executable, "-P", "-u", "-m", module]


def environment() -> dict[str, str]:
    """The child imports the very packages that this process runs, and writes UTF-8."""
    path = os.pathsep.join(filter(None, [PACKAGES_DIR, os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": path, "PYTHONIOENCODING": "utf-8:backslashreplace"}
