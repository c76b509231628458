"""The referee. The names in `__all__` are the public Python interface; see docs/python.md."""

import os
import time

from harness.api import (
    check,
    diff,
    export,
    extend,
    grid,
    load,
    load_records,
    mistakes,
    pack,
    pool,
    predict,
    predictions,
    report,
    run,
    speed,
    test_images,
    tune,
    verify,
)
from harness.engine.listening import Listener, RunInfo
from harness.errors import RunError, UsageError

# Otherwise MKL rounds an image by its place in a batch, which depends on what was cached. It reads this at first use.
os.environ.setdefault("MKL_CBWR", "AUTO,STRICT")

__version__ = "0.4.0"
IMPORTED_AT = time.time()
__all__ = [
    "Listener",
    "RunError",
    "RunInfo",
    "UsageError",
    "check",
    "diff",
    "export",
    "extend",
    "grid",
    "load",
    "load_records",
    "mistakes",
    "pack",
    "pool",
    "predict",
    "predictions",
    "report",
    "run",
    "speed",
    "test_images",
    "tune",
    "verify",
]
