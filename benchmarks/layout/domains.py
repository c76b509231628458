"""Checks that data which is read by domain can be learned and scored by domain."""

from collections import defaultdict

from benchmarks.errors import DataError, quoted
from benchmarks.findings import Finding, Kind
from benchmarks.layout.table import Table
from benchmarks.spec import Spec, spelling


def check_domains(table: Table, spec: Spec, is_declared: bool) -> None:
    """Refuse a domain that would never be scored, unless a benchmark file asks for that. Record the other oddities."""
    cells = {(row.domain, row.label, row.split) for row in table.rows}
    trained = {domain for domain, _, split in cells if split == "train"}
    tested = {domain for domain, _, split in cells if split == "test"}
    chosen = set(map(spelling, spec.domains))
    untested = sorted(domain for domain in trained - tested if spelling(domain) in chosen)
    # In CORe50, no domain has test images: all are scored on other recordings.
    if untested and trained & tested:
        problem = f"the domain {quoted(untested)} has no test images, though other domains have theirs"
        if not is_declared:
            raise DataError(f"{problem}; a domain must have the same name in both splits")
        table.findings.append(Finding(Kind.FEW_IMAGES, problem))
    if tested - trained:
        table.notes.append(f"domains that are only tested on, after every task: {quoted(sorted(tested - trained))}")
    if len(trained) > 1 and (lone := _classes_of_one_domain(table)):
        table.findings.append(Finding(Kind.CLASS_NAMES, f"classes that only one domain has: {quoted(lone)}"))


def _classes_of_one_domain(table: Table) -> list[str]:
    domains_of = defaultdict(set)
    for row in table.rows:
        domains_of[row.label].add(row.domain)
    return sorted(label for label, domains in domains_of.items() if len(domains) == 1)
