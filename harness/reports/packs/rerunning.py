"""`harness verify --rerun`: trains a row of a pack again, with the pack's own code."""

from itertools import product
from statistics import fmean

import msgspec
from msgspec.structs import asdict, replace

from harness.engine.runner import run_job
from harness.errors import Problems, UsageError
from harness.records import Record
from harness.reports.formats import DASH, Table
from harness.reports.packs.anonymity import is_scrubbed
from harness.reports.packs.archive import FILES, Pack
from harness.reports.results import Results
from harness.reports.statistics import HEADLINES, mean_of
from harness.reports.tables import signed
from harness.spec.devices import find_device
from harness.spec.folders import Runs
from harness.spec.identity import differences
from harness.spec.job import Job, make_job
from harness.spec.matching import choose
from harness.spec.method_copies import METHOD_COPY
from harness.spec.options import Options, Places
from harness.spec.plan import Planner
from harness.spec.resources import Resources
from harness.spec.roles import Role
from harness.terminal import say

_MACHINE_AND_CODE = {Role.MACHINE, "edits", "method_version", "method_digest", "protocol_version"}
_IN_WORDS = {
    "data_digest": "its images or their labels",
    "weights_digest": "its weights",
    "wording": "its class names, templates or tokenizer",
}
_HINT = "A pack holds no data or weights. Give your copies of local ones with --bench and --backbone"


def rerun_row(
    pack: Pack, results: Results, row: str, benches: list[str], backbone: str | None, places: Places
) -> Table:
    row, resources, problems = choose("row", row, results.rows), Resources(places.data_dir, say), Problems()
    packed, jobs = {}, {}
    say(f"Training {row} again. This runs the code in the pack, with your rights.")
    for cell in results.manifest.cells:
        if cell.row == row:
            record = results.filled[cell.name]
            options = _options(pack, pack.index.options[cell.name], record)
            options = replace(options, backbone=backbone or record.description.known_as or options.backbone)
            with problems.noting(cell.column):
                jobs[record.context.hash] = _job(options, record, benches, resources, places)
            packed[record.context.hash] = record
    problems.raise_if_any()
    again = {name: run_job(job, resources, job.folder, quiet=False) for name, job in jobs.items()}
    unlike = {str(found) for name in again for found in differences(again[name].identity, packed[name].identity)}
    notes = ["The spread is the standard deviation over the pack's seeds, or its orders where these vary."]
    notes += [f"The new runs differ in {', '.join(sorted(unlike))}."] if unlike else []
    rows, data = [], []
    for column, (measure, symbol) in product(results.columns, HEADLINES.items()):
        pool = results.pools[row, column]
        if before := mean_of(pool, measure):
            mean, spread, n = before
            now = fmean(again[run.context.hash].value(measure) for run in pool.runs)
            figures = [f"{mean:.2f}", f"{now:.2f}", signed(now - mean), DASH if spread is None else f"{spread:.2f}"]
            rows.append([f"{column} {symbol}", *figures, str(n)])
            values = {"packed": mean, "again": now, "difference": now - mean, "spread": spread, "n": n}
            data.append({"bench": column, "measure": measure} | values)
    header = ["", "Packed", "Again", "Difference", "Spread", "n"]
    return Table("rerun", f"{row}, trained again", header, rows, notes, data)


def _options(pack: Pack, options: Options, record: Record) -> Options:
    """Return the options for a new run. The record's settings stand in for every recipe, which may have changed."""
    inside = {
        key: str(pack.folder / name) for key, name in asdict(options).items() if str(name).startswith(f"{FILES}/")
    }
    method = record.identity.method
    inside["method"] = str(record.folder / METHOD_COPY / f"{method}.py") if record.identity.method_digest else method
    options = msgspec.convert(options.with_effect | inside, Options)
    return replace(options, set=record.identity.settings, recipe=None, recipe_file=None, epochs=None)


def _job(options: Options, record: Record, benches: list[str], resources: Resources, places: Places) -> Job:
    """Return the job on the first of the benchmarks that gives the packed run."""
    causes, planner = [], Planner(find_device(places.device))
    for bench in [*benches, options.bench]:
        if is_scrubbed(bench) or is_scrubbed(options.backbone_name):
            continue
        try:
            job = make_job(planner.plan(replace(options, bench=bench)), resources, Runs(places.out))
            # A setting that was added since is no difference.
            allowed = {*_MACHINE_AND_CODE, *(f"settings.{name}" for name in job.identity.settings)}
            if record.identity.weights_digest in job.weights.former_digests:
                allowed.add("weights_digest")
            if not (wrong := [found.field for found in differences(job.identity, record.identity, allowed)]):
                return job
            words = sorted(_IN_WORDS.get(name, name) for name in wrong)
            causes.append(f"on {bench}, the run would differ from the packed one in {', '.join(words)}")
        except ValueError as error:  # of the harness, the data or the method
            causes.append(str(error))
    raise UsageError(*causes, _HINT)
