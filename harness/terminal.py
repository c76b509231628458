"""Messages on stderr, and quantities in words."""

import codecs
import io
import sys
from collections.abc import Mapping, Sequence

# One character each, so that tables stay aligned.
_LOOK_ALIKES = dict(zip("Ā†‡–—−×±’“”", 'A+#---x~\'""', strict=True))


def suit_any_encoding() -> None:
    """Where the terminal lacks a character, our own symbols get a look-alike, and all else is spelt as an escape."""

    def substitute(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        character = error.object[error.start]
        return _LOOK_ALIKES.get(character, ascii(character)[1:-1]), error.start + 1

    codecs.register_error("look-alike", substitute)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="look-alike")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def silence(message: str) -> None:
    """Say nothing, in place of `say`."""


def duration(seconds: float) -> str:
    for limit, unit, length in ((120, "s", 1), (7200, "min", 60), (172800, "h", 3600)):
        if seconds < limit:
            return f"{seconds / length:.{int(seconds / length < 10)}f} {unit}"
    return f"{seconds / 86400:.0f} days"


def size(count: float) -> str:
    if count >= 1e9:
        return f"{count / 1e9:.2f} GB"
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.0f} kB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(values: Mapping[str, object]) -> str:
    """Return values as they are typed after --set."""
    return ", ".join(
        f"{key}={str(value).lower() if isinstance(value, bool) else value}" for key, value in values.items()
    )


def first_few(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
