"""The tables that set a row against another, against a published figure, and against its cost."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any

from harness.reports import notes
from harness.reports.collect import Pool, Results
from harness.reports.formats import DASH, Cell, Table
from harness.reports.marks import row_name
from harness.reports.statistics import MEASURES, Estimate, image_difference, paired_difference
from harness.terminal import duration, size

_COSTS: dict[str, tuple[str, Callable[[float], str]]] = {
    "seconds": ("Time", duration),
    "peak_memory_bytes": ("Peak memory", size),
    "trained_parameters": ("Trained parameters", "{:,.0f}".format),
    "kept_bytes": ("Stored", size),
    "passes_per_test_image": ("Passes per image", "{:.2f}".format),
}
_IMAGE_NOTES = [
    "The first order and seed alone. ± is half of the paired 95% interval over test images.",
    "It says how other test images could move a difference, and nothing of how another seed or order would.",
]


def table_by_benchmark(
    results: Results,
    name: str,
    title: str,
    header: list[str],
    describe: Callable[[Pool], tuple[Sequence[str | Cell], list[dict[str, Any]]]],
    lines: list[str],
) -> Table:
    """A section per benchmark. `describe` gives a finished cell's entries, and its lines of the CSV."""
    rows, groups, data = [], [], []
    for column, row in product(results.columns, results.rows):
        pool = results.pools[row, column]
        cells, fields = describe(pool) if pool.runs else ([pool.absences(), *[""] * (len(header) - 1)], [{}])
        rows.append([row_name(results, row, column), *cells])
        groups.append(column if results.columns[1:] else results.group(row))
        data += [{"row": results.row_title(row, column), "bench": column} | each for each in fields]
    title = f"{results.title}: {title}" + ("" if results.columns[1:] else f", on {results.columns[0]}")
    return Table(name, title, ["", *header], rows, [*notes.setting_notes(results), *lines], data, groups=groups)


def cost_table(results: Results) -> Table:
    def describe(pool: Pool) -> tuple[list[str], list[dict[str, Any]]]:
        means = {cost: fmean(pool.values(cost)) for cost in _COSTS}
        time, *others = (text_of(means[cost]) for cost, (_, text_of) in _COSTS.items())
        fields = {"n": len(pool.runs), "cached": pool.was_cached} | means
        return [f"{time} (cached)" if pool.was_cached else time, *others], [fields]

    hardware = "; ".join(sorted({run.context.hardware for run in results.runs})) or "nothing yet"
    lines = [
        f"Means over runs, timed on: {hardware}.",
        *notes.cache_notes(results),
        "Peak memory is the GPU's tensors, or on a CPU the whole process.",
        "Trained parameters are the most in any one task. Stored is all that is kept between tasks.",
        "Passes are through the backbone, for one test image after the last task, without caching.",
    ]
    shared = [row for (row, _), pool in results.finished.items() if max(pool.values("runs_on_device")) > 1]
    lines += [f"Timed while other runs shared the device: {', '.join(dict.fromkeys(shared))}."] if shared else []
    return table_by_benchmark(results, "cost", "cost", [heading for heading, _ in _COSTS.values()], describe, lines)


def paired_table(results: Results, against: str, over_images: bool = False) -> Table | None:
    differ: Callable[..., Estimate | None] = partial(image_difference, results) if over_images else paired_difference
    others = [row for row in results.rows if row != against]
    places = list(product(results.columns, MEASURES))
    differences = {
        (row, column, measure): differ(results.pools[row, column], results.pools[against, column], measure)
        for row, (column, measure) in product(others, places)
    }
    counts = {difference.n for difference in differences.values() if difference}
    if over_images and not counts:
        return None
    rows = [
        [row_name(results, row), *(_difference_cell(differences[row, *place], len(counts) > 1) for place in places)]
        for row in others
    ]
    data = []
    for column, row in product(results.columns, others):
        fields: dict[str, Any] = {"row": results.row_title(row, column), "bench": column, "against": against, "n": 0}
        for measure in MEASURES:
            if difference := differences[row, column, measure]:
                mean, half, fields["n"] = difference
                low, high = (None, None) if half is None else (mean - half, mean + half)
                fields |= {f"{measure}_difference": mean, f"{measure}_low": low, f"{measure}_high": high}
        data.append(fields | {"scored_on": next((r.identity.scored_on for r in results.pools[row, column].runs), None)})
    title, header = f"{results.title}: points over {against}", ["", *(f"Δ{MEASURES[m]}" for _, m in places)]
    name, lines = "paired", _pairing_notes(counts, None in differences.values())
    if over_images:
        name, title, lines = "paired_images", f"{title}, in one run each", _IMAGE_NOTES
    lines = [*notes.setting_notes(results), *lines, *notes.grid_notes(results)]
    spans, groups = ["", *(column for column, _ in places)], [results.group(row) for row in others]
    return Table(name, title, header, rows, lines, data, spans=spans, groups=groups)


def _difference_cell(difference: Estimate | None, with_n: bool) -> Cell:
    if difference is None:
        return Cell(DASH)
    return replace(difference.cell(remark=f"n = {difference.n}" if with_n else ""), text=signed(difference.mean))


def _pairing_notes(counts: set[int], has_gaps: bool) -> list[str]:
    count = f"; n = {min(counts)}" if len(counts) == 1 else ""
    lines = [f"Runs are paired by order and seed{count}. Where orders vary, n counts orders."]
    if max(counts, default=0) > 1:
        lines.append("± is half of Student's 95% interval, not corrected for the number of rows.")
        lines.append("A difference that is smaller than its ± is within the noise.")
    else:
        lines.append("An interval needs n of 2 or more.")
    if has_gaps:
        lines.append(f"{DASH} No pair of runs has this measure on the same data, split and scenario.")
    return lines


def signed(value: float) -> str:
    return f"{round(value, 2) + 0.0:+.2f}".replace("-", "−")


def gap_table(results: Results) -> Table | None:
    rows: list[list[str | Cell]] = []
    groups, data = [], []
    origins: dict[str, int] = {}
    for column, row in product(results.columns, results.rows):
        pool = Pool([run for run in results.pools[row, column].runs if run.description.published])
        if not (pool.runs and (published := pool.runs[0].description.published)):
            continue
        cells, fields = [str(len(pool.runs))], dict[str, Any](n=len(pool.runs))
        for measure in MEASURES:
            ours, theirs = fmean(pool.values(measure)), getattr(published, measure)
            gap = None if theirs is None else ours - theirs
            cells += [f"{ours:.2f}", *([DASH, DASH] if gap is None else [f"{theirs:.2f}", signed(gap)])]
            fields |= {f"{measure}_measured": ours, f"{measure}_quoted": theirs, f"{measure}_gap": gap}
        nearest = pool.runs[0].description.settings_origin.nearest
        caveats = [*published.caveats, *([f"nearest recipe: {nearest}"] if nearest else [])]
        number = origins.setdefault("; ".join([published.source, *caveats]), len(origins) + 1)
        rows.append([row_name(results, row, column), *cells, f"[{number}]"])
        groups.append(column)
        data.append({"row": results.row_title(row, column), "bench": column} | fields)
        data[-1] |= {"notes": "; ".join(caveats), "source": published.source}
    header = ["", "n", *["Measured", "Quoted", "Gap"] * len(MEASURES), "Source"]
    spans = ["", "", *(symbol for symbol in MEASURES.values() for _ in range(3)), ""]
    lines = [
        "Only runs with the published class order are counted.",
        *(f"[{n}] {text}." for text, n in origins.items()),
    ]
    title = f"{results.title}: gap to the published figures"
    return Table("gap", title, header, rows, lines, data, spans=spans, groups=groups) if rows else None
