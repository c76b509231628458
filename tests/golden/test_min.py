"""MiN against its authors' code, and what those numbers cannot show."""

import pytest
import torch
from golden_support import assert_close, backbone, golden, stored
from msgspec.structs import replace
from watched_task import WatchedTask

from harness.engine.monitor import unwatched
from harness.spec.settings import find_method
from harness.sweep.estimating.miniature import miniature_learner
from methods import cosines
from methods.min import MiN, MiNSettings, NoiseLayers

SETTINGS = MiNSettings(
    **{"batch_size": 20, "bottleneck": 8, "projection_dim": 200, "ridge": 2, "epochs": 3, "lr": 0.5},
    **{"weight_decay": 0.01, "first_epochs": 4, "first_lr": 0.03, "first_weight_decay": 0.02},
)
PAPER = replace(
    SETTINGS,
    **{"sample_noise": True, "silent_tasks": 0, "first_task_tuning": False, "learn_mixture": True},
    **{"mixture_reference": "current", "mixture_temperature": 2, "epochs": 1, "first_epochs": 1},
)


@pytest.mark.parametrize(("run", "size"), [("", 4), ("six.", 2)], ids=["three tasks", "six tasks"])
def test_golden(run, size):
    numbers, method, compared = golden("min"), MiN(SETTINGS, backbone(), 12), set()
    layers = method.layers
    layers.down.copy_(numbers["init.down"].mT)
    layers.up.copy_(numbers["init.up"].mT)
    method.projection.copy_(numbers["init.projection"])
    for t in range(12 // size):
        task = WatchedTask(method, t, size)
        method.begin_task(task.classes)
        method.learn(task)

        test = stored("test", 0, 6 * task.classes.stop)
        ours = {"prototype": method.prototypes[t], "ridge_weight": method.output_weight}
        ours |= {"test.features": test.features(layers), "test.scores": method.score(test)}
        ours |= {"test.predictions": method.score(test).argmax(1)}
        if t == 0:
            (phase,) = task.phases
            ours |= {"loss.cls": phase.losses["cls"], "aux.weight": phase.trained[-2], "aux.bias": phase.trained[-1]}
            ours |= {"linear.weight": layers.weight, "linear.bias": layers.bias}
            for part in ("weight", "bias"):
                norms = torch.stack([getattr(norm, part) for norm in layers.norms])
                ours |= {f"norm1.{part}": norms[:-1:2], f"norm2.{part}": norms[1::2], f"norm.{part}": norms[-1]}
        elif t == 1:
            assert task.phases == []
        else:
            (phase,) = task.phases
            ours |= {"loss.cls": phase.losses["cls"], "aux.weight": phase.trained[-1]}
            ours |= {
                "generator.weight": layers.generator_weights[-1][0],
                "generator.bias": layers.generator_biases[-1][1],
            }
            ours |= {"ridge_weight_first": phase.state["output_weight"]}
            assert_close(layers.mixture, numbers[f"{run}task{t}.mixture"][2:], 2e-4)
        for name, value in ours.items():
            if (key := f"{run}task{t}.{name}") in numbers:
                assert_close(value, numbers[key], 2e-4 if numbers[key].is_floating_point() else 0)
                compared.add(key)
    # We skip the second task's training, and the two solves whose results nothing reads.
    skipped = ("task1.loss.cls", "task1.aux.weight", "task0.ridge_weight_first", "task1.ridge_weight_first", "mixture")
    assert compared == {key for key in numbers if key.startswith(f"{run}task") and not key.endswith(skipped)}


def test_each_image_is_absorbed_in_three_new_crops_and_once_in_the_test_view(monkeypatch):
    absorbed, absorb = [], MiN.absorb
    monkeypatch.setattr(MiN, "absorb", lambda self, *rows: (absorbed.append(rows[0]), absorb(self, *rows)))
    learner = miniature_learner(find_method("min"), replace(SETTINGS, first_epochs=0))
    learner.learn_next_task(unwatched(learner.backbone.device))
    crops, test_view = absorbed
    assert len(crops.unique(dim=0)) == 3 * 18
    pixels = next(learner.test_features.loader.evaluation(learner.sequence.train[:18], 18))
    assert_close(test_view, learner.backbone(pixels), 1e-5)
    assert learner.method.gram.dtype == torch.float64


def test_the_ranges_of_the_fixed_projections():
    torch.manual_seed(0)
    method = MiN(SETTINGS, backbone(), 12)
    for tensor, fan in ((method.layers.down, 8), (method.layers.up, 48), (method.projection, 200)):
        assert 0.99 < tensor.abs().max() * fan**0.5 <= 1
    normal = NoiseLayers(backbone(), replace(SETTINGS, noise_projections="normal"))
    assert [normal.down.std().item(), normal.up.std().item()] == pytest.approx([1, 1], abs=0.05)


@torch.no_grad()
def test_sampled_noise_has_the_generators_mean_and_spread_and_is_off_in_scoring():
    torch.manual_seed(0)
    layers, token = NoiseLayers(backbone(), PAPER), torch.randn(48)
    layers.add_generators()
    layers.generator_weights[0].normal_()
    layers.generator_biases[0].normal_()
    mean, spread = layers.generator_weights[0][:, 0] @ layers.down[0] @ token + layers.generator_biases[0][:, 0]
    assert_close(layers.eval().hooks()[0].after(token), token + layers.up[0] @ mean, 1e-5)
    drawn = layers.train().hooks()[0].after(token.expand(20_000, -1))
    assert_close(drawn.mean(0), token + layers.up[0] @ mean, 0.02)
    assert_close(drawn.std(0), (layers.up[0] * spread).norm(dim=1), 0.02)


@pytest.mark.parametrize("epochs", [0, 1])
def test_the_papers_mixture_starts_from_the_current_task_and_is_learned(epochs):
    torch.manual_seed(0)
    method = MiN(replace(PAPER, epochs=epochs), backbone(), 12)
    for t in range(2):
        task = WatchedTask(method, t)
        method.begin_task(task.classes)
        current = task.images.features(method.layers).mean(0)
        method.learn(task)
    start = (torch.tensor([cosines(current, method.prototypes)[0], 1]) / 2).softmax(0)
    assert torch.allclose(method.layers.mixture, start, atol=1e-6) == (epochs == 0)
    assert method.layers.generator_weights[0].any()
