"""Which published figures the committed records match."""

from pathlib import Path

from harness.records import RECORD, Record, read_record
from harness.reports.formats import Table
from harness.reports.tables import signed
from harness.spec.published import method_files

MOST_POINTS = 0.5


def reproduced(out: Path) -> list[Record]:
    """A record holds a published figure only if its weights, data and split are the published ones."""
    found = (read_record(path.parent) for path in sorted(out.glob(f"*/{RECORD}")))
    return [record for record in found if _matches(record)]


def _matches(record: Record) -> bool:
    if not (published := record.description.published):
        return False
    pairs = [
        (getattr(record.measured, name), getattr(published, name)) for name in ("average_accuracy", "last_accuracy")
    ]
    return all(theirs is None or abs(ours - theirs) <= MOST_POINTS for ours, theirs in pairs)


def log_table(record: Record) -> Table:
    """The run beside its authors' log, task by task."""
    described = record.description
    figures = method_files()[record.identity.method].figures
    log = next(f for f in figures if f.accuracy and (f.bench, f.split) == (described.bench, described.split))
    pairs = enumerate(zip(record.measured.accuracy, log.accuracy, strict=True), 1)
    rows = [[str(task), f"{ours:.2f}", f"{theirs:.2f}", signed(ours - theirs)] for task, (ours, theirs) in pairs]
    context, identity = record.context, record.identity
    notes = [
        f"Ours: release {context.versions['harness']}, with {described.backbone} at {identity.image_size} px, in "
        f"{identity.precision}. It took {record.measured.seconds / 60:.0f} minutes on: {context.hardware}.",
        f"The authors': {log.source}.",
    ]
    return Table("log", f"{described.headline}: accuracy (%)", ["Task", "Ours", "Authors'", "Gap"], rows, notes)
