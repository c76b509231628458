"""Writing the files that users ask for."""

import csv
import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness.errors import UsageError


def refuse_to_replace(path: Path, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    """Raise unless the path is free, or holds an earlier file of the kind that is about to be written."""
    if path.exists() and not (path.is_file() and is_of_kind(path)):
        raise UsageError(f"{path} exists and is not {kind}, so it stays as it is; give a new name for the result")


def csv_field(value: Any) -> Any:
    """Return a value for CSV. A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return float(f"{value:.9g}") if isinstance(value, float) else value


def csv_text(rows: Sequence[dict[str, Any]]) -> str:
    """Return a table with a column for each key that any row has."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({key: csv_field(value) for key, value in row.items()})
    return text.getvalue()
