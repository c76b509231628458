"""The tables that set a row against another row, or against a published figure."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import Any

from harness.reports import notes
from harness.reports.formats import DASH, Table, TableCell
from harness.reports.marks import row_name
from harness.reports.results import Pool, Results
from harness.reports.statistics import HEADLINES, Estimate, image_difference, paired_difference
from harness.spec.description import Published

_IMAGE_NOTES = [
    "The first order and seed alone. ± is half of the paired 95% interval over test images.",
    "It says how other test images could move a difference, and nothing of how another seed or order would.",
]


def table_by_benchmark(
    results: Results,
    name: str,
    title: str,
    header: list[str],
    describe: Callable[[Pool], tuple[Sequence[str | TableCell], list[dict[str, Any]]]],
    lines: list[str],
) -> Table:
    """Return a table with a section for each benchmark. `describe` gives a pool's entries and its lines of CSV."""
    rows, groups, data = [], [], []
    for column, row in product(results.columns, results.rows):
        pool = results.pools[row, column]
        cells, fields = describe(pool) if pool.runs else ([pool.absences(), *[""] * (len(header) - 1)], [{}])
        name_cell = replace(row_name(results, row, column), remark=pool.absences() if pool.runs else "")
        rows.append([name_cell, *cells])
        groups.append(column if results.columns[1:] else results.group(row))
        data += [{"row": results.row_title(row, column), "bench": column} | each for each in fields]
    title = f"{results.title}: {title}" + ("" if results.columns[1:] else f", on {results.columns[0]}")
    return Table(name, title, ["", *header], rows, [*notes.setting_notes(results), *lines], data, groups=groups)


def _paired_line(results: Results, row: str, column: str, against: str, found: dict[Any, Any]) -> dict[str, Any]:
    """Return one line of the CSV file. `found` has the differences by row, column and measure."""
    fields: dict[str, Any] = {"row": results.row_title(row, column), "bench": column, "against": against, "n": 0}
    for measure in HEADLINES:
        if difference := found[row, column, measure]:
            fields |= {"n": difference.n} | difference_fields(measure, difference)
    return fields | {"scored_on": next(iter(results.pools[row, column].values("scored_on")), None)}


def paired_table(results: Results, against: str, over_images: bool = False) -> Table | None:
    differ = image_difference if over_images else paired_difference
    others = [row for row in results.rows if row != against]
    places = list(product(results.columns, HEADLINES))
    found = {
        (row, column, measure): differ(results.pools[row, column], results.pools[against, column], measure)
        for row, (column, measure) in product(others, places)
    }
    counts = {difference.n for difference in found.values() if difference}
    if over_images and not counts:
        return None
    rows = []
    for row in others:
        cells = [difference_cell(found[row, *place], with_n=len(counts) > 1) for place in places]
        rows.append([row_name(results, row), *cells])
    data = [_paired_line(results, row, column, against, found) for column, row in product(results.columns, others)]
    title, header = f"{results.title}: points over {against}", ["", *(f"Δ{HEADLINES[m]}" for _, m in places)]
    name, lines = "paired", _pairing_notes(counts, None in found.values())
    if over_images:
        name, title, lines = "paired_images", f"{title}, in one run each", _IMAGE_NOTES
    lines = [*notes.setting_notes(results), *lines, *notes.grid_notes(results)]
    spans, groups = ["", *(column for column, _ in places)], [results.group(row) for row in others]
    return Table(name, title, header, rows, lines, data, spans=spans, groups=groups)


def difference_fields(name: str, difference: Estimate) -> dict[str, float | None]:
    mean, half, _ = difference
    low, high = (None, None) if half is None else (mean - half, mean + half)
    return {f"{name}_difference": mean, f"{name}_low": low, f"{name}_high": high}


def difference_cell(difference: Estimate | None, with_n: bool, digits: str = ".2f") -> TableCell:
    if difference is None:
        return TableCell(DASH)
    cell = difference.cell(remark=f"n = {difference.n}" if with_n else "", digits=digits)
    return replace(cell, text=signed(difference.mean, digits))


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


def signed(value: float, digits: str = ".2f") -> str:
    return format(value, f"+z{digits}").replace("-", "−")


def gap_table(results: Results) -> Table | None:
    rows: list[list[str | TableCell]] = []
    groups, data = [], []
    origins: dict[str, int] = {}
    for column, row in product(results.columns, results.rows):
        whole = results.pools[row, column]
        pool = whole.part([position for position, run in enumerate(whole.runs) if run.description.published])
        if not (pool.runs and (published := pool.runs[0].description.published)):
            continue
        cells, fields = _gaps(pool, published)
        nearest = pool.runs[0].description.origin.nearest
        caveats = [*published.caveats, *([f"nearest recipe: {nearest}"] if nearest else [])]
        number = origins.setdefault("; ".join([published.source, *caveats]), len(origins) + 1)
        rows.append([row_name(results, row, column), *cells, f"[{number}]"])
        groups.append(column)
        fields |= {"notes": "; ".join(caveats), "source": published.source}
        data.append({"row": results.row_title(row, column), "bench": column} | fields)
    header = ["", "n", *["Measured", "Quoted", "Gap"] * len(HEADLINES), "Source"]
    spans = ["", "", *(symbol for symbol in HEADLINES.values() for _ in range(3)), ""]
    lines = [
        "Only runs with the published class order are counted.",
        *(f"[{n}] {text}." for text, n in origins.items()),
    ]
    title = f"{results.title}: gap to the published figures"
    return Table("gap", title, header, rows, lines, data, spans=spans, groups=groups) if rows else None


def _gaps(pool: Pool, published: Published) -> tuple[list[str], dict[str, Any]]:
    cells, fields = [str(len(pool.runs))], dict[str, Any](n=len(pool.runs))
    for measure in HEADLINES:
        ours, theirs = fmean(pool.values(measure)), getattr(published, measure)
        gap = None if theirs is None else ours - theirs
        cells += [f"{ours:.2f}", *([DASH, DASH] if gap is None else [f"{theirs:.2f}", signed(gap)])]
        fields |= {f"{measure}_measured": ours, f"{measure}_quoted": theirs, f"{measure}_gap": gap}
    return cells, fields
