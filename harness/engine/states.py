"""Where `--keep-states` keeps the state after each task. This module needs no torch."""

import shutil
from pathlib import Path

from harness import records

STATES = "states"


def state_path(run_folder: Path, after: int) -> Path:
    """Return the file of the state after this many tasks. It has the format of the run's checkpoint."""
    return run_folder / STATES / f"after-{after}.safetensors"


def keeps_states(run_folder: Path) -> bool:
    """Return whether the run has kept states so far. It then goes on keeping them, so that none is missing later."""
    return (run_folder / STATES).is_dir()


def lacks_states(run_folder: Path, tasks: int) -> bool:
    """Return whether a run of this many tasks has passed a task without keeping its state."""
    if (run_folder / records.RECORD).exists():
        return not all(state_path(run_folder, after).is_file() for after in range(1, tasks + 1))
    return (run_folder / records.CHECKPOINT).exists() and not keeps_states(run_folder)


def remove_states(run_folder: Path) -> None:
    shutil.rmtree(run_folder / STATES, ignore_errors=True)
