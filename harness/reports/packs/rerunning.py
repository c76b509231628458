"""`harness verify --rerun`: trains a row of a pack again, with the pack's own code."""

from statistics import fmean

from msgspec.structs import asdict, replace

from harness.engine.runner import run_job
from harness.errors import Problems, UsageError
from harness.records import Record
from harness.reports.collect import Results, differences
from harness.reports.formats import DASH, Table
from harness.reports.packs.archive import FILES, RUNS, Pack
from harness.reports.statistics import MEASURES, mean_of
from harness.reports.tables import signed
from harness.spec.devices import find_device
from harness.spec.folders import Runs
from harness.spec.job import Job, make_job
from harness.spec.matching import choose
from harness.spec.method_copies import METHOD_COPY
from harness.spec.options import Options, Places
from harness.spec.plan import Planner
from harness.spec.resources import Resources
from harness.terminal import say

_MACHINE_AND_CODE = {"device", "precision", "edits", "method_version", "method_digest", "protocol_version"}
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
    packed, jobs = {run.context.hash: run for run in results.runs}, {}
    columns = {cell.slot: cell.column for cell in pack.manifest.cells if cell.row == row}
    say(f"Training {row} again. This runs the code in the pack, with your rights.")
    for receipt in (receipt for receipt in pack.manifest.receipts if receipt.slot in columns):
        options = _options(pack, pack.index.options[receipt.slot], record := packed[receipt.hash], receipt.run)
        options = replace(options, backbone=backbone or record.description.known_as or options.backbone)
        with problems.noting(columns[receipt.slot]):
            jobs[receipt.hash] = _job(options, record, benches, resources, places)
    problems.raise_if_any()
    again = {name: run_job(job, resources, job.folder, quiet=False) for name, job in jobs.items()}
    unlike = {text for name in again for text in differences(again[name].identity, packed[name].identity).values()}
    notes = ["The spread is the standard deviation over the pack's seeds, or its orders where these vary."]
    notes += [f"The new runs differ in {', '.join(sorted(unlike))}."] if unlike else []
    header, rows, data = ["", "Packed", "Again", "Difference", "Spread", "n"], [], []
    for column in results.columns:
        for measure, symbol in MEASURES.items():
            if before := mean_of(pool := results.pools[row, column], measure):
                mean, spread, n = before
                now = fmean(getattr(again[run.context.hash].measured, measure) for run in pool.runs)
                figures = [f"{mean:.2f}", f"{now:.2f}", signed(now - mean), DASH if spread is None else f"{spread:.2f}"]
                rows.append([f"{column} {symbol}", *figures, str(n)])
                values = {"packed": mean, "again": now, "difference": now - mean, "spread": spread, "n": n}
                data.append({"bench": column, "measure": measure} | values)
    return Table("rerun", f"{row}, trained again", header, rows, notes, data)


def _options(pack: Pack, options: Options, record: Record, run: str) -> Options:
    """The record's settings stand in for every recipe, which may have changed since."""
    inside = {
        key: str(pack.folder / name) for key, name in asdict(options).items() if str(name).startswith(f"{FILES}/")
    }
    method = record.identity.method
    inside["method"] = (
        str(pack.folder / RUNS / run / METHOD_COPY / f"{method}.py") if record.identity.method_digest else method
    )
    options = replace(options, **inside, compile=False, cuda_graphs=False)
    return replace(options, set=record.identity.settings, recipe=None, recipe_file=None, epochs=None, track=None)


def _job(options: Options, record: Record, benches: list[str], resources: Resources, places: Places) -> Job:
    """On the first of the benchmarks that gives the same run."""
    causes, planner = [], Planner(find_device(places.device))
    for bench in [*benches, options.bench]:
        if any(name.startswith(".../") for name in (bench, options.backbone_name)):
            continue
        try:
            job = make_job(planner.plan(replace(options, bench=bench)), resources, Runs(places.out))
            # A setting that was added since is no difference.
            unlike = differences(job.identity.deciding, record.identity.deciding).keys() - job.identity.settings.keys()
            renamed = {"weights_digest"} if record.identity.weights_digest in job.weights.former_digests else set()
            if not (wrong := unlike - _MACHINE_AND_CODE - renamed):
                return job
            words = sorted(_IN_WORDS.get(name, name) for name in wrong)
            causes.append(f"on {bench}, the run would differ from the packed one in {', '.join(words)}")
        except ValueError as error:  # of the harness, the data or the method
            causes.append(str(error))
    raise UsageError(*causes, _HINT)
