"""What is raised for data that cannot be used, and help with its messages."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterable

# RuntimeError is what zipfile raises for an encrypted member or an unknown compression.
READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)


class DataError(ValueError):
    """The data cannot be used as given."""


def quoted(names: Iterable[str], most: int = 5) -> str:
    """Quote the first few names for a message, and count the others."""
    names = list(names)
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
