"""Saves a training phase at the end of an epoch, and resumes it there.

An epoch can change only what the loop's arguments can reach, the task, and the global random generators. If it has
changed nothing but the values in tensors and torch's generators, putting those back is the same as training again.
Any other change, such as to a counter or a list, cannot be put back, so such a phase is not saved.
"""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from harness.engine.content import Inventory, content_digest
from harness.engine.progress import Progress
from harness.engine.randomness import global_states, set_global_states
from methods.core.phase import Phase, PhaseProgress

if TYPE_CHECKING:
    from harness.engine.task import RunningTask


class SavedPhase(PhaseProgress):
    def __init__(self, phase: Phase, task: "RunningTask", progress: Progress) -> None:
        self._phase, self._task, self._progress = phase, task, progress
        with progress.monitor.saving():
            self._start = self._inventory()
            self._digests = [content_digest(tensor) for tensor in self._start.tensors]
            generators = [content_digest(generator.get_state()) for generator in self._start.generators]
            self._name = progress.name_next("phase", [phase.name, phase.epochs, self._digests, generators])
            if saved := progress.read(self._name):
                self._restore(saved)

    def end_epoch(self) -> None:
        self.epochs_done += 1
        is_finished = self.epochs_done == self._phase.epochs
        if not self._progress.is_due(is_finished):
            return
        with self._progress.monitor.saving():
            if obstacle := self._obstacle():
                self._progress.note_obstacle(f"the phase {self._phase.name!r} starts again, because {obstacle}")
            else:
                self._progress.write(self._name, self._state(is_finished))

    def _inventory(self) -> Inventory:
        optimiser, own_attributes = self._phase.step.optimiser, {}
        # A user's optimiser may keep more than its state_dict holds.
        if not type(optimiser).__module__.startswith("torch."):
            own_attributes = {k: v for k, v in vars(optimiser).items() if k not in ("state", "param_groups")}
        return Inventory([self._phase.groups, self._phase.parts, own_attributes])

    def _obstacle(self) -> str | None:
        now = self._inventory()
        if now.opaque:
            return f"it uses an object of type {type(now.opaque[0]).__name__}, whose state cannot be saved"
        if now.layout != self._start.layout:
            return (
                "its steps change a Python value or replace a tensor. To have it saved, keep what changes in tensors "
                "that you update in place, and draw from task.generator(name) or the global generators"
            )
        return None

    def _state(self, is_finished: bool) -> dict[str, Any]:
        changed = {}
        for position, tensor in enumerate(self._start.tensors):
            if content_digest(tensor) != self._digests[position]:
                changed[position] = _own_elements(tensor).to("cpu", copy=True)
        return {
            "epochs_done": self.epochs_done,
            "tensors": changed,
            "gradients": [tensor.grad for tensor in self._untrained_leaves()],
            "generators": [generator.get_state() for generator in self._start.generators],
            "global_generators": global_states(self._phase.step.device),
            "step": self._phase.step.state(is_finished),
            "task": self._task.state(),
            "monitor": self._progress.monitor.phase_state(),
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        self.epochs_done = saved["epochs_done"]
        for position, values in saved["tensors"].items():
            _own_elements(self._start.tensors[position]).copy_(values)
        for tensor, gradient in zip(self._untrained_leaves(), saved["gradients"], strict=True):
            tensor.grad = None if gradient is None else gradient.to(tensor.device)
        for generator, state in zip(self._start.generators, saved["generators"], strict=True):
            generator.set_state(state)
        set_global_states(saved["global_generators"], self._phase.step.device)
        self._phase.step.restore(saved["step"])
        self._task.restore(saved["task"])
        self._progress.monitor.restore_phase(saved["monitor"])
        self._progress.say(f"Resuming the phase {self._phase.name!r} after epoch {self.epochs_done}")

    def _untrained_leaves(self) -> list[Tensor]:
        """Return the tensors in which gradients may add up, since the phase's optimiser does not clear them."""
        trained = {id(parameter) for parameter in self._phase.step.parameters}
        return [tensor for tensor in self._start.tensors if tensor.is_leaf and id(tensor) not in trained]


def _own_elements(tensor: Tensor) -> Tensor:
    """Return a view without the repeats of an expanded tensor, since torch refuses to write to those."""
    sizes = [size if stride else min(size, 1) for size, stride in zip(tensor.shape, tensor.stride(), strict=True)]
    return torch.as_strided(tensor.detach(), sizes, tensor.stride())
