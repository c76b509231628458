"""`harness speed`."""

import json
from argparse import Namespace
from pathlib import Path

import harness
from benchmarks.files import write_atomically
from harness.checking.speed import SpeedOptions
from harness.cli.flags.common import given
from harness.engine.machine import keep_freed_memory
from harness.reports.formats import Table, print_table
from harness.terminal import size

_ROWS = {
    "training_step": "RSIAT step (images/s)",
    "features": "Feature extraction (images/s)",
    "input_pipeline": "Input pipeline (images/s)",
    "head_retraining": "Head retraining (steps/s)",
}


def speed(arguments: Namespace) -> None:
    keep_freed_memory()
    figures = harness.speed(**given(arguments, SpeedOptions.__struct_fields__))
    text, path = json.dumps(figures, indent=1) + "\n", Path(arguments.out).expanduser() / "speed.json"
    write_atomically(path, text.encode())
    if arguments.json:
        return print(text, end="")
    rows = []
    for key, title in _ROWS.items():
        row = figures[key]
        share = f"{row['share_of_ceiling']:.0%}" if "share_of_ceiling" in row else ""
        rows.append(
            [title, f"{row['plain_per_second']:,.1f}", f"{row['ours_per_second']:,.1f}", f"{row['ratio']:.1f}×", share]
        )
    options = figures["options"]
    title = (
        f"{options['backbone']} at {options['image_size']} px, batch {options['batch_size']}, {options['precision']}"
    )
    in_fp32 = figures["training_step"].get("fp32_per_second")
    notes = [
        f"The plain step and features are stock timm in {options['precision']}, like ours."
        + (f" In fp32 its step does {in_fp32:,.1f} images/s." if in_fp32 else ""),
        f"{figures['hardware']}: a ceiling of {figures['ceiling_gflops']:,.0f} GFLOP/s in {options['precision']}.",
        f"Peak memory of our step: {size(figures['training_step_peak_memory_bytes'])}. Figures: {path}",
    ]
    print_table(Table("speed", title, ["", "Plain", "Ours", "Ratio", "Of the ceiling"], rows, notes))
