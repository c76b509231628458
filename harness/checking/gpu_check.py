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

from benchmarks.files import write_atomically
from harness.checking.comparisons import compare_backbone, compare_graphs, compare_method
from harness.engine import machine
from harness.errors import UsageError
from harness.estimating.workloads import vit_like
from harness.grids.definition import load_grid
from harness.grids.file import overrides_from
from harness.grids.launch import Launcher
from harness.inputs.options import Places
from harness.measuring.benchmark import SpeedOptions, measure_speed
from harness.planning.devices import find_device
from harness.terminal import say
from methods.core.registry import registered_names

_SECONDS_FOR_EXTRAS = 420
"""Once this much time has gone, no further opt-in variant is timed."""


def estimate_grid(grid: str, device: torch.device, options: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as empty:
        places = Places(data_dir=empty, out=empty)
        cells = Launcher(load_grid(grid, overrides_from(options)), [], places, [str(device)], None, say).preview()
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

    def backbone() -> dict[str, Any]:
        options = SpeedOptions(**size)
        return compare_backbone(vit_like(options.backbone, options.image_size), device)

    step("backbone", backbone)
    for name in registered_names():
        step(f"method {name}", partial(compare_method, name, device))
    step("speed", speed)
    step("table1", partial(estimate_grid, "table1", device, size))
    if device.type == "cuda":
        extras = [
            ("speed in fp16", partial(speed, precision="fp16")),
            ("speed with cuda graphs", partial(speed, cuda_graphs=True)),
            ("table1 with cuda graphs", partial(estimate_grid, "table1", device, size | {"cuda_graphs": True})),
            *((f"cuda graphs {name}", partial(compare_graphs, name, device)) for name in registered_names()),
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
