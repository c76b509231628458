"""Where the errors are: in old or new classes, between tasks or within them, and in which classes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from harness.records import Measurements
from harness.reports import notes
from harness.reports.collect import Pool, Results
from harness.reports.formats import DASH, Cell, Table
from harness.reports.statistics import summary, unit_means, units
from harness.reports.tables import table_by_benchmark

BREAKDOWNS = ("forgetting", "few_shot", "domains", "classes", "confusions")
_MOST_SHOWN = 3
_LACKING = f"{DASH} This does not apply to the run, or its record is from a release that did not measure it."
_FORGETTING = "Forgetting is a task's best earlier accuracy minus its final one, as a mean over all tasks but the last."
_Columns = dict[str, tuple[str, Callable[[Measurements], float | None]]]
"""By the name in the CSV: the heading, and how to read the figure."""


def breakdown_tables(results: Results) -> list[Table]:
    """Each scenario has its own, for the columns that are of it."""
    parts = {
        _forgetting_table: results.where(lambda pool: not pool.domains),
        _few_shot_table: results.where(lambda pool: pool.runs[0].identity.shots),
        _domains_table: results.where(lambda pool: pool.domains and pool.has_matrix),
    }
    return [make(part) for make, part in parts.items() if part.columns]


def _forgetting_table(results: Results) -> Table:
    columns: _Columns = {
        "forgetting": ("Forgetting", lambda measured: measured.forgetting),
        "old_accuracy": ("Old classes", lambda measured: _last(measured.old_accuracy)),
        "new_accuracy": ("New classes", lambda measured: _last(measured.accuracy_matrix[-1])),
        "task_accuracy": ("Right task", lambda measured: _last(measured.task_accuracy)),
    }
    lines = [
        _FORGETTING,
        "New classes are those of the last task, and old classes all others. Both are scored among all classes.",
        "Right task is how often the predicted class is in the same task as the true one.",
    ]
    return _of_means(results, "forgetting", "forgetting, and accuracy after the last task (%)", columns, lines)


def _few_shot_table(results: Results) -> Table:
    columns: _Columns = {
        "base_accuracy": ("Base", lambda measured: _last(measured.base_accuracy)),
        "new_accuracy": ("New", lambda measured: _last(measured.new_accuracy)),
        "harmonic_accuracy": ("Harmonic", lambda measured: _last(measured.harmonic_accuracy)),
        "drop": ("Drop", lambda measured: measured.drop),
    }
    lines = [
        "Base classes are those of the first task, and new classes all later ones. Both are scored among all classes.",
        "Harmonic is the harmonic mean of the two in each run. Drop is the first task's accuracy minus A_B.",
    ]
    return _of_means(results, "few_shot", "few-shot accuracy after the last task (%)", columns, lines)


def _domains_table(results: Results) -> Table:
    columns: _Columns = {
        "last_accuracy": ("A_B", lambda measured: measured.last_accuracy),
        "domain_mean_accuracy": ("Mean over domains", lambda measured: _last(measured.domain_mean_accuracy)),
        "forgetting": ("Forgetting", lambda measured: measured.forgetting),
    }
    lines = ["A_B pools the test images, so a large domain counts for more than in the mean over domains.", _FORGETTING]
    return _of_means(results, "domains", "accuracy after the last domain (%)", columns, lines)


def _last(values: list[float | None]) -> float | None:
    """These figures need a second task."""
    return values[-1] if len(values) > 1 else None


def _of_means(results: Results, name: str, title: str, columns: _Columns, lines: list[str]) -> Table:
    def describe(pool: Pool) -> tuple[list[Cell], list[dict[str, Any]]]:
        cells, fields = [], dict[str, Any](n=len(units(pool.runs)))
        for field, (_, read) in columns.items():
            found = summary(pool, [read(run.measured) for run in pool.runs])
            cells.append(found.cell() if found else Cell(DASH))
            fields |= {field: found and found.mean, f"{field}_std": found and found.spread}
        return cells, [fields]

    header, lines = [heading for heading, _ in columns.values()], [notes.sample_line(results), *lines]
    return _with_dash_explained(table_by_benchmark(results, name, title, header, describe, lines))


def classes_table(results: Results) -> Table:
    def describe(pool: Pool) -> tuple[list[str], list[dict[str, Any]]]:
        if not all(pool.values("class_accuracy")):
            return [DASH], [{}]
        by_name = [dict(zip(r.context.class_names, r.measured.class_accuracy, strict=False)) for r in pool.runs]
        # A stream that stops early has other classes under each order.
        names = sorted(set.intersection(*map(set, by_name)))
        means = unit_means(pool, [[run[name] for name in names] for run in by_name]).mean(0)
        known = {name: float(mean) for name, mean in zip(names, means, strict=True) if not np.isnan(mean)}
        weakest = sorted(known, key=known.__getitem__)[:_MOST_SHOWN]
        shown = ", ".join(f"{name} ({known[name]:.1f})" for name in weakest)
        return [shown], [{"class": name, "accuracy": mean} for name, mean in known.items()]

    lines = ["Means over runs, after the last task. The CSV has every class."]
    table = table_by_benchmark(results, "classes", "accuracy by class (%)", ["Weakest classes"], describe, lines)
    return _with_dash_explained(replace(table, text_columns=2))


def confusions_table(results: Results) -> Table:
    def describe(pool: Pool) -> tuple[list[str], list[dict[str, Any]]]:
        names, measured = pool.runs[0].context.class_names, pool.runs[0].measured
        if not measured.class_accuracy:
            return [DASH], [{}]
        named = [(names[true], names[predicted], images) for true, predicted, images in measured.confusions]
        shown = ", ".join(f"{true} → {predicted} ({images})" for true, predicted, images in named[:_MOST_SHOWN])
        return [shown or "none"], [dict(zip(("class", "predicted", "images"), each, strict=True)) for each in named]

    lines = ["Of each cell's first run, after the last task. The CSV has the 20 commonest."]
    header = ["True class → predicted class (images)"]
    table = table_by_benchmark(results, "confusions", "commonest confusions", header, describe, lines)
    return _with_dash_explained(replace(table, text_columns=2))


def _with_dash_explained(table: Table) -> Table:
    has_dash = any(str(cell) == DASH for row in table.rows for cell in row[1:])
    return replace(table, notes=[*table.notes, _LACKING]) if has_dash else table
