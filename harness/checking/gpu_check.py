"""`make gpu-check`: compares a GPU with the CPU for every method, times it, and writes one results file."""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import torch

from benchmarks.files import write_atomically
from harness.checking.comparisons import compare_backbone, compare_graphs, compare_method
from harness.checking.real_files import compare_loader
from harness.checking.speed import SpeedOptions, measure_speed
from harness.engine import machine
from harness.errors import UsageError
from harness.spec.devices import find_device
from harness.sweep.definition import load_grid
from harness.sweep.estimating.workloads import vit_like
from harness.sweep.file import Overrides, overrides_from
from harness.sweep.launch import Launch, Launcher
from harness.terminal import say, silence
from methods.core.registry import registered_names

Steps = dict[str, Callable[[], dict[str, Any]]]


def comparisons(device: torch.device, size: dict[str, Any]) -> Steps:
    """Return the steps with the most important first: the backbone, the loader, and the main table's methods."""
    main = [cell.options.method for cell in reversed(load_grid("table1", Overrides()).cells)]
    names = dict.fromkeys([*main, *registered_names()])
    steps: Steps = {"backbone": partial(_compare_full_size, SpeedOptions(**size), device)}
    steps["loader"] = partial(compare_loader, device)
    steps |= {f"method {name}": partial(compare_method, name, device) for name in names}
    return steps | {f"cuda-graphs {name}": partial(compare_graphs, name, device) for name in names}


def timings(device: torch.device, size: dict[str, Any]) -> Steps:
    options = partial(SpeedOptions, device=str(device), rounds=2, **size)
    step = partial(measure_speed, say=silence, step_only=True)
    return {
        "speed default": partial(measure_speed, options(), silence),
        "speed plain-blocks": partial(step, options(), plain_blocks=True),
        "speed cuda-graphs": partial(step, options(cuda_graphs=True)),
        "speed fp16": partial(step, options(precision="fp16")),
        "table1": partial(estimate_main_table, device, size),
        "speed compile": partial(step, options(compile=True)),
    }


def _compare_full_size(options: SpeedOptions, device: torch.device) -> dict[str, Any]:
    return compare_backbone(vit_like(options.backbone, options.image_size), device)


def estimate_main_table(device: torch.device, size: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as empty:
        launch = Launch(devices=[device], data_dir=empty, out=empty)
        cells = Launcher(load_grid("table1", overrides_from(size)), launch).preview()
    seconds = {item.cell.name: estimate for item, estimate in cells}
    return {"estimated_seconds": sum(estimate or 0 for estimate in seconds.values()), "cells": seconds}


def _outcome(steps: Steps, device: torch.device, threads: int, name: str) -> tuple[str, dict[str, Any]]:
    """Run a step in a process of its own, since one failed kernel spoils all later ones."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), torch.set_num_threads, (threads,)) as process:
        try:
            process.submit(machine.use_device, device).result()
            return name, {"passed": True} | process.submit(steps[name]).result()
        except Exception:
            return name, {"passed": False, "error": traceback.format_exc()}


def run_checks(device: torch.device, path: Path, only: list[str], workers: int, **size: Any) -> bool:
    """Run the steps. The file is rewritten after each one, so a crash or a time limit loses nothing."""
    header = {"format": 1, "hardware": machine.hardware(device), "versions": machine.versions()}
    done: dict[str, Any] = {}
    # A timing has the machine to itself.
    for steps, at_once in ((comparisons(device, size), workers), (timings(device, size), 1)):
        names = [name for name in steps if not only or set(only) & set(name.split())]
        names = [name for name in names if device.type == "cuda" or "cuda-graphs" not in name]
        attempt = partial(_outcome, steps, device, max(1, torch.get_num_threads() // at_once))
        with ThreadPool(at_once) as pool:
            for name, outcome in pool.imap_unordered(attempt, names):
                done[name] = outcome
                write_atomically(path, json.dumps(header | {"steps": done}, indent=1).encode())
                say(f"{name}: {_in_short(outcome)}")
    if not done:
        raise UsageError(f"no step's name has a word of --only {' '.join(only)}; try speed, method or rsiat")
    say(f"{sum(outcome['passed'] for outcome in done.values())} of {len(done)} steps passed. Results: {path}")
    return all(outcome["passed"] for outcome in done.values())


def _in_short(outcome: dict[str, Any]) -> str:
    if step := outcome.get("training_step"):
        return f"RSIAT trains on {step['ours_per_second']:,.1f} images/s, {step['ratio']:.2f} times stock timm"
    return "passed" if outcome["passed"] else f"FAILED: {outcome.get('error') or outcome['errors']}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the results file")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--only", nargs="+", default=[], metavar="WORD", help="the steps with such a word in the name")
    parser.add_argument("--workers", type=int, default=min(16, os.cpu_count() or 1), help="comparisons at once")
    given = parser.parse_args()
    try:
        sys.exit(not run_checks(find_device(given.device), given.path, given.only, max(1, given.workers)))
    except UsageError as error:
        parser.exit(2, f"gpu-check: {error}\n")
