"""Grids whose records the test makes up, and readers of what a report writes."""

import csv
import json
import shutil
from pathlib import Path
from statistics import fmean

import numpy as np

import harness
from benchmarks.files import digest_of
from harness.spec.seal import source_digest
from harness.spec.yamlfile import read_plain
from harness.sweep.definition import load_grid
from harness.sweep.file import SHIPPED_DIR, Overrides
from harness.sweep.manifest import Launched, update_manifest
from harness.sweep.users_files import users_files_digest

NAMES = ["a_b & 50%", "x|y", "=1+1", "[1] $\\x^{2}$ #~", "*λ* <b>", "_hidden"]
SIX_BENCHES = ["cifar100", "imagenet-r", "imagenet-a", "omnibenchmark", "cub", "vtab"]
RECORD = {
    **{"format": 1, "run": "", "class_names": list("abcdef"), "train_images": 30, "test_images": 18, "data_notes": []},
    **{"versions": {}, "source_digest": "", "hardware": "a CPU", "method_title": "", "caveat": None, "bench": "cub"},
    **{"bench_title": "CUB", "split": "B0I2", "order_seed": 1993, "backbone": "tiny", "recipe": "cub"},
    **{"untuned": False, "recipe_notes": [], "published_split": None, "published": None, "standing": "published"},
    **{"origin": {"base": "the cub recipe"}, "method_version": "1", "method_digest": None, "protocol_version": 1},
    **{"settings": {}, "data_digest": "", "scored_on": "test", "task_sizes": [2, 2, 2], "weights_digest": ""},
    **{"image_size": 32, "precision": "fp32", "device": "cpu", "compile": False, "cuda_graphs": False},
    **{"accuracy": [90, 80, 70], "average_accuracy": 80, "last_accuracy": 70, "top5_accuracy": [100] * 3},
    **{"accuracy_matrix": [[90], [70, 90], [50, 70, 90]], "forgetting": 30, "seconds": 9, "seconds_by_phase": {}},
    **{"peak_memory_bytes": 10**9, "trained_parameters": 1000, "kept_bytes": 2_500_000, "exemplars_per_class": 0},
    **{"exemplars": 0, "exemplar_bytes": 0, "passes_per_test_image": 1, "reported": {}, "loss_curves": []},
}


def write_grid(grid, fields=lambda cell: {}):
    """Each cell's record has `fields(cell)` changed. None leaves a cell missing."""
    Path("grid.yaml").write_text(json.dumps({"benches": ["cub"]} | grid, ensure_ascii=False), "utf-8")
    grid, launched = load_grid("grid.yaml", Overrides()), {}
    shutil.rmtree("runs", ignore_errors=True)
    for number, cell in enumerate(grid.cells):
        changes, options, name = fields(cell), cell.options, f"run{number}"
        record = RECORD | {"run": name, "hash": name, "method": options.method, "seed": options.seed}
        record |= {"class_order": [options.order_seed], "backbone": cell.backbone} | (changes or {})
        record["hash"] = digest_of(record["hash"])
        folder = Path("runs", f"{name}-{record['hash'][:12]}")
        folder.mkdir(parents=True)
        if changes is not None:
            (folder / "record.json").write_text(json.dumps(record))
        digests = {"harness": source_digest()[:16], "users_files": users_files_digest(options, [])}
        launched[cell.request] = Launched(hash=record["hash"], **digests)
    update_manifest("runs", grid, launched)


def folder_of(number):
    """Return the folder of the grid's cell with this number."""
    return next(Path("runs").glob(f"run{number}-*"))


def rows(*names, **options):
    """Each has its own settings, since rows that are defined alike share their runs."""
    return {name: {"method": "ssiat", "set": {"scale": scale}} | options for scale, name in enumerate(names, 1)}


def field_rows(count):
    """The shipped field's rows and one of a user's, thinned to this many."""
    shipped = read_plain(SHIPPED_DIR / "field.yaml")["rows"]
    every = shipped | {"Ours, with a longer name": {"method": "mine", "group": "Adapters"}}
    return dict(list(every.items())[-count:])


def plausible(cell, tasks=10):
    """Figures of a realistic size and spread."""
    method = cell.options.method
    row, run = (np.random.default_rng(list(text.encode())) for text in (cell.row, cell.name))
    sizes = [10 * tasks] if method == "joint" else [10] * tasks
    accuracy = (np.linspace(95, row.uniform(45, 85), tasks) + run.normal(0, 1.5, tasks))[-len(sizes) :].tolist()
    losses = (2 / np.arange(1, 6)).tolist()
    return {
        **{"task_sizes": sizes, "accuracy": accuracy, "average_accuracy": fmean(accuracy)},
        **{"last_accuracy": accuracy[-1], "bound": method in ("joint", "finetune"), "all_at_once": method == "joint"},
        "accuracy_matrix": [[stage] * (task + 1) for task, stage in enumerate(accuracy)],
        **{"seconds": 10 ** row.uniform(1, 4), "kept_bytes": int(10 ** row.uniform(5, 9))},
        "standing": ["published", "nearest", "untuned"][len(cell.row + cell.column) % 3],
        "loss_curves": [
            {"task": t, "phase": "adapter", "terms": {"total": losses, "cos": losses[::-1]}} for t in (0, 1)
        ],
        **{"class_accuracy": [10, 20, 30, 40, 50, 60], "confusions": [[0, 1, 2]]},
    }


def table(name, **options):
    return (harness.report("grid.yaml", figures=False, **options) / name).read_text("utf-8")


def data(name, **options):
    return list(csv.DictReader(table(f"{name}.csv", **options).splitlines()))
