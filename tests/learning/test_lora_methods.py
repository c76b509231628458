"""SLCA, InfLoRA, SD-LoRA and MACIL: what their golden numbers cannot tell, and their other settings."""

import math
from collections import Counter

import pytest
import torch
from torch.nn import functional as F

from harness.engine.loader import Loader
from harness.engine.monitor import unwatched
from harness.spec.settings import find_method, recipes_of
from harness.sweep.estimating.miniature import miniature_learner, small_settings, synthetic_sequence
from methods import ClassGaussians, macil, slca
from methods.inflora import InfLoRASettings, Spectrum, directions_needed, free_spectrum, late_quarter_cosine
from methods.parts.gaussians import _Replay, scales_by_age
from methods.slca import normalised_logits

pytestmark = pytest.mark.slow


def learner_for(name, sizes=(3, 2, 2), **given):
    entry = find_method(name)
    quick = {"epochs": 1} | ({"head_epochs": 1, "head_samples": 8} if name in ("slca", "macil") else {})
    quick |= {"first_epochs": 1} if name == "macil" else {}
    return miniature_learner(entry, small_settings(entry, quick | given), synthetic_sequence(sizes, train=4))


def learn(learner, tasks=1):
    monitor = unwatched(learner.backbone.device)
    for _ in range(tasks):
        learner.learn_next_task(monitor)
    return monitor._history


def paper_preset(name):
    return recipes_of(find_method(name)).presets["paper"]


def random(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)))


@pytest.mark.parametrize(
    ("name", "settings", "sizes", "train_view", "test_view"),
    [
        ("slca", {}, (2, 2), 1, 1),
        ("sd_lora", {}, (2, 2), 1, 0),
        ("inflora", {}, (2, 2, 2), 3, 0),
        ("inflora", {}, (2, 2), 2, 0),
        ("macil", {}, (2, 2), 3, 2),
        ("macil", {"paired_drift": True}, (2, 2), 1, 2),
        ("macil", {"covariance_weight": 0}, (2, 2), 3, 1),
    ],
)
def test_how_often_the_second_task_sees_each_view(name, settings, sizes, train_view, test_view, monkeypatch):
    learner, calls = learner_for(name, sizes, **settings), Counter()
    learn(learner)
    for view in ("training", "evaluation"):
        real = getattr(Loader, view)
        monkeypatch.setattr(Loader, view, lambda *given, view=view, real=real: calls.update([view]) or real(*given))
    learn(learner)
    assert (calls["training"], calls["evaluation"]) == (train_view, test_view)


@pytest.mark.parametrize(
    ("settings", "passes"),
    [
        ({}, 7),
        ({"paired_drift": True}, 5),
        ({"covariance_weight": 0}, 6),
        ({"covariance_weight": 0, "patch_weight": 0}, 5),
    ],
)
def test_macil_skips_the_passes_of_a_term_that_is_off(settings, passes):
    learner = learner_for("macil", (2, 2), **settings)
    learn(learner)
    before = learner.backbone.passes.work
    learn(learner)
    assert learner.backbone.passes.work - before == 8 * passes


@pytest.mark.parametrize(
    ("name", "tensor", "deviation", "bound"),
    [
        ("slca", "raw_heads.0.weight", 0.02, None),
        ("slca", "raw_heads.0.bias", 0, 0),
        ("inflora", "heads.0.weight", (3 * 48) ** -0.5, 48**-0.5),
        ("inflora", "heads.0.bias", (3 * 48) ** -0.5, 48**-0.5),
        ("sd_lora", "heads.0.weight", 48**-0.5, (3 / 48) ** 0.5),
        ("sd_lora", "heads.0.bias", 0, 0),
        ("sd_lora", "lora.down", (3 * 48) ** -0.5, 48**-0.5),
        ("macil", "head_rows.0", 0.02, None),
        ("macil", "lora.down", (3 * 48) ** -0.5, 48**-0.5),
    ],
)
def test_initial_distributions(name, tensor, deviation, bound):
    method = learner_for(name).method
    method.begin_task(range(2000))
    values = method.state()[tensor]
    assert values.std().item() == pytest.approx(deviation, rel=0.05)
    assert values.abs().max() > 3 * deviation if bound is None else values.abs().max() <= bound


def test_each_replay_epoch_has_new_samples_in_a_new_order():
    gaussians = ClassGaussians(4, jitter=1e-4)
    gaussians.add_classes(random(12, 4), torch.arange(12) % 3, range(3))
    replay = _Replay(gaussians, 16, torch.Generator().manual_seed(0), None)
    (samples, labels), (next_samples, next_labels) = (map(torch.cat, zip(*replay, strict=True)) for _ in range(2))
    assert labels.bincount().tolist() == next_labels.bincount().tolist() == [16] * 3
    assert not torch.equal(labels, next_labels)
    assert torch.cdist(samples, next_samples).min() > 1e-2


def test_classes_can_be_measured_again():
    gaussians, labels = ClassGaussians(4, jitter=1e-4), torch.arange(12) % 3
    gaussians.add_classes(random(12, 4), labels, range(3))
    means, factors = gaussians.means, gaussians.factors
    gaussians.keep_first(1)
    gaussians.add_classes(random(12, 4) + 1, labels, range(1, 3))
    torch.testing.assert_close(
        gaussians.means - means, torch.tensor([[0.0], [1], [1]]).double().expand(3, 4), atol=1e-6, rtol=0
    )
    torch.testing.assert_close(gaussians.factors, factors, atol=1e-3, rtol=0)


def test_alignment_follows_tasks_of_unequal_size():
    logits, tasks = torch.tensor([[2.0, 3, 6, 1], [0, 0, 0, 1e-7]]), [range(3), range(3, 4)]
    torch.testing.assert_close(normalised_logits(logits, tasks, 0.1), logits / torch.tensor([[0.4], [1.5e-8]]))
    assert scales_by_age(torch.tensor([0, 0, 0, 1])).tolist() == pytest.approx([0.95, 0.95, 0.95, 1])


def test_slca_replaces_the_final_norm_of_its_copy_alone():
    fresh, kept = (learner_for("slca", final_norm=kind).method for kind in ("fresh", "pretrained"))
    assert (fresh.network.vit.norm.eps, fresh.backbone.vit.norm.eps, kept.network.vit.norm.eps) == (1e-5, 1e-6, 1e-6)


@pytest.mark.parametrize(("kind", "parts"), [("task_mean", [range(3), range(3, 5)]), ("whole", [range(5)])])
def test_slca_logit_norm(kind, parts, monkeypatch):
    used = []
    monkeypatch.setattr(slca, "normalised_logits", lambda logits, parts, temperature: used.append(parts) or logits)
    learn(learner_for("slca", logit_norm=kind), 2)
    assert used[0] == parts


@pytest.mark.parametrize(
    ("energies", "first_task", "count"),
    [([0.5, 0.3, 0.1], False, 0), ([90, 9.5, 0.5], False, 2), ([99.5, 0.5], True, 1), ([60, 30, 9.5, 0.5], True, 2)],
)
def test_inflora_counts_directions(energies, first_task, count):
    spectrum = Spectrum(None, torch.tensor(energies), torch.tensor(100.0))
    assert directions_needed(spectrum, 0.99, first_task) == count


def test_inflora_has_the_full_rate_in_a_single_epoch():
    assert late_quarter_cosine(0, 1) == 1


def test_inflora_as_in_the_paper_decomposes_the_projected_tokens():
    tokens, used = random(6, 40).double(), F.normalize(random(6, 1).double(), dim=0)
    free = torch.eye(6) - used @ used.T
    spectrum = free_spectrum(tokens @ tokens.T, free, InfLoRASettings(decomposed="tokens"))
    left, values, _ = torch.linalg.svd(free @ tokens)
    torch.testing.assert_close(spectrum.energies, values.square())
    torch.testing.assert_close((spectrum.directions @ left).abs(), torch.eye(6).double())
    torch.testing.assert_close(spectrum.total_energy, tokens.square().sum())


@pytest.mark.parametrize("preset", [False, True])
def test_inflora_stays_out_of_used_directions_when_few_are_free(preset):
    learner = learner_for("inflora", rank=4, **paper_preset("inflora") if preset else {})
    method, downs = learner.method, []
    basis = torch.linalg.qr(random(48, 2)).Q
    method.free[:] = basis @ basis.T
    method.train_lora = lambda task: downs.append(method.lora.down.clone())
    assert "fewer free directions than the rank" in learn(learner).notes[0]
    length = 1.0 if preset else 3**-0.5
    expected = torch.tensor([length, length, 0, 0]).expand(12, 1, 4)
    torch.testing.assert_close(downs[0].norm(dim=3), expected, atol=1e-4, rtol=0)
    torch.testing.assert_close((downs[0] @ basis).norm(dim=3), expected, atol=1e-4, rtol=0)


def test_sd_lora_goes_past_21_tasks_and_a_pair_that_stayed_zero():
    method = learner_for("sd_lora").method
    for index in range(23):
        method.begin_task(range(index, index + 1))
    assert len(method.lora.magnitudes) == 23
    assert not method.lora.change().any()


def test_sd_lora_restores_its_trained_magnitudes():
    learner, restored = learner_for("sd_lora", epochs=3, lr=0.1), learner_for("sd_lora")
    learn(learner, 2)
    restored.restore(2, learner.method.state(), [], {})
    assert (learner.method.lora.magnitudes != 0.8).all()
    assert torch.equal(restored.method.lora.magnitudes, learner.method.lora.magnitudes)


def test_sd_lora_as_in_the_paper_adds_unit_directions():
    learner = learner_for("sd_lora", **paper_preset("sd_lora"))
    lora = learner.method.lora
    learn(learner)
    # Adam's first step has the size of the rate.
    assert abs(lora.magnitudes.item() - 1) == pytest.approx(0.008, rel=1e-2)
    first = lora.change().detach() / lora.magnitudes.item()
    learner.method.begin_task(range(3, 5))
    for direction in (first, lora.change() - first):
        torch.testing.assert_close(torch.linalg.matrix_norm(direction), torch.ones(12, 2))


def test_macil_distance_has_its_two_small_constants():
    factors = macil.metric_factor(torch.zeros(2, 2).double())[None]
    apart, together = torch.eye(2), torch.ones(2, 2)
    loss = macil.covariance_loss(apart, together, torch.tensor([0, 0]), factors)
    assert loss.item() == pytest.approx((math.sqrt(2e-6 + 1e-8) - math.sqrt(1e-8)) / 2, rel=1e-5)


def test_macil_batch_with_no_pair():
    student = random(3, 4).requires_grad_()
    loss = macil.covariance_loss(student, random(3, 5)[:, :4], torch.arange(3), torch.eye(4).expand(3, 4, 4))
    loss.backward()
    assert loss == 0
    assert not student.grad.any()


def test_macil_decays_the_pair_and_only_the_new_rows():
    plain, decayed = (learner_for("macil", head_epochs=0, weight_decay=decay) for decay in (0, 10))
    learn(plain), learn(decayed)
    first_rows = decayed.method.head_rows[0].clone()
    # The one step took a tenth off the initial rows and off the down-projection.
    assert (plain.method.head_rows[0] - first_rows).std().item() == pytest.approx(0.1 * 0.02, rel=0.2)
    torch.testing.assert_close(decayed.method.lora.change(), 0.9 * plain.method.lora.change(), atol=1e-7, rtol=1e-4)
    learn(decayed)
    assert torch.equal(decayed.method.head_rows[0], first_rows)


@pytest.mark.parametrize("paired", [False, True])
def test_macil_drift_of_an_untrained_pair_is_zero_only_if_paired(paired):
    learner = learner_for("macil", epochs=0, paired_drift=paired)
    learn(learner)
    means = learner.method.gaussians.means.clone()
    learn(learner)
    assert torch.equal(learner.method.gaussians.means[:3], means) == paired


@pytest.mark.parametrize(
    ("weights", "terms"),
    [((1, 0.4), {"cov", "patch"}), ((0, 0.4), {"patch"}), ((1, 0), {"cov"}), ((0, 0), set())],
)
def test_macil_terms_start_at_zero_and_can_be_switched_off(weights, terms):
    learner = learner_for("macil", epochs=2, covariance_weight=weights[0], patch_weight=weights[1])
    curves = next(curve.terms for curve in learn(learner, 2).loss_curves[1:] if curve.phase == "lora")
    assert set(curves) - {"cls", "total"} == terms
    assert all(curves[term][0] == 0 < curves[term][1] for term in terms)
