"""Messages on stderr, and quantities in words."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def silence(message: str) -> None:
    """Stands in for `say`."""


def duration(seconds: float) -> str:
    for limit, unit, length in ((120, "s", 1), (7200, "min", 60), (172800, "h", 3600)):
        if seconds < limit:
            return f"{seconds / length:.{int(seconds / length < 10)}f} {unit}"
    return f"{seconds / 86400:.0f} days"


def size(count: float) -> str:
    if count >= 1e9:
        return f"{count / 1e9:.2f} GB"
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.0f} kB"
