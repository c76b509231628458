"""Where the errors are: in old or new classes, between tasks or within them, and in which classes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from harness.reports import notes
from harness.reports.formats import DASH, Table, TableCell
from harness.reports.latex import label_of
from harness.reports.results import Pool, Results
from harness.reports.statistics import summary, unit_means, units
from harness.reports.tables import table_by_benchmark

BREAKDOWNS = ("forgetting", "few_shot", "sessions*", "domains", "by_domain*", "classes", "confusions")
_MOST_SHOWN = 3
_LACKING = f"{DASH} This does not apply to the run, or its record is from a release that did not measure it."
_FORGETTING = "Forgetting is a task's best earlier accuracy minus its final one, as a mean over all tasks but the last."
Values = Callable[[Pool], list[float | None]]
"""A function that gives a figure for each run of a pool."""


class _Column(NamedTuple):
    field: str
    """Its name in the CSV."""
    heading: str
    values: Values


def _whole(name: str, heading: str) -> _Column:
    return _Column(name, heading, lambda pool: pool.values(name))


def _at_end(name: str, heading: str) -> _Column:
    return _Column(name, heading, lambda pool: [_last(series) for series in pool.values(name)])


def _last(series: list[float | None]) -> float | None:
    """Return the last value of a figure that needs a second task."""
    return series[-1] if len(series) > 1 else None


def breakdown_tables(results: Results) -> list[Table]:
    """Return the tables of each scenario, for the columns that are of it."""
    by_class = results.where(lambda pool: not pool.domains)
    few_shot = results.where(lambda pool: pool.runs[0].identity.shots)
    by_domain = results.where(lambda pool: pool.domains and pool.has_matrix)
    tables = [_forgetting_table(by_class)] if by_class.columns else []
    if few_shot.columns:
        tables += [_few_shot_table(few_shot), *_for_each_column(few_shot, _sessions_table)]
    if by_domain.columns:
        tables += [_domains_table(by_domain), *_for_each_column(by_domain, _by_domain_table)]
    return tables


def _for_each_column(results: Results, make: Callable[[Results], Table]) -> list[Table]:
    tables = [make(results.of_columns([column])) for column in results.columns]
    if len(tables) > 1:
        for number, (table, column) in enumerate(zip(tables, results.columns, strict=True), 1):
            table.name += f"_{number}_{label_of(column)}"
    return tables


def _forgetting_table(results: Results) -> Table:
    def of_last_task(pool: Pool) -> list[float | None]:
        return [_last(matrix[-1]) for matrix in pool.values("accuracy_matrix")]

    columns = [
        _whole("forgetting", "Forgetting"),
        _at_end("old_accuracy", "Earlier tasks"),
        _Column("last_task_accuracy", "Last task", of_last_task),
        _at_end("task_accuracy", "Right task"),
    ]
    lines = [
        _FORGETTING,
        "Last task is the accuracy on the last task's classes, and Earlier tasks on all others, among all classes.",
        "Right task is how often the predicted class is in the same task as the true one.",
    ]
    return _of_means(results, "forgetting", "forgetting, and accuracy after the last task (%)", columns, lines)


def _few_shot_table(results: Results) -> Table:
    columns = [
        _at_end("base_accuracy", "Base"),
        _at_end("new_accuracy", "New"),
        _at_end("harmonic_accuracy", "Harmonic"),
        _whole("drop", "Drop"),
    ]
    lines = [
        "Base classes are those of the first task, and new classes all later ones. Both are scored among all classes.",
        "Harmonic is the harmonic mean of the two in each run. Drop is the first task's accuracy minus A_B.",
    ]
    return _of_means(results, "few_shot", "few-shot accuracy after the last task (%)", columns, lines)


def _sessions_table(results: Results) -> Table:
    def session(number: int, classes: int) -> _Column:
        def values(pool: Pool) -> list[float | None]:
            seen = pool.runs[0].identity.seen
            return [series[seen.index(classes)] if classes in seen else None for series in pool.values("accuracy")]

        return _Column(f"session_{number}", str(number), values)

    seen = results.staged(results.columns[0])[0].runs[0].identity.seen
    columns = [*(session(number, classes) for number, classes in enumerate(seen)), _whole("average_accuracy", "Ā")]
    lines = [f"Session 0 is the base session. The classes seen after each are {', '.join(map(str, seen))}."]
    return _of_means(results, "sessions", "accuracy after each session (%)", columns, lines)


def _domains_table(results: Results) -> Table:
    columns = [
        _whole("last_accuracy", "A_B"),
        _at_end("domain_mean_accuracy", "Mean over domains"),
        _whole("forgetting", "Forgetting"),
    ]
    lines = ["A_B pools the test images, so a large domain counts for more than in the mean over domains.", _FORGETTING]
    return _of_means(results, "domains", "accuracy after the last domain (%)", columns, lines)


def _by_domain_table(results: Results) -> Table:
    def domain(name: str) -> _Column:
        def values(pool: Pool) -> list[float | None]:
            found = []
            for domains, matrix in zip(pool.values("domains"), pool.values("accuracy_matrix"), strict=True):
                is_known = name in domains and len(matrix[-1]) == len(domains)
                found.append(matrix[-1][domains.index(name)] if is_known else None)
            return found

        return _Column(f"domain_{name}", name, values)

    names = dict.fromkeys(name for run in results.runs for name in run.identity.domains)
    columns = [*map(domain, names), _whole("last_accuracy", "A_B")]
    lines = ["Each column is the accuracy on one domain's test images, wherever that domain stood in the order."]
    return _of_means(results, "by_domain", "accuracy on each domain after the last one (%)", columns, lines)


def _of_means(results: Results, name: str, title: str, columns: list[_Column], lines: list[str]) -> Table:
    def describe(pool: Pool) -> tuple[list[TableCell], list[dict[str, Any]]]:
        cells, fields = [], dict[str, Any](n=len(units(pool.runs)))
        for column in columns:
            found = summary(pool, column.values(pool))
            cells.append(found.cell() if found else TableCell(DASH))
            fields |= {column.field: found and found.mean, f"{column.field}_std": found and found.spread}
        return cells, [fields]

    header, lines = [column.heading for column in columns], [notes.sample_line(results), *lines]
    return _with_dash_explained(table_by_benchmark(results, name, title, header, describe, lines))


def classes_table(results: Results) -> Table:
    def describe(pool: Pool) -> tuple[list[str], list[dict[str, Any]]]:
        if not all(pool.values("class_accuracy")):
            return [DASH], [{}]
        pairs = zip(pool.values("class_names"), pool.values("class_accuracy"), strict=True)
        by_name = [dict(zip(names, accuracies, strict=False)) for names, accuracies in pairs]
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
        names, confusions = pool.values("class_names")[0], pool.values("confusions")[0]
        if not pool.values("class_accuracy")[0]:
            return [DASH], [{}]
        named = [(names[true], names[predicted], images) for true, predicted, images in confusions]
        shown = ", ".join(f"{true} → {predicted} ({images})" for true, predicted, images in named[:_MOST_SHOWN])
        return [shown or "none"], [dict(zip(("class", "predicted", "images"), each, strict=True)) for each in named]

    lines = ["These are of each cell's first run, after the last task. The CSV has the 20 commonest."]
    header = ["True class → predicted class (images)"]
    table = table_by_benchmark(results, "confusions", "commonest confusions", header, describe, lines)
    return _with_dash_explained(replace(table, text_columns=2))


def _with_dash_explained(table: Table) -> Table:
    has_dash = any(str(cell) == DASH for row in table.rows for cell in row[1:])
    return replace(table, notes=[*table.notes, _LACKING]) if has_dash else table
