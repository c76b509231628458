from collections.abc import Iterable


class DataError(ValueError):
    """Data that cannot be used as given."""


def quoted(names: Iterable[str], most: int = 5) -> str:
    """The first few, for a message."""
    names = list(names)
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
