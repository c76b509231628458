"""Gives whole runs as a share of this CPU's ceiling for matrix products.

Usage: python -m results.scripts.measure_share DATA CEILING, with the ceiling in GFLOP/s from `harness speed`.
"""

import os
import sys
import tempfile

import torch
from torch.utils.flop_counter import FlopCounterMode

import harness

METHODS = ("simplecil", "ease", "rsiat")
OPTIONS = {"profile": "cpu", "precision": "fp32", "split": "B0I10", "first_tasks": 2, "epochs": 1, "quiet": True}


def seconds_of_run(method: str, data: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return harness.run(method, data, out=folder, data_dir=folder, **OPTIONS)["seconds"]


if __name__ == "__main__":
    data, ceiling = sys.argv[1], float(sys.argv[2])
    os.environ["HARNESS_CACHE_GB"] = "0"  # so that no features come from disk
    torch.set_num_threads(1)
    for method in METHODS:
        # Counting slows a run down, so the time comes from a second one. Attention's products are not counted.
        with FlopCounterMode(display=False) as counter:
            seconds_of_run(method, data)
        gigaflops, seconds = counter.get_total_flops() / 1e9, seconds_of_run(method, data)
        print(
            f"{method}: {gigaflops:,.0f} GFLOP in {seconds:.0f} s, {gigaflops / seconds / ceiling:.0%} of the ceiling"
        )
