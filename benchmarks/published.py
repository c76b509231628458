"""Says whether some data is the split that a benchmark was published with."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from benchmarks.fetch import checksum_problem
from benchmarks.findings import ONLY_COUNTS_MATCH, Finding, Kind
from benchmarks.spec import Counts, Download, Spec

Match = Literal["checksum", "counts"]


def published_files(spec: Spec, location: Path) -> dict[Path, Download]:
    """Return where each download lies. A single one is the location itself, and several share that folder."""
    if len(spec.downloads) == 1:
        return {location: spec.downloads[0]}
    return {location / download.filename: download for download in spec.downloads}


def download_problem(spec: Spec, location: Path, cache_dir: Path) -> str | None:
    """Return why the data at a location is not the published download, or None if its checksums match."""
    for path, download in published_files(spec, location).items():
        problem = checksum_problem(path, download, cache_dir) if path.is_file() else "it is no file"
        if problem:
            return f"{path} is not the published file: {problem}"
    return None


def compare_with_published(
    spec: Spec, location: Path, cache_dir: Path, counts: Counts, test_labels: Iterable[int]
) -> tuple[Match | None, list[Finding]]:
    """Return how the data is known to be the published split, and any doubt of it. A checksum outweighs our counts."""
    if spec.download and not download_problem(spec, location, cache_dir):
        return "checksum", []
    if not spec.counts:
        return None, []
    if counts != spec.counts:
        return None, [Finding(Kind.OTHER_SPLIT, f"not the published split: it has {counts}, against {spec.counts}")]
    tested = Counter(test_labels)
    for other in spec.other_splits:
        if all(tested[label] == count for label, count in enumerate(other.test_counts)):
            text = f"not the published split: it has the same totals, but its classes have the sizes of {other.name}"
            return None, [Finding(Kind.OTHER_SPLIT, text)]
    if spec.download and counts.test:
        return "counts", [ONLY_COUNTS_MATCH]
    return "counts", []
