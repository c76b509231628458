"""The referee. The names in `__all__` are the public Python interface; see docs/python.md."""

from harness.api import check, diff, grid, load_records, predict, report, run, speed
from harness.errors import RunError, UsageError

__version__ = "0.1.0"
__all__ = ["RunError", "UsageError", "check", "diff", "grid", "load_records", "predict", "report", "run", "speed"]
