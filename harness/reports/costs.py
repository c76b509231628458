"""The table of what each row costs."""

from collections.abc import Callable
from statistics import fmean
from typing import Any

from harness.reports.formats import DASH, Table
from harness.reports.notes import cells_in_words
from harness.reports.results import Pool, Results
from harness.reports.tables import table_by_benchmark
from harness.terminal import duration, size

_COSTS: dict[str, tuple[str, Callable[[float], str]]] = {
    "training_seconds": ("Training", duration),
    "scoring_seconds": ("Scoring", duration),
    "peak_memory_bytes": ("Peak memory", size),
    "trained_parameters": ("Trained parameters", "{:,.0f}".format),
    "kept_bytes": ("Stored", size),
    "passes_per_test_image": ("Passes", "{:.2f}".format),
    "flops_per_test_image": ("GFLOPs", lambda flops: f"{flops / 1e9:.3g}"),
    "seconds_per_test_image": ("Latency", lambda seconds: f"{1000 * seconds:,.1f} ms"),
}
_NOTES = [
    "Features that a run read from disk are charged at the time that they took to compute.",
    "Peak memory is the GPU's tensors, or on a CPU the whole process.",
    "Trained parameters are the most that changed in any one task. Stored is all that is kept between tasks.",
    "Passes through the backbone, GFLOPs and latency are for one test image after the last task, with no cache.",
]


def mean_cost(pool: Pool, name: str) -> float | None:
    values = pool.values(name)
    return None if None in values else fmean(values)


def cost_table(results: Results) -> Table:
    def describe(pool: Pool) -> tuple[list[str], list[dict[str, Any]]]:
        means = {name: mean_cost(pool, name) for name in _COSTS}
        texts = [DASH if mean is None else _COSTS[name][1](mean) for name, mean in means.items()]
        fields = {
            "n": len(pool.runs),
            "cached": any(pool.values("cached_features")),
            "seconds": mean_cost(pool, "seconds"),
        }
        return texts, [fields | means]

    hardware = "; ".join(sorted({run.context.hardware for run in results.runs})) or "nothing yet"
    lines = [f"Means over runs, timed on: {hardware}.", *_NOTES]
    if shared := [key for key, pool in results.finished.items() if max(pool.values("runs_on_device")) > 1]:
        lines.append(f"Timed while other runs shared the device: {cells_in_words(results, shared)}.")
    if older := [key for key, pool in results.finished.items() if None in pool.values("flops_per_test_image")]:
        lines.append(
            f"{DASH} The records of {cells_in_words(results, older)} lack this cost. Release 0.3 and earlier did not "
            "measure it, and counted as trained whatever a method gave to `train`."
        )
    return table_by_benchmark(results, "cost", "cost", [heading for heading, _ in _COSTS.values()], describe, lines)
