"""Brings a finished run's method back, without its training data."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

from benchmarks.dataset import Sample
from harness import records
from harness.engine import machine
from harness.engine.checkpoint import load_checkpoint
from harness.engine.learner import Learner, TaskSequence
from harness.engine.loader import Loader, Pixels
from harness.errors import UsageError
from harness.inputs.code import text_digest
from harness.inputs.shipped_code import current_digests
from harness.planning.devices import DTYPES, find_device
from harness.planning.method_copies import read_copy
from harness.planning.resources import Resources
from harness.planning.settings import build_settings, edits_of, find_method
from harness.terminal import say
from methods import Backbone
from methods.core.registry import Entry, load_file
from methods.vit.loading import load_vit
from methods.vit.sources import canonical_name


def restore_learner(
    folder: Path,
    samples: Sequence[Sample],
    pixels: Pixels,
    resources: Resources,
    backbone: str | None,
    device_name: str,
) -> Learner:
    """`samples` become the learner's test images."""
    record, device = records.read_record(folder), find_device(device_name)
    identity = record.identity
    if not (folder / records.CHECKPOINT).is_file():
        raise UsageError(f"{folder} has no {records.CHECKPOINT}; run its command again with another --out to make one")
    weights = resources.weights(canonical_name(backbone or record.description.backbone))
    if weights.digest != identity.weights_digest:
        raise UsageError(f"{weights.files.name} is not what this run was trained on; give those weights as --backbone")
    entry = _method_of(folder, identity)
    if entry.version != identity.method_version:
        say(f"The run is of version {identity.method_version} of {entry.name}, and this is {entry.version}.")
    now = current_digests()
    if differing := [name for name in edits_of(entry) | identity.edits if now.get(name) != identity.edits.get(name)]:
        raise UsageError(f"{', '.join(differing)} had other code when this run was made; put that code back to use it")
    machine.use_device(device)
    vit = Backbone(load_vit(weights.files, identity.image_size), device, DTYPES[identity.precision])
    tasks = [range(start, stop) for start, stop in pairwise(accumulate(identity.task_sizes, initial=0))]
    settings, loader = build_settings(entry, identity.settings), Loader(pixels, identity.image_size, device)
    learner = Learner(entry.method, settings, vit, TaskSequence([], samples, tasks), loader, identity.seed)
    _, state, history = load_checkpoint(folder / records.CHECKPOINT, record.context.hash)
    if len(history.accuracy) != len(tasks):
        raise UsageError(f"the checkpoint in {folder} is from task {len(history.accuracy)}, not from the last")
    learner.restore(len(tasks), state, [])
    return learner


def _method_of(folder: Path, identity: records.Identity) -> Entry:
    if identity.method_digest is None:
        return find_method(identity.method)
    entry = load_file(folder / records.METHOD_COPY / f"{identity.method}.py", is_copy=True)
    if (
        text_digest({name: text for name, text in read_copy(folder).items() if name in entry.files})
        != identity.method_digest
    ):
        raise UsageError(f"the copy of the method in {folder / records.METHOD_COPY} was edited; put the original back")
    return entry
