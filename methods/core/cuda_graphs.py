"""Replaying a training step as a CUDA graph, which saves its kernel launches."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache

import torch
from torch import Tensor

StepResult = tuple[tuple[str, ...], Tensor]
_captured_effects: ContextVar[list[Callable[[], None]] | None] = ContextVar("captured_effects", default=None)


def with_each_step(effect: Callable[[], None]) -> None:
    """Do something now or, during a capture, at every replay. Other Python code in a step is not replayed."""
    if (effects := _captured_effects.get()) is None:
        effect()
    else:
        effects.append(effect)


class GraphRecorder:
    """The calls that need a GPU. Warm-up and capture share one side stream, as autograd requires."""

    def warm_up(self, step: Callable[[], StepResult]) -> StepResult:
        stream = _side_stream(torch.cuda.current_device())
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            result = step()
        stream.synchronize()
        return result

    def capture(self, step: Callable[[], StepResult]) -> Callable[[], StepResult]:
        graph = torch.cuda.CUDAGraph()
        # The loader's thread goes on allocating pinned memory during the capture.
        with torch.cuda.graph(
            graph, stream=_side_stream(torch.cuda.current_device()), capture_error_mode="thread_local"
        ):
            terms, losses = step()

        def replay() -> StepResult:
            graph.replay()
            return terms, losses.clone()

        return replay


@cache
def _side_stream(device: int) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


class ReplayedStep:
    """Runs the first batch as usual, then replays batches of that shape. All but tensors' values is baked in."""

    def __init__(self, step: Callable[[Tensor, Tensor], StepResult], recorder: GraphRecorder | None = None) -> None:
        self._step = step
        self._recorder = recorder or GraphRecorder()
        self._batch: tuple[Tensor, Tensor] | None = None
        self._replay: Callable[[], StepResult] | None = None
        self._effects: list[Callable[[], None]] = []

    def __call__(self, inputs: Tensor, labels: Tensor) -> StepResult:
        if self._batch is None:
            self._batch = (inputs.clone(), labels.clone())
            return self._recorder.warm_up(lambda: self._step(inputs, labels))
        fixed_inputs, fixed_labels = self._batch
        if inputs.shape != fixed_inputs.shape:
            return self._step(inputs, labels)
        fixed_inputs.copy_(inputs)
        fixed_labels.copy_(labels)
        if self._replay is None:
            token = _captured_effects.set(self._effects)
            try:
                self._replay = self._recorder.capture(lambda: self._step(fixed_inputs, fixed_labels))
            finally:
                _captured_effects.reset(token)
        for effect in self._effects:
            effect()
        return self._replay()
