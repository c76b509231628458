"""Would a method crash on a GPU? As a program, this runs miniatures on the stand-in."""

import subprocess
import sys
import tempfile
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import torch

from harness.checking.contract import finish, restore, save
from harness.checking.miniature import miniature_learner, small_settings
from harness.checking.stand_in import GPU, Misplaced, StandIn
from harness.engine.monitor import unwatched
from harness.planning import children
from harness.planning.devices import DTYPES
from harness.planning.settings import find_method
from methods.core.step import Step

_KNOWN_TO_BE_RIGHT = "ssiat"
_NOT_THE_CAUSE = (str(Path(torch.__file__).parent), str(Path(__file__).with_name("stand_in.py")))


class Request(msgspec.Struct):
    method: str
    settings: dict[str, Any] = {}
    precision: str = "fp32"


class Finding(msgspec.Struct):
    fault: str | None = None
    obstacle: str | None = None
    """Why nothing can be said."""
    waits: list[str] = []
    """Where a training step makes the host wait for the GPU."""


def try_placement(requests: Sequence[Request]) -> list[Finding]:
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer")
        child = subprocess.run(
            [*children.command(__name__), answer],
            input=msgspec.json.encode(requests, enc_hook=str),
            env=children.environment() | {"CUDA_VISIBLE_DEVICES": ""},
            capture_output=True,
        )
        if answer.exists():
            return msgspec.json.decode(answer.read_bytes(), type=list[Finding])
    cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"status {child.returncode}"
    return [Finding(obstacle=f"the stand-in for a GPU did not run ({cause})") for _ in requests]


def _find(request: Request, stand_in: StandIn) -> Finding:
    entry = find_method(request.method)
    own_files = {str(entry.path), *(str(file.path) for file in entry.files.values())}
    settings, dtype = small_settings(entry, request.settings), DTYPES[request.precision]
    stand_in.waits.clear()
    try:
        with tempfile.TemporaryDirectory() as folder:
            first, resumed = (miniature_learner(entry, settings, device=GPU, dtype=dtype) for _ in range(2))
            first.learn_next_task(unwatched(GPU))
            first.score_seen_classes()
            save(first, Path(folder, "checkpoint"))
            restore(resumed, Path(folder, "checkpoint"), 1).score_seen_classes()
            finish(resumed)
    except Misplaced as error:
        return Finding(fault=f"{_place(traceback.extract_tb(error.__traceback__)[::-1], own_files)}\n{error}")
    except Exception as error:
        place = _place(traceback.extract_tb(error.__traceback__)[::-1], own_files)
        return Finding(obstacle=f"the stand-in for a GPU cannot follow {place}\n{error!r}")
    waits = {f"{name} in {_place(stack, own_files)}" for name, stack in stand_in.waits if any(map(_is_step, stack))}
    return Finding(waits=sorted(waits))


def _is_step(frame: traceback.FrameSummary) -> bool:
    return (frame.filename, frame.name) == (Step.__call__.__code__.co_filename, "__call__")


def _place(innermost_first: Sequence[traceback.FrameSummary], own_files: set[str]) -> str:
    frames = [frame for frame in innermost_first if not frame.filename.startswith(_NOT_THE_CAUSE)]
    frame = next((frame for frame in frames if frame.filename in own_files), frames[0])
    return f"{Path(frame.filename).name}, line {frame.lineno}: {frame.line}"


def _notices_a_fault() -> bool:
    try:
        torch.ones(2, device=GPU).view(2).add(torch.ones(2))
    except Misplaced:
        return True
    return False


def _answer(requests: list[Request]) -> list[Finding]:
    """A finding counts only if the stand-in tells right from wrong with this version of torch."""
    with StandIn() as stand_in:
        findings = [_find(request, stand_in) for request in requests]
        trusted = _notices_a_fault()
        if trusted and all(finding.fault for finding in findings):
            control = _find(Request(_KNOWN_TO_BE_RIGHT), stand_in)
            trusted = not (control.fault or control.obstacle)
    defeated = Finding(obstacle=f"the stand-in for a GPU does not work with torch {torch.__version__}")
    return findings if trusted else [defeated for _ in requests]


if __name__ == "__main__":
    asked = msgspec.json.decode(sys.stdin.buffer.read(), type=list[Request])
    Path(sys.argv[1]).write_bytes(msgspec.json.encode(_answer(asked)))
