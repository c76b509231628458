"""The tables of a report."""

from collections.abc import Sequence
from itertools import product
from statistics import fmean
from typing import Any

from harness.reports import notes
from harness.reports.collect import Pool, Results
from harness.reports.formats import Best, Table
from harness.reports.statistics import MEASURES, mean_of, paired_difference, units, what_varied
from harness.terminal import duration, size

_COSTS = ("seconds", "peak_memory_bytes", "trained_parameters", "kept_bytes", "passes_per_test_image")


def accuracy_table(results: Results, name: str, measures: Sequence[str]) -> Table:
    places = list(product(results.columns, measures))
    header = ["", *(f"{column} {MEASURES[measure]}" if len(measures) > 1 else column for column, measure in places)]
    uneven = len({len(units(pool.runs)) for pool in results.pools.values() if pool.runs}) > 1
    columns = [_accuracy_column(results, column, measure, uneven) for column, measure in places]
    rows = [[results.row_title(row), *cells] for row, *cells in zip(results.rows, *columns, strict=True)]
    lines = [notes.setting_line(results)]
    if results.runs:
        spread = "Mean ± standard deviation; " * any(len(pool.runs) > 1 for pool in results.pools.values())
        lines.append(f"{spread}{notes.sample_line(results)}. The highest mean is in bold.")
    if any(run.measured.exemplars_per_class for run in results.runs):
        header[1:1] = ["Exemplars a class", *(f"Stored, {column}" for column in results.columns)]
        for row, cells in zip(results.rows, rows, strict=True):
            cells[1:1] = _storage_cells([results.pools[row, column] for column in results.columns])
        lines.append("Stored is all that the method keeps between tasks: weights, statistics and decoded exemplars.")
    lines += [*notes.data_notes(results), *notes.mark_notes(results), *notes.grid_notes(results)]
    title = f"{title_of(results)}: {' and '.join(MEASURES[measure] for measure in measures)} (%)"
    return Table(name, title, header, rows, lines, [_accuracy_data(results, *key, measures) for key in results.pools])


def title_of(results: Results) -> str:
    return results.grid.file.title or results.grid.name


def _accuracy_column(results: Results, column: str, measure: str, with_n: bool) -> list[str]:
    pools = [results.pools[row, column] for row in results.rows]
    rivals: dict[object, list[float]] = {}
    for pool in pools:
        if estimate := mean_of(pool, measure):
            rivals.setdefault(pool.problem, []).append(round(estimate.mean, 2))
    cells = []
    for row, pool in zip(results.rows, pools, strict=True):
        if not (estimate := mean_of(pool, measure)):
            cells.append(pool.absences())
            continue
        mean, deviation, n = estimate
        text = f"{mean:.2f}" + ("" if deviation is None else f" ± {deviation:.2f}") + notes.marks(results, row, column)
        remarks = [f"n = {n}"] * with_n + ["validation"] * (pool.runs[0].identity.scored_on == "validation")
        if remarks := list(filter(None, [*remarks, pool.absences()])):
            text += f" ({', '.join(remarks)})"
        is_best = len(rivals[pool.problem]) > 1 and round(mean, 2) == max(rivals[pool.problem])
        cells.append(Best(text) if is_best else text)
    return cells


def _storage_cells(pools: list[Pool]) -> list[str]:
    budgets = dict.fromkeys(str(run.measured.exemplars_per_class) for pool in pools for run in pool.runs)
    return [", ".join(budgets), *(size(fmean(pool.values("kept_bytes"))) if pool.runs else "" for pool in pools)]


def _accuracy_data(results: Results, row: str, column: str, measures: Sequence[str]) -> dict[str, Any]:
    pool = results.pools[row, column]
    data: dict[str, Any] = {"row": results.row_title(row, column), "bench": column}
    for measure in measures:
        mean, deviation, _ = mean_of(pool, measure) or (None, None, 0)
        data |= {measure: mean, f"{measure}_std": deviation}
    data |= {"n": len(units(pool.runs)), "runs": len(pool.runs), "absent": pool.absences()}
    for run in pool.runs[:1]:
        data |= {"varied": what_varied(pool), "untuned": run.description.untuned, "scored_on": run.identity.scored_on}
        data |= {"split": run.description.split, "model": notes.model_of(run), "changed": notes.changes(results)}
        data |= {"exemplars_per_class": run.measured.exemplars_per_class}
    return data


def _signed(value: float) -> str:
    return f"{round(value, 2) + 0.0:+.2f}".replace("-", "−")


def paired_table(results: Results, against: str) -> Table:
    rows, data = [], []
    for column, row in product(results.columns, results.rows):
        pool, reference = results.pools[row, column], results.pools[against, column]
        if row == against:
            continue
        cells, fields, n = [], dict[str, Any](), 0
        for measure in MEASURES:
            difference = paired_difference(pool, reference, measure)
            if difference is None:
                cells += ["no pair", ""]
                continue
            mean, half, n = difference
            low, high = (None, None) if half is None else (mean - half, mean + half)
            cells += [_signed(mean), "" if low is None or high is None else f"{_signed(low)} to {_signed(high)}"]
            fields |= {f"{measure}_difference": mean, f"{measure}_low": low, f"{measure}_high": high}
        rows.append([results.row_title(row, column), column, *cells, str(n)])
        data.append({"row": rows[-1][0], "bench": column, "against": against, "n": n} | fields)
        data[-1]["scored_on"] = pool.runs[0].identity.scored_on if pool.runs else None
    header = ["", "Benchmark", "ΔĀ", "95% interval", "Δ A_B", "95% interval", "n"]
    method = (
        "Runs are paired by class order and seed. Where orders vary, n counts orders. The interval is Student's t, "
        "needs n of 2 or more, and is not corrected for the number of rows. "
        "If it contains 0, the difference is within the noise."
    )
    lines = [notes.setting_line(results), method, *notes.grid_notes(results)]
    return Table("paired", f"{title_of(results)}: points over {against}", header, rows, lines, data, text_columns=2)


def gap_table(results: Results) -> Table | None:
    rows, data, lines = [], [], ["Only runs with the published class order are counted."]
    for (row, column), pool in results.pools.items():
        pool = Pool([run for run in pool.runs if run.description.published], description=pool.description)
        if not (pool.description and pool.runs and (published := pool.runs[0].description.published)):
            continue
        cells, fields = [str(len(pool.runs))], dict[str, Any](n=len(pool.runs))
        for measure in MEASURES:
            ours, theirs = fmean(pool.values(measure)), getattr(published, measure)
            gap = None if theirs is None else ours - theirs
            cells += [f"{ours:.2f}", *(["", ""] if gap is None else [f"{theirs:.2f}", _signed(gap)])]
            fields |= {f"{measure}_measured": ours, f"{measure}_quoted": theirs, f"{measure}_gap": gap}
        rows.append([results.row_title(row, column), column, *cells])
        data.append(
            {"row": rows[-1][0], "bench": column} | fields | {"notes": "; ".join(pool.description.recipe_notes)}
        )
        lines += [
            f"Quoted from {published.source}.",
            *(f"{row} on {column}: {n}." for n in pool.description.recipe_notes),
        ]
    header = [
        "",
        "Benchmark",
        "n",
        *(f"{kind} {s}" for s in MEASURES.values() for kind in ("Measured", "Quoted", "Gap in")),
    ]
    title = f"{title_of(results)}: gap to the published figures"
    return Table("gap", title, header, rows, list(dict.fromkeys(lines)), data, text_columns=2) if rows else None


def cost_table(results: Results) -> Table:
    rows, data = [], []
    for column, row in product(results.columns, results.rows):
        pool, title = results.pools[row, column], results.row_title(row, column)
        means = {cost: fmean(pool.values(cost)) if pool.runs else None for cost in _COSTS}
        data.append({"row": title, "bench": column, "n": len(pool.runs)} | means)
        if not pool.runs:
            rows.append([title, column, pool.absences(), "", "", "", ""])
            continue
        seconds, peak, trained, kept, passes = (mean or 0.0 for mean in means.values())
        rows.append([title, column, duration(seconds), size(peak), f"{trained:,.0f}", size(kept), f"{passes:.2f}"])
    header = ["", "Benchmark", "Time", "Peak memory", "Trained parameters", "Kept between tasks", "Passes an image"]
    hardware = "; ".join(sorted({run.context.hardware for run in results.runs})) or "nothing yet"
    lines = [
        notes.setting_line(results),
        f"Means over runs, timed on: {hardware}. Peak memory is the GPU's tensors, or on a CPU the whole process.",
        "Trained parameters are the most in any one task. Passes are through the backbone, for one test image after "
        "the last task, without caching.",
    ]
    return Table("cost", f"{title_of(results)}: cost", header, rows, lines, data, text_columns=2)
