"""The different tables that data could be, and the refusal that names them."""

import json
import re

from benchmarks.errors import DataError, quoted
from benchmarks.layout.reader import Reader
from benchmarks.layout.table import Senseless, Table
from benchmarks.spec import Spec

_MOST = 8
_CHOICES = ["train", "test", "class_depth", "path_column", "label_column", "label_word", "domain_column"]
_CHOICES += ["split_column", "train_rows", "test_rows"]


class Readings:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.tables: list[tuple[Spec, Table]] = []
        self.faults: list[str] = []
        """Why something that seems to give labels or a split cannot be followed."""

    def add(self, spec: Spec) -> None:
        """Choices that make no sense are a fault only if there is no other."""
        senseless, sensible = list[str](), False
        for choice, outcome in self.reader.readings(spec) if len(self.tables) < _MOST else ():
            sensible |= not isinstance(outcome, Senseless)
            if isinstance(outcome, DataError):
                (senseless if isinstance(outcome, Senseless) else self.faults).append(str(outcome))
            elif not (same := [place for place, (_, table) in enumerate(self.tables) if table.equals(outcome)]):
                self.tables.append((choice, outcome))
            elif not choice.label_column and set(outcome.rows) == set(self.tables[same[0]][1].rows):
                self.tables[same[0]] = choice, outcome  # folders say the same more plainly than a list
            if len(self.tables) == _MOST:
                return
        self.faults += [] if sensible else senseless[:1]

    def only(self) -> Table:
        faults, location = list(dict.fromkeys(self.faults)), self.reader.source.location
        if len(self.tables) == 1 and not faults:
            return self.tables[0][1]
        lines = [f"- {fault}" for fault in faults[:_MOST]]
        if not self.tables:
            raise DataError(faults[0] if len(faults) == 1 else "\n".join([f"{location} cannot be read:", *lines]))
        problem = "seems to give labels or a split that cannot be followed:" if faults else "has more than one reading."
        advice = "Save the reading that you mean as a benchmark file, such as mine.yaml, and give that as --bench."
        files = (_benchmark_file(spec, table, location) for spec, table in self.tables)
        raise DataError("\n".join([f"{location} {problem}", *lines, advice, *files]))


def _benchmark_file(spec: Spec, table: Table, location: str) -> str:
    domains = spec.domains or tuple(sorted({row.domain for row in table.rows if row.split == "train"} - {""}))
    name = spec.name if spec.file else re.sub(r"[^\w.+-]+", "-", f"my-{spec.name}")[:60]
    lines = ["", f"# {table.counts}: {quoted(sorted({row.label for row in table.rows}), 3)}"]
    if domains and not spec.domains:
        lines.append(f"# As with --domains {','.join(domains)!r}. Without the last line, the domains are pooled.")
    values = {"name": name, "path": location} | {key: getattr(spec, key) for key in _CHOICES} | {"domains": domains}
    for key, value in values.items():
        value = value[0] or "." if isinstance(value, tuple) and len(value) == 1 else value
        lines += [f"{key}: {json.dumps(value, ensure_ascii=False)}"] if value else []
    return "\n".join(lines)
