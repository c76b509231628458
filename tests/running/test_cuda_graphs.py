"""The logic around a capture. `make gpu-check` covers the capture itself."""

import torch

from methods.core.cuda_graphs import ReplayedStep
from methods.vit.backbone import PassCounter

BATCHES = [([1, 2], [3, 4]), ([5, 6], [7, 8]), ([9, 10], [11, 12]), ([13, 14], [15, 16]), ([17], [18])]


class Recorder:
    def __init__(self, capture):
        self.capture = capture

    def warm_up(self, step):
        return step()


def take_batches(step, recorder):
    replayed = ReplayedStep(step, recorder)
    for inputs, labels in BATCHES:
        replayed(torch.tensor(inputs), torch.tensor(labels))


def test_a_replayed_step_takes_each_batch_once():
    seen = []
    take_batches(lambda inputs, labels: seen.append((inputs.tolist(), labels.tolist())), Recorder(lambda step: step))
    assert seen == BATCHES


def test_replayed_passes_are_counted_though_their_python_runs_once():
    def capture(step):
        result = step()
        return lambda: result

    counter = PassCounter()
    take_batches(lambda inputs, labels: counter.add(inputs.float().requires_grad_(), 1), Recorder(capture))
    assert (counter.images, counter.work) == (9, 18)
