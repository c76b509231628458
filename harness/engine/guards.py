"""What surrounds the work in a run's folder: its lock, and clear words for the ways in which it fails."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import torch

from benchmarks.files import remove_unfinished
from benchmarks.locks import holding
from harness import records
from harness.engine.states import STATES
from harness.errors import RunError, writing
from harness.spec.plan import Plan
from methods.core.errors import NonFiniteError

_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "_STATUS_ALLOC_FAILED")


@contextmanager
def locked(folder: Path, say: Callable[[str], None]) -> Iterator[None]:
    with ExitStack() as held:
        with writing(folder):
            held.enter_context(holding(folder / ".lock", say))
        remove_unfinished(folder)
        remove_unfinished(folder / STATES)
        yield


@contextmanager
def saving(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"cannot save in {folder}: {error.strerror or error}. The tasks saved so far are safe: "
            "free some disk space, and run the same command to resume"
        ) from None


@contextmanager
def noting_failure(folder: Path, plan: Plan) -> Iterator[None]:
    for file in (records.FAILURE, records.DIVERGED):
        (folder / file).unlink(missing_ok=True)
    try:
        yield
    except Exception as error:
        with suppress(OSError):
            (folder / records.FAILURE).write_text(traceback.format_exc(), "utf-8", "backslashreplace")
            if isinstance(error, NonFiniteError | torch.linalg.LinAlgError):
                (folder / records.DIVERGED).touch()
        if isinstance(error, NonFiniteError):
            raise RunError(str(error)) from error
        if _is_out_of_memory(error):
            raise RunError(_ways_to_fit(plan, on_host=isinstance(error, MemoryError) or "CPU" in str(error))) from error
        raise


def _is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(text in str(error) for text in _OUT_OF_MEMORY)


def _ways_to_fit(plan: Plan, on_host: bool) -> str:
    where = plan.device if plan.device.type == "cuda" and not on_host else "this machine"
    if not plan.options.save_memory:
        return (
            f"{where} ran out of memory. Add --save-memory: it is slower, gives the same result, "
            "and resumes from the last save"
        )
    ways = ["--precision fp16"] if plan.device.type == "cuda" and plan.precision == "fp32" else []
    ways.append("a smaller --set batch_size=N" if hasattr(plan.settings, "batch_size") else "a smaller --backbone")
    return (
        f"{where} ran out of memory, even with --save-memory. Stop other programs that use it, "
        f"or try {' or '.join(ways)}, which changes the result"
    )
