"""`harness pack`: all that stands behind a grid's report, and nothing that tells who made it or where."""

import csv
import json
from contextlib import suppress
from pathlib import Path

import msgspec
import yaml
from msgspec import to_builtins

from harness import records
from harness.errors import UsageError
from harness.reports.formats import csv_field
from harness.reports.gather import gather
from harness.reports.packs.anonymity import Scrubber, leaks
from harness.reports.packs.archive import FILES, FORMAT, GRID, INDEX, MANIFEST, RUNS, Index, Trial, opened, write_pack
from harness.reports.packs.verifying import verify_pack
from harness.spec.method_copies import METHOD_COPY, is_made_of, read_copy
from harness.spec.options import Options, is_method_file
from harness.spec.yamlfile import SUFFIXES, read_plain
from harness.sweep.definition import Cell, load_grid
from harness.sweep.file import Overrides
from harness.sweep.recipe_folder import TRIALS_FILE


def pack_grid(reference: str, overrides: Overrides, out: str, path: Path, allow_names: bool) -> list[str]:
    """Returns the problems that `harness verify` will find, such as cells that have no run yet."""
    if path.suffix.lower() != ".zip":
        raise UsageError(f"a pack's name ends in .zip, and {path} does not")
    results = gather(reference, overrides, out)
    if not results.runs:
        raise UsageError(f"{reference} has no finished run in {out}; run `harness grid` first")
    manifest, contents = results.manifest, _Contents(Path(out).expanduser())
    grid, used = load_grid(reference, manifest.overrides), {run.context.hash for run in results.runs}
    manifest.receipts = [receipt for receipt in manifest.receipts if receipt.definition and receipt.hash in used]
    receipts, options = {receipt.slot: receipt for receipt in manifest.receipts}, {}
    for cell in grid.cells:
        if receipt := receipts.get(cell.slot):
            contents.add_run(receipt.run, cell)
            options[contents.scrub(cell.slot)] = contents.add_inputs(cell, receipt.files)
    contents.add_yaml(GRID, grid.path)
    index = Index(FORMAT, options, list(contents.trials))
    contents.files[MANIFEST] = json.dumps(contents.scrub(to_builtins(manifest)), ensure_ascii=False).encode()
    texts = {name: content for name, content in contents.files.items() if not name.endswith(records.PREDICTIONS)}
    if not allow_names and (found := leaks(texts | {INDEX: msgspec.json.encode(index)})):
        raise UsageError(
            *(f"{leak}, which could tell who you are. Take it out, or add --allow-names" for leak in found)
        )
    write_pack(path, contents.files, index)
    with opened(path) as pack:
        return verify_pack(pack).problems


class _Contents:
    def __init__(self, out: Path) -> None:
        self._out, self._folders = out, dict[Path, int]()
        self.files, self.trials, self.scrub = dict[str, bytes](), dict[Trial, None](), Scrubber()

    def add_run(self, run: str, cell: Cell) -> None:
        record = records.read_record(self._out / run)
        for part in ("context", "description", "measured"):  # the identity is hashed, and so must stay
            value = getattr(record, part)
            setattr(record, part, msgspec.convert(self.scrub(to_builtins(value)), type(value)))
        files = run_files(self._out / run) | {records.RECORD: record.to_json()}
        # The method as it is now, if that is the same code, since a comment may have been taken out for the pack.
        with suppress(OSError):
            now = {name: (Path(cell.options.method).parent / name).read_bytes() for name in read_copy(self._out / run)}
            if is_made_of(record.identity, now):
                files |= {f"{METHOD_COPY}/{name}": source for name, source in now.items()}
        self.files |= {f"{RUNS}/{run}/{name}": content for name, content in files.items()}

    def add_yaml(self, name: str, path: Path) -> None:
        """Without its comments."""
        self.files[name] = yaml.safe_dump(self.scrub(read_plain(path)), sort_keys=False, allow_unicode=True).encode()

    def add_inputs(self, cell: Cell, method_files: list[str]) -> Options:
        """The user's small files. Returns the options as the pack has them."""
        options = to_builtins(cell.options)
        if is_method_file(cell.options.method):
            for name in method_files:
                if name.endswith(SUFFIXES):
                    self._add_file(Path(cell.options.method).resolve().parent / name)
        for key in ("bench", "recipe_file", "class_order", "names", "templates"):
            if isinstance(name := options.get(key), str) and (key != "bench" or name.lower().endswith(SUFFIXES)):
                options[key] = self._add_file(Path(name).expanduser()) or name
        if cell.options.recipe_file and (trials := Path(cell.options.recipe_file).with_name(TRIALS_FILE)).exists():
            self._add_trials(trials, cell)
        return msgspec.convert(self.scrub(options), Options)

    def _add_trials(self, path: Path, cell: Cell) -> None:
        place = {"row": cell.row, "benchmark": cell.column}
        for line in csv.DictReader(path.read_text("utf-8").splitlines()):
            if all(line.get(key) == csv_field(name) for key, name in place.items()):
                self.trials[msgspec.convert(self.scrub(line | place), Trial)] = None
                if (self._out / line["run"] / records.RECORD).exists():
                    self.add_run(line["run"], cell)

    def _add_file(self, path: Path) -> str | None:
        if not path.is_file():
            return None
        name = f"{FILES}/{self._folders.setdefault(path.resolve().parent, len(self._folders) + 1)}/{path.name}"
        if path.suffix.lower() in SUFFIXES:
            self.add_yaml(name, path)
        else:
            self.files[name] = path.read_bytes()
        return name


def run_files(folder: Path) -> dict[str, bytes]:
    """What shows a run's result, without its model."""
    own = {
        name: (folder / name).read_bytes() for name in (records.RECORD, records.PREDICTIONS) if (folder / name).exists()
    }
    return own | {f"{METHOD_COPY}/{name}": source for name, source in read_copy(folder).items()}
