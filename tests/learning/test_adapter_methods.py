"""What the authors' golden numbers cannot detect, worked out on small cases."""

import math

import numpy as np
import pytest
import torch
from support import result_of, saved_tensors

import harness
from harness.checking.contract import finish
from harness.spec.settings import find_method
from harness.sweep.estimating.miniature import miniature_learner, small_settings, tiny_vit
from methods import Adapter, Backbone, ClassGaussians, estimate_drift, ranpac, ssiat
from methods.rsiat import Projector, RSIATSettings, alignment_loss, orthogonality_loss, steering_loss

pytestmark = pytest.mark.slow

DIAGONAL = torch.tensor([[1.0, 0], [1, 1], [0, 1]])
HALF = math.sqrt(0.5)


def learned(method, **given):
    entry = find_method(method)
    learner = miniature_learner(entry, small_settings(entry, given))
    return finish(learner)[-1], learner


@pytest.mark.parametrize(
    ("labels", "negative", "expected"),
    [
        ([0, 0, 1], "hinge", (1 - HALF) + 2 * (HALF - 0.5) / 2),
        ([0, 0, 1], "shifted", (1 - HALF) + 2 * (2 + HALF) / 2),
        ([0, 0, 0], "hinge", (3 - 2 * HALF) / 3),
        ([0, 1, 2], "hinge", 2 * 2 * (HALF - 0.5) / 3),
    ],
)
def test_the_steering_loss_with_and_without_pairs(labels, negative, expected):
    settings = RSIATSettings(rs_negative_weight=2, rs_margin=0.5, rs_negative=negative)
    assert steering_loss(DIAGONAL, torch.tensor(labels), settings).item() == pytest.approx(expected)
    assert steering_loss(DIAGONAL[:1], torch.tensor([0]), settings) == 0


def test_orthogonality_is_signed_as_released_and_absolute_in_the_paper():
    prototypes, features = torch.tensor([[1.0, 0]]), torch.tensor([[-2.0, 0], [0, 3]])
    assert orthogonality_loss(prototypes, features, RSIATSettings()) == -0.5
    assert orthogonality_loss(prototypes, features, RSIATSettings(orth_absolute=True)) == 0.5


def test_alignment_reductions():
    assert alignment_loss(DIAGONAL, 0 * DIAGONAL, RSIATSettings()).item() == pytest.approx(4 / 6)
    paper = RSIATSettings(align_reduction="squared_norm")
    assert alignment_loss(DIAGONAL, 0 * DIAGONAL, paper).item() == pytest.approx(4 / 3)


def test_how_the_projector_starts():
    features = torch.randn(5, 16)
    assert torch.equal(Projector(16, RSIATSettings(projector_init="identity"))(features), features)
    assert (Projector(16, RSIATSettings())(features) - features - 0.5).abs().max() < 0.1
    assert (Projector(16, RSIATSettings(skip_connection=False))(features) - 0.5).abs().max() < 0.1


def test_far_classes_move_by_the_plain_mean_and_near_ones_with_their_neighbours():
    before, moves = torch.tensor([[0.0, 0], [100, 0]]), torch.tensor([[1.0, 0], [0, 3]])
    drift = estimate_drift(torch.tensor([[0.0, 0], [0, 500]]), before, before + moves, sigma=4)
    near = np.array([1 + 1e-5, 3e-5]) / (1 + 2e-5)
    assert drift.shift.numpy() == pytest.approx(np.array([near, [0.5, 1.5]]), rel=1e-9)
    assert drift.share_above_floor == pytest.approx(0.5, abs=1e-4)


def test_means_are_scaled_by_age_also_with_unequal_tasks(monkeypatch):
    calls = []
    monkeypatch.setattr(ssiat, "retrain_head", lambda *parts, mean_scales, **others: calls.append(mean_scales.tolist()))
    learned("ssiat")
    assert calls[0] == pytest.approx([0.95] * 3 + [1] * 2)
    assert calls[1] == pytest.approx([0.9 + 0.1 / 3] * 3 + [0.9 + 0.2 / 3] * 2 + [1] * 2)


@pytest.mark.parametrize("diagonal", [False, True])
def test_samples_have_the_scaled_mean_and_the_covariance(diagonal):
    rows = torch.tensor([[1.0, 2], [3, 5], [8, 5]])
    gaussians = ClassGaussians(2, jitter=0.5, diagonal=diagonal)
    gaussians.add_classes(rows, torch.zeros(3), range(1))
    samples = gaussians.sample(100_000, torch.Generator().manual_seed(0), torch.tensor([0.5]))[0]
    assert samples.mean(0).tolist() == pytest.approx([2, 2], abs=0.05)
    across = 0 if diagonal else 4.5
    assert samples.T.cov().flatten().tolist() == pytest.approx([13.5, across, across, 3.5], abs=0.2)


@pytest.mark.parametrize("paired", [False, True])
def test_released_drift_compares_different_crops_of_shuffled_images(monkeypatch, paired):
    same = []

    def spy(task, gaussians, before, after, *settings, **named):
        same.append(torch.equal(before, after))

    monkeypatch.setattr(ssiat, "follow_drift", spy)
    learned("ssiat", epochs=0, paired_drift=paired)
    assert same == [paired, paired]


def test_dropout_drops_a_tenth_and_only_in_training():
    torch.manual_seed(0)
    adapter = Adapter(Backbone(tiny_vit()), bottleneck=48, scale=1.0)
    adapter.down_bias.data.fill_(1)
    adapter.up_weight.data[:] = torch.eye(48)
    tokens = torch.zeros(50, 10, 48)
    dropped = adapter.hooks()[0].beside_mlp(tokens)
    assert (dropped == 0).float().mean().item() == pytest.approx(0.1, abs=0.01)
    assert dropped.max().item() == pytest.approx(1 / 0.9)
    assert (adapter.eval().hooks()[0].beside_mlp(tokens) == 1).all()


def test_orthogonality_alone_changes_nothing_unless_it_is_on_the_new_features(small):
    def state(**given):
        record = harness.run("rsiat", **small, set={"rs_weight": 0, "align_weight": 0, "head_epochs": 1} | given)
        return result_of(record)["accuracy"], saved_tensors(f"runs/{record['run']}")["adapter.up_weight"]

    assert state(orth_weight=0) == state(orth_weight=5) != state(orth_weight=5, orth_features="new")


@pytest.mark.parametrize(
    ("method", "changes"),
    [
        (
            "rsiat",
            ["rs_negative=shifted", "orth_features=new", "projector_reset=1", "warmup_epochs=0", "skip_connection=0"],
        ),
        ("mos", ["pulls=per_step", "separation_weight=0", "head_epochs=0", "ensemble=0", "covariance=diagonal"]),
        ("ease", ["plain_weight=1", "first_task_only=1", "divide_alpha=0", "normalise_spaces=0", "resynthesise=0"]),
        ("ranpac", ["scoring=cosine"]),
    ],
)
def test_each_switch_has_an_effect(method, changes):
    base = {"rsiat": {"head_epochs": 1, "rs_margin": 0.99}, "mos": {"head_epochs": 1}}.get(method, {})
    default, _ = learned(method, **base)
    for change in changes:
        assert not torch.equal(learned(method, **base | dict([change.split("=")]))[0], default), change


@pytest.mark.parametrize("rows", [10, 60])
def test_one_decomposition_equals_seventeen_solves(rows):
    torch.manual_seed(0)
    inputs, targets, cut = torch.randn(rows, 20).double(), torch.randn(rows, 3).double(), rows * 4 // 5
    fit = inputs[:cut]
    solutions = (
        torch.linalg.solve(fit.T @ fit + r * torch.eye(20).double(), fit.T @ targets[:cut])
        for r in ranpac.RIDGE_CANDIDATES
    )
    expected = [(inputs[cut:] @ solution - targets[cut:]).square().mean().item() for solution in solutions]
    assert ranpac.holdout_errors(inputs, targets).tolist() == pytest.approx(expected, rel=1e-5)


def test_a_nan_never_wins_the_ridge_search():
    errors = torch.ones(17, dtype=torch.float64)
    errors[0], errors[10], errors[12] = math.nan, 0.5, 0.5
    assert ranpac.best_ridge(errors, floor=0) == 100
    assert ranpac.best_ridge(errors, floor=101) == 10_000
    with pytest.raises(ArithmeticError):
        ranpac.best_ridge(errors * math.nan, floor=0)
