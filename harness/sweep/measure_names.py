"""What an entry of a grid's `measures` means. Nothing here runs the user's code."""

import ast
import re
from pathlib import Path
from typing import Literal, NamedTuple

from benchmarks.spec import spelling
from harness.errors import UsageError
from harness.metrics import METRICS
from harness.spec.matching import unknown


class MeasureName(NamedTuple):
    kind: Literal["shipped", "reported", "function"]
    name: str
    file: str = ""

    @property
    def file_name(self) -> str:
        """Return the name of its table and its figure."""
        return "measure_" + re.sub(r"[^a-z0-9]+", "_", self.name.lower()).strip("_")


def parse_measure(entry: str) -> MeasureName:
    """Return what an entry names. `reported/NAME` is a method's own number, even if a metric has that name."""
    file, _, function = entry.rpartition(":")
    if file.strip().lower().endswith(".py"):
        return MeasureName("function", function.strip(), file.strip())
    if entry.strip().lower().endswith(".py"):
        raise UsageError(f"the measure {entry!r} names no function; write it as {entry}:FUNCTION, with no space")
    for name in METRICS:
        if spelling(name) == spelling(entry):
            return MeasureName("shipped", name)
    return MeasureName("reported", entry.removeprefix("reported/"))


def check_measures(entries: list[str], folder: Path) -> None:
    """Raise for what can be seen to be wrong before any run. What a method reports is known only after one."""
    measures = [parse_measure(entry) for entry in entries]
    names = [measure.file_name for measure in measures]
    # A measure also takes the columns NAME_mean and NAME_last.
    stems = [stem if (stem := re.sub("_(mean|last)$", "", name)) in names else name for name in names]
    if repeated := [entry for entry, name in zip(entries, stems, strict=True) if stems.count(name) > 1]:
        raise UsageError(f"the measures {' and '.join(repeated)} would share one table; keep or rename one")
    for measure in measures:
        path = folder / Path(measure.file).expanduser()
        if measure.kind == "function" and measure.name not in (known := _top_level_names(path)):
            raise unknown(f"function in {measure.file}:", measure.name, known)


def _top_level_names(path: Path) -> list[str]:
    try:
        body = ast.parse(path.read_bytes(), path.name).body
    except (OSError, SyntaxError, ValueError) as error:
        raise UsageError(f"cannot read the measures in {path}: {error}") from None
    names = []
    for statement in body:
        if isinstance(statement, ast.FunctionDef):
            names.append(statement.name)
        elif isinstance(statement, ast.Assign):
            names += [target.id for target in statement.targets if isinstance(target, ast.Name)]
        elif isinstance(statement, ast.ImportFrom):
            names += [alias.asname or alias.name for alias in statement.names]
    return names
