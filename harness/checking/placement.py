"""Finds out whether a method would crash on a GPU. As a program, this runs miniatures on the stand-in."""

import multiprocessing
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
from methods import Method
from methods.core.registry import load_class

_MOST_SECONDS_FOR_A_FORK = 600
_KNOWN_TO_BE_RIGHT = "ssiat"
_NOT_THE_CAUSE = (str(Path(torch.__file__).parent), str(Path(__file__).with_name("stand_in.py")))


def try_placement(method: str | type[Method], given: dict[str, Any]) -> str | None:
    """Return how the method misplaces a tensor, if it does. The stand-in changes torch, so it gets its own process."""
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer")
        ending = _in_new_python(answer, method, given) if isinstance(method, str) else _in_fork(answer, method, given)
        if answer.exists():
            return pickle.loads(answer.read_bytes())
    return Skipped(f"the stand-in for a GPU did not run ({ending})")


def _in_new_python(answer: Path, reference: str, given: dict[str, Any]) -> str:
    """Have a new Python write the answer, and return its last words."""
    child = subprocess.run(
        [*children.command(__name__), answer],
        input=msgspec.json.encode([reference, given], enc_hook=str),
        env=children.environment() | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
    )
    return child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"status {child.returncode}"


def _in_fork(answer: Path, method: type[Method], given: dict[str, Any]) -> str:
    """Have a copy of this process write the answer, since a notebook's class exists nowhere else."""
    child = multiprocessing.get_context("fork").Process(target=_write_answer, args=(answer, method, given))
    child.start()
    try:
        child.join(_MOST_SECONDS_FOR_A_FORK)
    finally:
        child.kill()
        child.join()
    return f"status {child.exitcode}"


def find_fault(method: str | type[Method], given: dict[str, Any], dtype: torch.dtype = torch.float32) -> str | None:
    """Return where and how the method misplaces a tensor, if it does. Call it within a `StandIn`."""
    entry = find_method(method) if isinstance(method, str) else load_class(method)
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


def _write_answer(path: Path, method: str | type[Method], given: dict[str, Any]) -> None:
    """Write the method's fault. It counts only if the stand-in tells right from wrong with this version of torch."""
    torch.set_num_threads(1)  # a forked process would wait for ever on its parent's threads
    with StandIn():
        fault = find_fault(method, given)
        if not _notices_a_fault() or (fault and find_fault(_KNOWN_TO_BE_RIGHT, {}) is not None):
            fault = Skipped(f"the stand-in for a GPU does not work with torch {torch.__version__}")
    path.write_bytes(pickle.dumps(fault))


if __name__ == "__main__":
    _write_answer(Path(sys.argv[1]), *msgspec.json.decode(sys.stdin.buffer.read()))
