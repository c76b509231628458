"""Reads the small files that users write."""

import json
from pathlib import Path

from harness.errors import UsageError


def read_text(path: Path, limit: int = 5_000_000) -> str:
    try:
        if path.stat().st_size > limit:
            raise UsageError(f"{path} is larger than the limit of {limit:,} bytes")
        content = path.read_bytes()
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
