"""The training loop, against torch's own optimisers in a plain loop."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from torch import nn

from methods import Group, adam, adamw, cosine_schedule, step_schedule, train, warmed_up
from methods.core import cuda_graphs
from methods.parts.drift import follow_drift

BATCHES = [(torch.tensor([1.0, 2.0]) * n, torch.tensor([n, -n])) for n in (1, 2, 3)]


def a_task(**more):
    monitor = Mock(end_epoch=lambda: False)
    return Mock(
        open_phase=None,
        **{"index": 0, "monitor": monitor, "cuda_graphs": False, "generator": lambda stream: torch.Generator()} | more,
    )


def fit(task, weight, loss=None, **options):
    loss = loss or (lambda inputs, labels: (weight * inputs - labels).square().sum())
    train(task, "fit", groups=[Group(weight, 0.01, 0.1)], batches=BATCHES, loss=loss, epochs=3, **options)
    return weight.detach()


def ones():
    return nn.Parameter(torch.ones(2))


@pytest.mark.parametrize(("ours", "theirs"), [(adam, torch.optim.Adam), (adamw, torch.optim.AdamW)])
def test_adam_with_clipping_and_a_schedule_by_step(ours, theirs):
    weight = ones()
    optimiser = theirs([weight], 0.01, weight_decay=0.1)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 9)
    for inputs, labels in BATCHES * 3:
        optimiser.zero_grad()
        (weight * inputs - labels).square().sum().backward()
        nn.utils.clip_grad_norm_(weight, 20.0)
        optimiser.step()
        scheduler.step()
    torch.testing.assert_close(fit(a_task(), ones(), optimizer=ours, clip_norm=20.0, schedule_by="step"), weight)


def test_schedules():
    assert [step_schedule([1, 3], 0.5)(epoch, 4) for epoch in range(4)] == [1, 0.5, 0.5, 0.25]
    assert [warmed_up(cosine_schedule, 2)(epoch, 4) for epoch in range(4)] == [0.5, 1, 1, 0.5]


def test_a_parameter_without_a_gradient_is_reported():
    task, layer = a_task(), nn.Linear(2, 1)
    groups = [Group(layer, 0.1)]
    train(task, "fit", groups=groups, batches=BATCHES, loss=lambda *batch: layer.weight.sum(), epochs=1)
    assert list(task.monitor.found_idle.call_args.args[0]) == ["Linear.bias"]


def test_fp16_saves_small_gradients_and_skips_steps_that_overflow():
    def moved(task, size):
        weight = nn.Parameter(torch.zeros(2))
        return fit(task, weight, lambda *batch: size * weight.half().float().sum())

    assert not moved(a_task(), 1e-8).any()
    assert moved(a_task(dtype=torch.float16), 1e-8).all()
    task = a_task(dtype=torch.float16)
    assert moved(task, 100.0).isfinite().all()
    assert "skipped" in task.note.call_args.args[0]


@pytest.mark.parametrize(("reads_epoch", "fused", "captures"), [(False, True, 1), (True, True, 3), (False, False, 3)])
def test_a_graph_is_captured_again_only_when_what_it_holds_changes(monkeypatch, reads_epoch, fused, captures):
    recorder = Mock(warm_up=lambda step: step(), capture=Mock(side_effect=lambda step: step))
    monkeypatch.setattr(cuda_graphs, "GraphRecorder", lambda: recorder)

    def result(task):
        weight = ones()
        loss = (lambda inputs, labels, epoch: (lambda: epoch)() * weight.square().sum()) if reads_epoch else None
        return fit(task, weight, loss, optimizer=lambda groups: torch.optim.SGD(groups, fused=fused))

    torch.testing.assert_close(result(a_task(cuda_graphs=True)), result(a_task()))
    assert recorder.capture.call_count == captures


@pytest.mark.parametrize(("sigma", "paired", "notes"), [(1.0, False, 1), (1.0, True, 0), (100.0, False, 0)])
def test_unpaired_drift_is_noted_where_it_misplaces_means(sigma, paired, notes):
    before = torch.tensor([[0.0, 1], [4, 1], [0, 1], [4, 1]])
    task, gaussians = a_task(), SimpleNamespace(means=torch.tensor([[0.0, 0], [4, 0]]).double())
    follow_drift(task, gaussians, before, before, sigma, paired)
    assert task.note.call_count == notes
