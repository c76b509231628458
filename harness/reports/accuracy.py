"""The main tables: a row per method, and Ā or A_B or both under each benchmark."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import Any

from benchmarks.spec import spelling
from harness.reports import notes
from harness.reports.collect import Pool, Results
from harness.reports.formats import BEST, DASH, SECOND, TICK, Cell, Table
from harness.reports.marks import Marks
from harness.reports.statistics import MEASURES, Estimate, mean_of, units, what_varied
from harness.sweep.quoted_rows import Quoted, by_cell
from harness.terminal import listed, size

_Column = tuple[str, str, list[Cell]]
"""Its span, its heading, and its cells."""


class AccuracyTables:
    def __init__(self, results: Results) -> None:
        self._results, self._marks = results, Marks(results)
        self._uneven = len({len(units(pool.runs)) for pool in results.finished.values()}) > 1
        self._quoted = by_cell(results.manifest.quoted, results.columns)
        self._quoted_rows = list(dict.fromkeys(row for row, _ in self._quoted))
        self._has_exemplars = any(run.measured.exemplars_per_class for run in results.runs)

    def table(self, name: str, measures: Sequence[str]) -> Table:
        results = self._results
        names = [*map(self._marks.name, results.rows), *(Cell(row, remark="quoted") for row in self._quoted_rows)]
        columns = [("", "", names), *self._tick_columns(), *self._storage_columns()]
        blocks = [(column, [column]) for column in results.columns]
        if len(blocks) > 1 and len({bool(pool.domains) for pool in results.finished.values()}) < 2:
            blocks.append(("Mean", results.columns))
        for (title, benches), measure in product(blocks, measures):
            cells = self._measured(benches, measure)
            cells += [self._quoted_cell(row, benches, measure) for row in self._quoted_rows]
            columns.append((title, MEASURES[measure], cells) if len(measures) > 1 else ("", title, cells))
        spans, header, cells_by_column = (list(part) for part in zip(*columns, strict=True))
        rows = list(zip(*cells_by_column, strict=True))
        ranks = {cell.rank for row in rows for cell in row}
        lines = [*notes.setting_notes(results), *self._reading_notes(measures, ranks), *notes.data_notes(results)]
        lines += [*notes.unlike_notes(results), *self._marks.notes(), *notes.run_notes(results), *self._quoted_notes()]
        lines += [*notes.absence_notes(results), *notes.grid_notes(results)]
        data = [_data(results, *key, measures) for key in product(results.rows, results.columns)]
        data += [_quoted_data(figure, column, measures) for (_, column), figure in self._quoted.items()]
        title = f"{results.title}: {' and '.join(MEASURES[measure] for measure in measures)} (%)"
        groups = [*map(results.group, results.rows), *["Quoted"] * len(self._quoted_rows)]
        return Table(name, title, header, rows, lines, data, spans=spans, groups=groups)

    def in_short(self, table: Table) -> Table:
        """With only the notes that its marks need, and those that warn."""
        results = self._results
        warnings = [*notes.run_notes(results), *notes.absence_notes(results)]
        return replace(table, notes=[*notes.setting_notes(results), *self._marks.notes(), *warnings])

    def _unquoted(self, span: str, heading: str, texts: list[str]) -> _Column:
        return span, heading, [Cell(text) for text in (*texts, *[""] * len(self._quoted_rows))]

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

    def _measured(self, benches: list[str], measure: str) -> list[Cell]:
        """On one benchmark, or as a mean. A row is ranked among those with its problems and weights."""
        results, cells = self._results, []
        rivals: dict[object, dict[int, float]] = defaultdict(dict)
        for index, row in enumerate(results.rows):
            pools = [results.pools[row, column] for column in benches]
            estimates = [estimate for pool in pools if (estimate := mean_of(pool, measure))]
            if len(estimates) < len(pools):
                cells.append(Cell(DASH if pools[1:] or pools[0].runs else pools[0].absences()))
                continue
            mean = fmean(estimate.mean for estimate in estimates)
            marks, remark = self._marks.of_cell(row, benches[0]), self._remark(pools[0])
            cells.append(Cell(f"{mean:.2f}") if pools[1:] else estimates[0].cell(marks, remark))
            if not pools[0].is_bound:
                rivals[tuple((pool.problem, pool.weights) for pool in pools)][index] = round(mean, 2)
        for means in rivals.values():
            places = (BEST, SECOND)[: len(means) - 1]
            ranks = dict(zip(sorted(set(means.values()), reverse=True), places, strict=False))
            for index, mean in means.items():
                cells[index] = replace(cells[index], rank=ranks.get(mean))
        return cells

    def _remark(self, pool: Pool) -> str:
        count = f"n = {len(units(pool.runs))}" if self._uneven else ""
        held_out = "validation" if pool.runs[0].identity.scored_on == "validation" else ""
        return ", ".join(filter(None, [count, held_out, pool.absences()]))

    def _quoted_cell(self, row: str, benches: list[str], measure: str) -> Cell:
        field = measure.removesuffix("_accuracy")
        figures = [self._quoted.get((row, column)) for column in benches]
        values: list[Any] = [getattr(figure, field, None) for figure in figures]
        if None in values:
            return Cell(DASH)
        if len(figures) > 1:
            return Cell(f"{fmean(values):.2f}")
        spread, split = getattr(figures[0], f"{field}_std"), self._quoted[row, benches[0]].known_split
        ours = {spelling(pool.runs[0].description.split) for pool in self._results.staged(benches[0])}
        return Estimate(values[0], spread, 0).cell(remark="" if ours <= {spelling(split)} else split)

    def _reading_notes(self, measures: Sequence[str], ranks: set[int | None]) -> list[str]:
        results, pools = self._results, self._results.finished.values()
        ranking = "The highest is in bold" + (", and the next is underlined" if SECOND in ranks else "")
        if len({pool.weights for pool in pools}) > 1:
            ranking += ", among rows on the same weights"
        lines = [
            results.runs and notes.sample_line(results),
            BEST in ranks and ranking + ("; bounds are not ranked." if any(p.is_bound for p in pools) else "."),
            "average_accuracy" in measures
            and any(pool.all_at_once for pool in pools)
            and "A row that learns all classes at once has no Ā.",
            self._has_exemplars
            and "Exemplars are per class. Stored is all that is kept between tasks: weights, statistics and images.",
        ]
        return [line for line in lines if isinstance(line, str)]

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


def _data(results: Results, row: str, column: str, measures: Sequence[str]) -> dict[str, Any]:
    pool = results.pools[row, column]
    data: dict[str, Any] = {"row": results.row_title(row, column), "bench": column}
    for measure in measures:
        mean, deviation, _ = mean_of(pool, measure) or (None, None, 0)
        data |= {measure: mean, f"{measure}_std": deviation}
    data |= {"n": len(units(pool.runs)), "runs": len(pool.runs), "absent": pool.absences()}
    for run in pool.runs[:1]:
        description, origin = run.description, run.description.settings_origin
        data |= {"varied": what_varied(pool), "untuned": description.untuned, "scored_on": run.identity.scored_on}
        data |= {"split": description.split, "model": notes.model_of(run), "changed": notes.changes(results)}
        data |= {"exemplars_per_class": run.measured.exemplars_per_class, "scenario": notes.scenario_of(run)}
        data |= {"settings": description.settings_standing, "trials": description.tuning and description.tuning.trials}
        data |= {"domain_labels": run.identity.domain_labels} if pool.domains else {}
        data |= {"settings_from": origin.base, "settings_changed": listed(origin.changed), "group": results.group(row)}
    return data


def _quoted_data(figure: Quoted, column: str, measures: Sequence[str]) -> dict[str, Any]:
    """In fields of their own, so that no script averages them with measured ones."""
    values = {f"{measure}_quoted": getattr(figure, measure.removesuffix("_accuracy")) for measure in measures}
    return {"row": f"{figure.row} (quoted)", "bench": column, "split": figure.split, "source": figure.source} | values
