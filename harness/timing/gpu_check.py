"""`make gpu-check`: compares a GPU with the CPU for every method, times it, and writes one results file."""

import argparse
import json
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from benchmarks.files import write_atomically
from harness.engine import machine
from harness.engine.history import History
from harness.engine.learner import Learner
from harness.engine.monitor import Clock, TaskMonitor
from harness.errors import UsageError
from harness.grids.definition import load_grid, overrides_from
from harness.grids.launch import Launcher
from harness.inputs.options import Site
from harness.inspection.contract import finish, restore, save
from harness.inspection.miniature import miniature_learner, small_settings
from harness.planning.devices import find_device
from harness.planning.settings import find_method
from harness.terminal import say
from harness.timing.benchmark import SpeedOptions, measure_speed
from methods.core.registry import registered_names

# Relative. The device's crops differ from the host's by one grey level, and bf16 has 8 bits.
TOLERANCES = {"fp32_against_cpu": 0.02, "bf16_against_cpu": 0.1, "resumed": 0.001, "graphs_against_eager": 0.001}
_SECONDS_FOR_EXTRAS = 240
"""Once this much time has gone, no further opt-in variant is timed."""


def compare_method(name: str, device: torch.device) -> dict[str, Any]:
    """Dropout and replay draw other numbers on a GPU, so dropout is off and head retraining is left out of the CPU
    comparison; the resumed run covers it."""
    entry = find_method(name)
    fields = entry.method.Settings.__struct_fields__
    steady = {key: 0 for key in ("dropout",) if key in fields}
    settings = small_settings(entry, steady)
    no_replay = small_settings(entry, steady | {key: 0 for key in ("head_epochs",) if key in fields})
    on_device = partial(miniature_learner, entry, device=device, overlap=True)

    reference = _trace(miniature_learner(entry, no_replay))
    errors = {
        "fp32_against_cpu": _distance(_trace(on_device(no_replay)), reference),
        "bf16_against_cpu": _distance(_trace(on_device(no_replay, dtype=torch.bfloat16)), reference),
    }
    with tempfile.TemporaryDirectory() as folder:
        unbroken, path = on_device(settings), Path(folder, "checkpoint")
        _learn_one(unbroken, History())
        _learn_one(unbroken, History())
        save(unbroken, path)
        errors["resumed"] = _distance(finish(restore(on_device(settings), path, 2)), finish(unbroken))
    return _verdict(errors)


def compare_graphs(name: str, device: torch.device) -> dict[str, Any]:
    entry = find_method(name)
    given = {
        key: value
        for key, value in (("dropout", 0), ("batch_size", 4))
        if key in entry.method.Settings.__struct_fields__
    }
    eager, replayed = (
        _trace(miniature_learner(entry, small_settings(entry, given), device=device, cuda_graphs=graphs))
        for graphs in (False, True)
    )
    return _verdict({"graphs_against_eager": _distance(replayed, eager)})


def _learn_one(learner: Learner, history: History) -> None:
    learner.learn_next_task(TaskMonitor(learner.tasks_done, history, Clock({}, learner.backbone.device)))


def _trace(learner: Learner) -> list[Tensor]:
    """The scores after each task, and each phase's loss curve."""
    history, scores = History(), []
    for _ in learner.course.tasks:
        _learn_one(learner, history)
        scores.append(learner.score_seen_classes().scores)
    return scores + [torch.tensor(curve.terms["total"]) for curve in history.loss_curves if curve.terms]


def _distance(ours: list[Tensor], reference: list[Tensor]) -> float:
    return max(float((a - b).norm() / b.norm()) for a, b in zip(ours, reference, strict=True))


def _verdict(errors: dict[str, float]) -> dict[str, Any]:
    return {"passed": all(error <= TOLERANCES[name] for name, error in errors.items()), "errors": errors}


def estimate_grid(grid: str, device: torch.device, options: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as empty:
        site = Site(data_dir=empty, out=empty)
        cells = Launcher(load_grid(grid, overrides_from(options)), [], site, [str(device)], None, say).preview()
    seconds = {item.cell.name: estimate for item, estimate in cells}
    return {"estimated_seconds": sum(estimate or 0 for estimate in seconds.values()), "cells": seconds}


def run_checks(device: torch.device, path: Path, **size: Any) -> bool:
    """The file is rewritten after each step, so a crash or a time limit loses nothing."""
    started, results = time.perf_counter(), {"hardware": machine.hardware(device), "versions": machine.versions()}
    steps: dict[str, Any] = {}
    machine.use_device(device)

    def step(name: str, work: Callable[[], dict[str, Any]]) -> None:
        say(f"[{time.perf_counter() - started:3.0f} s] {name}")
        try:
            steps[name] = {"passed": True} | work()
        except Exception:
            steps[name] = {"passed": False, "error": traceback.format_exc()}
        if not steps[name]["passed"]:
            say(f"  FAILED: {steps[name]}")
        write_atomically(path, json.dumps({"format": 1, **results, "steps": steps}, indent=1).encode())

    def speed(**variant: Any) -> dict[str, Any]:
        return measure_speed(SpeedOptions(device=str(device), rounds=2, **size, **variant), say)

    for name in registered_names():
        step(f"method {name}", partial(compare_method, name, device))
    step("speed", speed)
    step("table1", partial(estimate_grid, "table1", device, size))
    if device.type == "cuda":
        extras = [(f"cuda graphs {name}", partial(compare_graphs, name, device)) for name in registered_names()]
        extras += [
            ("speed with cuda graphs", partial(speed, cuda_graphs=True)),
            ("table1 with cuda graphs", partial(estimate_grid, "table1", device, size | {"cuda_graphs": True})),
            ("speed compiled", partial(speed, compile=True)),
        ]
        for name, work in extras:
            if time.perf_counter() - started < _SECONDS_FOR_EXTRAS:
                step(name, work)
    say(f"{sum(outcome['passed'] for outcome in steps.values())} of {len(steps)} steps passed. Results: {path}")
    return all(outcome["passed"] for outcome in steps.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the results file")
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    try:
        sys.exit(not run_checks(find_device(arguments.device), arguments.path))
    except UsageError as error:
        parser.exit(2, f"gpu-check: {error}\n")
