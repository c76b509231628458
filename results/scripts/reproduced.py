"""Finds the published figures that the committed records match."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

import harness
from harness.reports.formats import Table
from harness.reports.tables import signed
from harness.spec.published import Figure, method_files
from harness.spec.settings import build_settings, find_method, recipes_of

MOST_POINTS = 0.3
_USUAL_RUN = {"image_size": 224, "scored_on": "test", "normalise": None, "shots": None, "imbalance": None}

Run = dict[str, Any]
"""A run is a row of `harness.load_records`."""


class Reproduction(NamedTuple):
    run: Run
    row: str
    average: float | None
    last: float | None

    @property
    def figures(self) -> list[tuple[str, float, float]]:
        """List the name, our value and the published value of each measure that was published."""
        measures = (("Ā", self.run["average_accuracy"], self.average), ("A_B", self.run["last_accuracy"], self.last))
        return [(name, ours, theirs) for name, ours, theirs in measures if theirs is not None]

    def __str__(self) -> str:
        figures = ", ".join(f"{name} {ours:.2f} against {theirs:.2f}" for name, ours, theirs in self.figures)
        return f"{self.row} on {self.run['bench_title']} {self.run['split']}: {figures}"


def reproduced(out: Path) -> list[Reproduction]:
    records = harness.load_records(out)
    found = []
    for run in records.astype(object).where(records.notna(), None).to_dict("records"):
        # A record holds a published figure only if its weights, data, split and recipe are the published ones.
        if published := run["published"]:
            found.append(
                Reproduction(run, run["method_title"], published["average_accuracy"], published["last_accuracy"])
            )
        for figure in method_files()[run["method"]].figures:
            if _runs_the_variant(run, figure):
                found.append(Reproduction(run, figure.variant, figure.average, figure.last))
    return [each for each in found if all(abs(ours - theirs) <= MOST_POINTS for _, ours, theirs in each.figures)]


def _runs_the_variant(run: Run, figure: Figure) -> bool:
    """Return whether the run has the setup of a published row that states its own view and settings."""
    if figure.settings is None or not run["published_split"]:
        return False
    setup = _USUAL_RUN | {
        "bench": figure.bench,
        "split": figure.split,
        "backbone": figure.weights,
        "view": figure.views,
    }
    if any(run[field] != value for field, value in setup.items()):
        return False
    entry = find_method(run["method"])
    wanted = build_settings(entry, recipes_of(entry).recipes[figure.bench].settings, figure.settings)
    return run["settings"].items() <= msgspec.to_builtins(wanted).items()


def log_table(run: Run) -> Table | None:
    """Set the run beside its authors' log, task by task, if they published one."""
    figures = method_files()[run["method"]].figures
    log = next((f for f in figures if f.accuracy and (f.bench, f.split) == (run["bench"], run["split"])), None)
    if log is None:
        return None
    pairs = enumerate(zip(run["accuracy"], log.accuracy, strict=True), 1)
    rows = [[str(task), f"{ours:.2f}", f"{theirs:.2f}", signed(ours - theirs)] for task, (ours, theirs) in pairs]
    notes = [
        f"Our run had {run['backbone']} at {run['image_size']} px, in {run['precision']}. "
        f"It took {run['seconds'] / 60:.0f} minutes on: {run['hardware']}.",
        f"The authors' figures are from {log.source}.",
    ]
    title = f"{run['method_title']} on {run['bench_title']} {run['split']}: accuracy (%)"
    return Table("log", title, ["Task", "Ours", "Authors'", "Gap"], rows, notes)
