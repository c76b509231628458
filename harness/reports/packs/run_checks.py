"""Whether a run's files agree with each other."""

from collections.abc import Iterator
from math import isclose
from pathlib import Path
from typing import Any

from harness import metrics, migrate, records
from harness.records import Record
from harness.spec.method_copies import read_copy
from harness.stored_predictions import Predictions
from harness.terminal import first_few


def run_problems(folder: Path, named: str | None = None) -> Iterator[str]:
    """Yield each way in which a run does not hold. `named` is the hash that it should have."""
    try:
        record = records.read_record(folder)
        predictions = Predictions.read(folder) if record.context.predictions else None
        wrong_figures = list(_figure_problems(record))
    except (ValueError, LookupError, TypeError):
        yield f"the record or the predictions of {folder.name} are missing or damaged"
        return
    context, sources = record.context, read_copy(folder)
    if context.hash not in migrate.hashes_of(record.identity) or context.hash != (named or context.hash):
        yield f"its settings do not give the name {folder.name}"
    if not migrate.is_made_of(record.identity, sources):
        yield f"its method's files are not the ones that it ran: {first_few(sorted(sources)) or 'there are none'}"
    kept: tuple[str | None, int, int] = (None, 0, context.test_images)
    if predictions:
        kept = (predictions.digest, len(predictions.kept), len(predictions.true))
    if kept != (context.predictions, context.predicted_tasks, context.test_images):
        yield "its predictions are not the ones that its record names"
    yield from wrong_figures


def _figure_problems(record: Record) -> Iterator[str]:
    measured, figures = record.measured, record.figures
    if record.predictions is None:
        figures = metrics.run_figures(measured.accuracy, measured.accuracy_matrix, bool(record.identity.domains))
    for name, value in figures.items():
        stored = getattr(measured, name, None)
        is_stored = stored not in (None, [])  # a record may be older than a metric
        if is_stored and (difference := _difference(stored, value)):
            yield f"{name}{difference} from its {'predictions' if record.predictions else 'other figures'}"


def _difference(stored: Any, computed: Any) -> str:
    if isinstance(stored, list | tuple) and isinstance(computed, list | tuple) and len(stored) == len(computed):
        found = (f"[{at}]{text}" for at, text in enumerate(map(_difference, stored, computed)) if text)
        return next(found, "")
    if stored == computed or (isinstance(stored, float) and isinstance(computed, float) and isclose(stored, computed)):
        return ""
    return f" is {stored!s:.30} in the record, but {computed!s:.30}"
