"""Puts the runs' findings beside their numbers. Every table and figure of a report passes through here."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from benchmarks.findings import Finding, Kind
from harness.reports.formats import Table
from harness.reports.notes import cells_in_words
from harness.reports.results import Key, Results

_MOST_OF_A_KIND = 6


def finding_notes(results: Results) -> list[str]:
    """Return a line for each finding. Where a kind has very many, its first one stands for the rest."""
    by_kind: dict[Kind, dict[Finding, list[Key]]] = defaultdict(lambda: defaultdict(list))
    for key, pool in results.finished.items():
        for finding in pool.findings:
            by_kind[finding.kind][finding].append(key)
    notes = []
    for kind in Kind:
        findings = list(by_kind[kind].items())
        shown, rest = (findings, []) if len(findings) <= _MOST_OF_A_KIND else (findings[:1], findings[1:])
        notes += [f"{_lead(results, keys)}: {finding.text.rstrip('.')}." for finding, keys in shown]
        if rest:
            keys = list(dict.fromkeys(key for _, its_keys in rest for key in its_keys))
            notes.append(f"{_lead(results, keys)}: {len(rest)} more of the kind “{kind}”, which the CSV lists.")
    return notes


def _lead(results: Results, keys: list[Key]) -> str:
    return "Warning" if len(keys) == len(results.finished) else f"Warning for {cells_in_words(results, keys)}"


def with_findings(table: Table, results: Results) -> Table:
    return replace(table, notes=[*table.notes, *finding_notes(results)], data=lines_with_findings(table.data, results))


def lines_with_findings(lines: list[dict[str, Any]], results: Results) -> list[dict[str, Any]]:
    """Return the lines of a CSV file, each with the findings of its row and of the row that it is set against."""
    known = {
        (results.row_title(row, column), column): pool.findings for (row, column), pool in results.finished.items()
    }
    extended = []
    for line in lines:
        findings = known.get((line["row"], line["bench"]), [])
        if reference := results.pools.get((line.get("against", ""), line["bench"])):
            findings = list(dict.fromkeys([*findings, *reference.findings]))
        extended.append(line | {"findings": "; ".join(finding.text for finding in findings)})
    return extended
