"""Brings a finished run's method back, without its training data."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace

from benchmarks.dataset import Sample
from benchmarks.decode import Decoding, decode, reading
from benchmarks.limits import MAX_IMAGE_BYTES
from benchmarks.scenarios import TaskData, TaskSequence
from benchmarks.splits import ranges_of
from benchmarks.store import Pixels
from harness import migrate, records
from harness.engine import machine
from harness.engine.checkpoint import Checkpoint, load_checkpoint
from harness.engine.learner import Learner
from harness.engine.loader import Loader
from harness.engine.states import state_path
from harness.errors import UsageError
from harness.records import RunReference
from harness.spec.devices import DTYPES
from harness.spec.identity import Identity, Wording
from harness.spec.method_copies import METHOD_COPY, UNKNOWN_CODE
from harness.spec.resources import Resources, Weights
from harness.spec.settings import build_settings, edits_of, find_method
from harness.terminal import say
from methods import Backbone, Method, Settings
from methods.core.registry import Entry, load_class, load_file
from methods.weights.loading import load_vit
from methods.weights.sources import canonical_name
from methods.weights.text_loading import load_text_tower


@dataclass(frozen=True)
class FinishedRun:
    folder: Path
    record: records.Record
    weights: Weights
    entry: Entry
    resources: Resources
    after: int
    """How many of its tasks are learned in the state that is used."""

    @property
    def settings(self) -> Settings:
        return build_settings(self.entry, self.record.identity.settings)

    @property
    def tasks(self) -> list[TaskData]:
        """Return all of the run's tasks, without their images."""
        identity, ranges = self.record.identity, ranges_of(self.record.identity.task_sizes)
        if not identity.domains:
            return [TaskData(labels, labels) for labels in ranges]
        ranges = ranges if identity.domain_labels == "pairs" else ranges[:1] * len(ranges)
        parts = zip(ranges, self.record.context.task_classes, identity.domains, strict=False)
        return [TaskData(labels, classes, domain=domain) for labels, classes, domain in parts]

    @property
    def class_names(self) -> list[str]:
        """Return the classes that it knows, in the order of its scores."""
        names = self.record.context.class_names
        return names if self.record.identity.domains else names[: self.tasks[self.after - 1].labels.stop]

    @property
    def wording(self) -> Wording | None:
        """Return the wording of the classes that it learned."""
        if wording := self.record.identity.wording:
            return replace(wording, names={name: wording.names[name] for name in self.class_names})
        return None

    def sequence(self, samples: Sequence[Sample] = ()) -> TaskSequence:
        return TaskSequence(dataclasses.replace(self, after=len(self.tasks)).class_names, self.tasks, samples)

    def training_side(self) -> set[str] | None:
        """Return the digests of its training images, if the run kept them."""
        path = self.folder / records.TRAINING_SIDE
        return set(path.read_text().split()) if path.is_file() else None

    def checkpoint(self) -> Checkpoint:
        if self.after < len(self.tasks):
            if not (path := state_path(self.folder, self.after)).is_file():
                raise UsageError(
                    f"{self.folder} did not keep its state after task {self.after}; run its command again with "
                    "--keep-states. Its predictions after every task are in harness.predictions"
                )
            return load_checkpoint(path, self.record.context.hash)
        if not (self.folder / records.CHECKPOINT).is_file():
            raise UsageError(f"{self.folder} has no {records.CHECKPOINT}; run its command again with --fresh")
        checkpoint = load_checkpoint(self.folder / records.CHECKPOINT, self.record.context.hash)
        if (done := len(checkpoint.history.accuracy)) != len(self.tasks):
            raise UsageError(f"the checkpoint in {self.folder} is from task {done}, not from the last")
        return checkpoint

    def backbone(self, device: torch.device, portable: bool = False) -> Backbone:
        """Return the backbone as the run had it. A `portable` one is for an exported program, and computes in fp32."""
        identity, files = self.record.identity, self.weights.files
        machine.use_device(device)
        vit, text = load_vit(files, identity.image_size), load_text_tower(files) if identity.wording else None
        dtype = DTYPES["fp32" if portable else identity.precision]
        return Backbone(vit, device, dtype, normalise=identity.normalise, portable=portable, text=text)

    def learner(self, backbone: Backbone, samples: Sequence[Sample], pixels: Pixels) -> Learner:
        """Return the restored learner, with `samples` as its test images."""
        identity, sequence = self.record.identity, self.sequence(samples)
        loader = Loader(pixels, backbone.image_size, backbone.device, view=self.record.description.view)
        learner = Learner(
            self.entry.method, self.settings, backbone, sequence, loader, identity.seed, wording=identity.wording
        )
        checkpoint = self.checkpoint()
        learner.restore(self.after, checkpoint.state, [], checkpoint.history.learned_values)
        return learner

    def method(self, backbone: Backbone) -> Method:
        return self.learner(backbone, [], ImageFiles(self.record.context.pixel_bits)).method


class ImageFiles:
    """Reads each sample from the file that it is named after."""

    def __init__(self, pixel_bits: int) -> None:
        self._decoding = Decoding(pixel_bits)

    def read(self, sample: Sample) -> np.ndarray:
        with reading(sample.name):
            path = Path(sample.name)
            if path.stat().st_size > MAX_IMAGE_BYTES:
                raise ValueError(f"it is larger than the limit of {MAX_IMAGE_BYTES:,} bytes")
            return decode(path.read_bytes(), self._decoding)


def find_run(
    run: RunReference,
    *,
    after: int | None = None,
    method: object = None,
    backbone: str | Path | None = None,
    data_dir: str | Path | None = None,
    out: str | Path = "runs",
) -> FinishedRun:
    resources = Resources(str(data_dir) if data_dir else None, say)
    found = open_run(records.run_folder(run, out), resources, str(backbone) if backbone else None, method)
    return dataclasses.replace(found, after=found.record.tasks_up_to(after))


def open_run(folder: Path, resources: Resources, backbone: str | None, method_class: object = None) -> FinishedRun:
    """Return a finished run, once it is certain that its weights and its method's code are at hand."""
    record = records.read_record(folder)
    identity = record.identity
    name = canonical_name(backbone or record.description.backbone)
    if not backbone and Path(name).is_absolute() and not Path(name).exists():
        raise UsageError(f"the run's backbone {name} does not exist; say where it is now with --backbone")
    weights = resources.weights(name)
    if identity.weights_digest not in (weights.digest, *weights.former_digests):
        raise UsageError(
            f"{weights.files.name} is not what this run was trained on; give those weights as --backbone. "
            "If an earlier release made the run from this very file, it misread the file: train it again"
        )
    if (wording := identity.wording) and wording.tokens != weights.tokens_digest(wording.names, wording.templates):
        raise UsageError(f"{weights.files.name} has another tokenizer than this run had; put that one beside it")
    entry = _method_of(folder, identity, method_class)
    if entry.version != identity.method_version:
        say(f"The run is of version {identity.method_version} of {entry.name}, and this is {entry.version}.")
    if identity.edits not in (now := edits_of(entry), migrate.former_edits(now)):
        differing = [name for name in now | identity.edits if now.get(name) != identity.edits.get(name)]
        raise UsageError(f"{', '.join(differing)} had other code when this run was made; put that code back to use it")
    return FinishedRun(folder, record, weights, entry, resources, len(identity.task_sizes))


def _method_of(folder: Path, identity: Identity, method_class: object) -> Entry:
    if (identity.method_digest or "").startswith(UNKNOWN_CODE):
        if method_class is None:
            raise UsageError(
                f"the method of {folder.name} was given as a class, so the run has no copy of its code. "
                f"Give that class again, as in harness.load(run, method={identity.method})"
            )
        return load_class(method_class)
    if method_class is not None:
        raise UsageError("`method` is only for a run whose method was given as a class; this run knows its own code")
    if identity.method_digest is None:
        return find_method(identity.method)
    with migrate.names_for_stored_methods():
        entry = load_file(folder / METHOD_COPY / f"{identity.method}.py", is_copy=True)
    if not migrate.is_made_of(identity, entry.sources):
        raise UsageError(f"the copy of the method in {folder / METHOD_COPY} was edited; put the original back")
    return entry
