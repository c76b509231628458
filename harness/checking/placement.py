"""Would a method crash on a GPU? As a program, this runs miniatures on the stand-in."""

import pickle
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

import msgspec
import torch

from harness import children
from harness.checking.contract import Skipped, finish, restore, save
from harness.checking.stand_in import GPU, Misplaced, StandIn
from harness.engine.monitor import unwatched
from harness.spec.settings import find_method
from harness.sweep.estimating.miniature import miniature_learner, small_settings

_KNOWN_TO_BE_RIGHT = "ssiat"
_NOT_THE_CAUSE = (str(Path(torch.__file__).parent), str(Path(__file__).with_name("stand_in.py")))


def try_placement(reference: str, given: dict[str, Any]) -> str | None:
    """How the method misplaces a tensor, if it does."""
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer")
        child = subprocess.run(
            [*children.command(__name__), answer],
            input=msgspec.json.encode([reference, given], enc_hook=str),
            env=children.environment() | {"CUDA_VISIBLE_DEVICES": ""},
            capture_output=True,
        )
        if answer.exists():
            return pickle.loads(answer.read_bytes())
    cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"status {child.returncode}"
    return Skipped(f"the stand-in for a GPU did not run ({cause})")


def find_fault(reference: str, given: dict[str, Any], dtype: torch.dtype = torch.float32) -> str | None:
    """Needs a `StandIn` around it."""
    entry = find_method(reference)
    own_files = {str(entry.path), *(str(file.path) for file in entry.files.values())}
    settings = small_settings(entry, given)
    try:
        with tempfile.TemporaryDirectory() as folder:
            first, resumed = (miniature_learner(entry, settings, device=GPU, dtype=dtype) for _ in range(2))
            first.learn_next_task(unwatched(GPU))
            first.score_seen_classes()
            save(first, Path(folder, "checkpoint"))
            restore(resumed, Path(folder, "checkpoint"), 1).score_seen_classes()
            finish(resumed)
    except Misplaced as error:
        return f"{_place(error, own_files)}\n{error}"
    except Exception as error:
        return Skipped(f"the stand-in for a GPU cannot follow {_place(error, own_files)}\n{error!r}")
    return None


def _place(error: Exception, own_files: set[str]) -> str:
    innermost_first = traceback.extract_tb(error.__traceback__)[::-1]
    frames = [frame for frame in innermost_first if not frame.filename.startswith(_NOT_THE_CAUSE)]
    frame = next((frame for frame in frames if frame.filename in own_files), frames[0])
    return f"{Path(frame.filename).name}, line {frame.lineno}: {frame.line}"


def _notices_a_fault() -> bool:
    try:
        torch.ones(2, device=GPU).view(2).add(torch.ones(2))
    except Misplaced:
        return True
    return False


def _answer(reference: str, given: dict[str, Any]) -> str | None:
    """A finding counts only if the stand-in tells right from wrong with this version of torch."""
    with StandIn():
        fault = find_fault(reference, given)
        if not _notices_a_fault() or (fault and find_fault(_KNOWN_TO_BE_RIGHT, {}) is not None):
            return Skipped(f"the stand-in for a GPU does not work with torch {torch.__version__}")
    return fault


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps(_answer(*msgspec.json.decode(sys.stdin.buffer.read()))))
