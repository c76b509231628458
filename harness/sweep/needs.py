"""What a grid's remaining runs need of the disk and the memory, in words."""

from collections.abc import Sequence

from harness.spec.resources import Resources
from harness.sweep.estimating.estimate import Estimator, Footprint
from harness.sweep.survey import State, Surveyed
from harness.terminal import counted


def needs(surveyed: Sequence[Surveyed], estimator: Estimator, resources: Resources, out: str) -> list[str]:
    runs = list({item.key: item for item in surveyed if item.state != State.DONE}.values())
    if not runs:
        return []
    data = resources.disk_needed({item.plan.bench for item in runs})
    known = [(item, found) for item in runs if (found := estimator.footprint(item.plan, item.sizes()))]
    absent = {item.plan.backbone: item.plan for item in runs if not resources.has_weights(item.plan.backbone)}
    parts = {
        "of checkpoints in " + out: sum(found.checkpoint for _, found in known),
        "of downloads": data.downloads,
        f"of decoded images in {resources.library.folder}": data.cache,
        "of weights": sum(map(estimator.weight_bytes, absent.values())),
    }
    notes = []
    if listed := ", ".join(f"{_amount(size)} {what}" for what, size in parts.items() if size):
        notes.append(f"Disk: about {_amount(sum(parts.values()))} more: {listed}. `harness clean` frees space.")
    if known:
        notes += _memory_notes(known, data.memory)
    if data.guessed:
        notes.append("The sizes of data that is not here yet are guessed from its counts.")
    if len(known) < len(runs):
        notes.append(f"The sizes leave out {counted(len(runs) - len(known), 'run')} whose tensors are not known yet.")
    return notes + [f"{title} could not be sized: {cause}" for title, cause in estimator.failures.items()]


def _name(item: Surveyed) -> str:
    return f"{item.cell.row} on {item.cell.column}"


def _memory_notes(known: list[tuple[Surveyed, Footprint]], bytes_of_data: int) -> list[str]:
    """Return a sentence on the run that needs the most memory, and one on the run that needs the most on a GPU."""
    item, most = max(known, key=lambda pair: pair[1].memory)
    memory = f"Memory: about {_amount(most.memory + bytes_of_data)} per device in use, for {_name(item)}."
    item, most = max(known, key=lambda pair: pair[1].gpu_memory)
    gpu_memory = (
        f"GPU memory: about {_amount(most.gpu_memory)} of tensors in {item.plan.precision}, for {_name(item)}, "
        "besides CUDA's own."
    )
    if not item.plan.options.save_memory:
        gpu_memory += " With --save-memory, training takes less."
    return [memory, gpu_memory]


def _amount(count: float) -> str:
    """Return a size with no more digits than an estimate has."""
    return f"{count / 1e9:.{int(count < 1e10)}f} GB" if count >= 1e8 else f"{max(1, count / 1e6):.0f} MB"
