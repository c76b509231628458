"""The main tables: a row per method, and Ā or A_B or both under each benchmark."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import Any

from benchmarks.spec import spelling
from harness.reports import notes
from harness.reports.findings import finding_notes
from harness.reports.formats import BEST, DASH, SECOND, TICK, Table, TableCell
from harness.reports.marks import Marks
from harness.reports.results import Pool, Results
from harness.reports.statistics import HEADLINES, Estimate, mean_of, units, what_varied
from harness.sweep.quoted_rows import Quoted, by_cell
from harness.terminal import listed, size

_Column = tuple[str, str, list[TableCell]]
"""The span, the heading and the entries of one column."""


class AccuracyTables:
    def __init__(self, results: Results) -> None:
        self._results, self._marks = results, Marks(results)
        self._uneven = len({len(units(pool.runs)) for pool in results.finished.values()}) > 1
        self._quoted = by_cell(results.manifest.quoted, results.columns)
        self._quoted_rows = list(dict.fromkeys(row for row, _ in self._quoted))
        self._has_exemplars = any(run.measured.exemplars_per_class for run in results.runs)

    def table(self, name: str, measures: Sequence[str]) -> Table:
        results = self._results
        names = [*map(self._marks.name, results.rows), *(TableCell(row, remark="quoted") for row in self._quoted_rows)]
        columns = [("", "", names), *self._tick_columns(), *self._storage_columns()]
        blocks = [(column, [column]) for column in results.columns]
        if len(blocks) > 1 and len({bool(pool.domains) for pool in results.finished.values()}) < 2:
            blocks.append(("Mean", results.columns))
        for (title, benches), measure in product(blocks, measures):
            cells = self._measured(benches, measure)
            cells += [self._quoted_cell(row, benches, measure) for row in self._quoted_rows]
            columns.append((title, HEADLINES[measure], cells) if len(measures) > 1 else ("", title, cells))
        spans, header, cells_by_column = (list(part) for part in zip(*columns, strict=True))
        rows = list(zip(*cells_by_column, strict=True))
        ranks = {cell.rank for row in rows for cell in row}
        lines = [*notes.setting_notes(results), *self._reading_notes(measures, ranks), *notes.data_notes(results)]
        lines += [*notes.unlike_notes(results), *self._marks.notes(), *self._quoted_notes()]
        lines += [*notes.absence_notes(results), *notes.grid_notes(results)]
        data = [_data(results, *key, measures) for key in product(results.rows, results.columns)]
        data += [_quoted_data(figure, column, measures) for (_, column), figure in self._quoted.items()]
        title = f"{results.title}: {' and '.join(HEADLINES[measure] for measure in measures)} (%)"
        groups = [*map(results.group, results.rows), *["Quoted"] * len(self._quoted_rows)]
        return Table(name, title, header, rows, lines, data, spans=spans, groups=groups)

    def in_short(self, table: Table) -> Table:
        """Return the table with only the notes that its marks need, and those that warn."""
        results = self._results
        warnings = [*notes.unlike_notes(results), *notes.absence_notes(results), *finding_notes(results)]
        return replace(table, notes=[*notes.setting_notes(results), *self._marks.notes(), *warnings])

    def _unquoted(self, span: str, heading: str, texts: list[str]) -> _Column:
        return span, heading, [TableCell(text) for text in (*texts, *[""] * len(self._quoted_rows))]

    def _tick_columns(self) -> list[_Column]:
        ticks = [self._results.manifest.rows[row].ticks for row in self._results.rows]
        parts = dict.fromkeys(part for its_ticks in ticks for part in its_ticks)
        return [self._unquoted("", part, [TICK if part in its_ticks else "" for its_ticks in ticks]) for part in parts]

    def _storage_columns(self) -> list[_Column]:
        if not self._has_exemplars:
            return []
        results = self._results
        pools = [[results.pools[row, column] for column in results.columns] for row in results.rows]
        budgets = [dict.fromkeys(str(n) for pool in row for n in pool.values("exemplars_per_class")) for row in pools]
        columns = [self._unquoted("", "Exemplars", [", ".join(budget) for budget in budgets])]
        for index, column in enumerate(results.columns):
            kept = [size(fmean(row[index].values("kept_bytes"))) if row[index].runs else "" for row in pools]
            columns.append(self._unquoted(*(("Stored", column) if results.columns[1:] else ("", "Stored")), kept))
        return columns

    def _measured(self, benches: list[str], measure: str) -> list[TableCell]:
        """Return each row's figure on one benchmark, or its mean over several, with its rank among like rows."""
        cells = []
        leagues: dict[object, dict[int, float]] = defaultdict(dict)
        for index, row in enumerate(self._results.rows):
            pools = [self._results.pools[row, column] for column in benches]
            estimates = [estimate for pool in pools if (estimate := mean_of(pool, measure))]
            if len(estimates) < len(pools):
                cells.append(TableCell(DASH if pools[1:] or pools[0].runs else pools[0].absences()))
                continue
            mean = fmean(estimate.mean for estimate in estimates)
            marks, remark = self._marks.of_cell(row, benches[0]), self._remark(pools[0])
            cells.append(TableCell(f"{mean:.2f}") if pools[1:] else estimates[0].cell(marks, remark))
            if not pools[0].is_bound:
                leagues[tuple(pool.league for pool in pools)][index] = round(mean, 2)
        for means in leagues.values():
            for index, rank in _ranks(means).items():
                cells[index] = replace(cells[index], rank=rank)
        return cells

    def _remark(self, pool: Pool) -> str:
        count = f"n = {len(units(pool.runs))}" if self._uneven else ""
        held_out = "validation" if pool.runs[0].identity.scored_on == "validation" else ""
        return ", ".join(filter(None, [count, held_out, pool.absences()]))

    def _quoted_cell(self, row: str, benches: list[str], measure: str) -> TableCell:
        field = measure.removesuffix("_accuracy")
        figures = [self._quoted.get((row, column)) for column in benches]
        values: list[Any] = [getattr(figure, field, None) for figure in figures]
        if None in values:
            return TableCell(DASH)
        if len(figures) > 1:
            return TableCell(f"{fmean(values):.2f}")
        spread, split = getattr(figures[0], f"{field}_std"), self._quoted[row, benches[0]].known_split
        ours = {spelling(pool.runs[0].description.split) for pool in self._results.staged(benches[0])}
        return Estimate(values[0], spread, 0).cell(remark="" if ours <= {spelling(split)} else split)

    def _reading_notes(self, measures: Sequence[str], ranks: set[int | None]) -> list[str]:
        results = self._results
        lines = [notes.sample_line(results)] if results.runs else []
        pools = results.finished.values()
        if BEST in ranks:
            ranking = "The highest is in bold" + (", and the next is underlined" if SECOND in ranks else "")
            lines.append(ranking + ("; bounds are not ranked." if any(pool.is_bound for pool in pools) else "."))
        leagues = {(column, pool.league) for (_, column), pool in results.finished.items() if not pool.is_bound}
        if len(leagues) > len({column for column, _ in leagues}):
            lines.append("A row is ranked only among those with the same data, tasks, orders, weights and pixels.")
        if "average_accuracy" in measures and any(pool.all_at_once for pool in pools):
            lines.append("A row that learns all classes at once has no Ā.")
        if self._has_exemplars:
            lines.append(
                "Exemplars are per class. Stored is all that is kept between tasks: weights, statistics and images."
            )
        return lines

    def _quoted_notes(self) -> list[str]:
        origins: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for (row, column), figure in self._quoted.items():
            origins[row]["; ".join(filter(None, [figure.source, figure.note]))].append(column)
        rows_by_origin = defaultdict(list)
        for row, columns_by_origin in origins.items():
            for origin, columns in columns_by_origin.items():
                rows_by_origin[origin].append(f"{row} on {', '.join(columns)}" if len(columns_by_origin) > 1 else row)
        lines = [f"{', '.join(rows)}: quoted from {origin.rstrip('.')}." for origin, rows in rows_by_origin.items()]
        return ["Quoted rows are not measured here, and are not ranked.", *lines] if lines else []


def _ranks(means: dict[int, float]) -> dict[int, int | None]:
    """Return the rank of each mean. The last place gets none, so one row alone is not in bold."""
    places = (BEST, SECOND)[: len(means) - 1]
    rank_of = dict(zip(sorted(set(means.values()), reverse=True), places, strict=False))
    return {index: rank_of.get(mean) for index, mean in means.items()}


def _data(results: Results, row: str, column: str, measures: Sequence[str]) -> dict[str, Any]:
    pool = results.pools[row, column]
    data: dict[str, Any] = {"row": results.row_title(row, column), "bench": column}
    for measure in measures:
        mean, deviation, _ = mean_of(pool, measure) or (None, None, 0)
        data |= {measure: mean, f"{measure}_std": deviation}
    data |= {"n": len(units(pool.runs)), "runs": len(pool.runs), "absent": pool.absences()}
    if not pool.runs:
        return data
    run = pool.runs[0]
    origin = run.description.origin
    return data | {
        "varied": what_varied(pool),
        "untuned": origin.untuned,
        "scored_on": run.identity.scored_on,
        "split": run.description.split,
        "model": notes.model_of(pool),
        "changed": notes.changes(results),
        "exemplars_per_class": run.measured.exemplars_per_class,
        "scenario": notes.scenario_of(run),
        "settings": origin.standing,
        "trials": origin.tuning and origin.tuning.trials,
        **({"domain_labels": run.identity.domain_labels} if pool.domains else {}),
        "settings_from": origin.base,
        "settings_changed": listed(origin.changed),
        "settings_fixed": listed(origin.fixed),
        "group": results.group(row),
    }


def _quoted_data(figure: Quoted, column: str, measures: Sequence[str]) -> dict[str, Any]:
    """Return quoted figures in fields of their own, so that no script averages them with measured ones."""
    values = {f"{measure}_quoted": getattr(figure, measure.removesuffix("_accuracy")) for measure in measures}
    return {"row": f"{figure.row} (quoted)", "bench": column, "split": figure.split, "source": figure.source} | values
