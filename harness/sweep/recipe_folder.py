"""A folder with a recipe file for each row of a grid."""

import re
from collections import Counter
from pathlib import Path

from benchmarks.files import digest_of

TRIALS_FILE = "trials.csv"


class RecipeFolder:
    def __init__(self, path: Path, rows: list[str], columns: list[str]) -> None:
        self.path, self._rows, self._columns = path, _file_names(rows), _file_names(columns)

    def of_row(self, row: str) -> Path:
        return self.path / f"{self._rows[row]}.yaml"

    def of_cell(self, row: str, column: str) -> Path:
        """Return the file for one column. Several columns that have one benchmark cannot share a file."""
        return self.path / f"{self._rows[row]}@{self._columns[column]}.yaml"

    def find(self, row: str, column: str) -> Path | None:
        return next((path for path in (self.of_cell(row, column), self.of_row(row)) if path.is_file()), None)

    def orphans(self) -> list[Path]:
        """Return the files that fit no row, as after a row is renamed."""
        files = sorted(self.path.glob("*.yaml"))
        return [file for file in files if file.stem.partition("@")[0] not in self._rows.values()]


def _file_names(titles: list[str]) -> dict[str, str]:
    """Return names that are distinct even where the file system ignores case."""
    plain = {title: re.sub(r"[^\w.+=-]+", "_", title, flags=re.ASCII).strip("._-")[:80] for title in titles}
    times = Counter(name.lower() for name in plain.values())
    return {
        title: name if name and times[name.lower()] == 1 else f"{name}_{digest_of(title)[:6]}"
        for title, name in plain.items()
    }
