"""FOSTER and TagFex have no golden numbers, so their parts are compared with plain NumPy and with worked cases."""

import numpy as np
import pytest
import torch
from scipy.special import log_softmax, softmax

from harness.checking.contract import finish
from harness.spec.settings import find_method
from harness.sweep.estimating.miniature import miniature_learner, small_settings, tiny_vit
from methods import Backbone, foster, herd, tagfex

LABELS = np.array([0, 3, 2, 4])


def numbers(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def cross_entropy(logits, labels):
    return -np.mean([log_softmax(row)[label] for row, label in zip(logits, labels, strict=True)])


def values(terms):
    return {name: float(term) for name, term in terms.items()}


def test_herding_follows_the_mean_and_keeps_a_small_class_whole():
    # The mean direction is about 40°: first 50°, then 20° to pull it back, then 90° rather than 0°.
    angles = torch.tensor([0.0, 90, 50, 20, 7, 8]).deg2rad()
    features = torch.stack([angles.cos(), angles.sin()], 1) * torch.tensor([1.0, 9, 2, 5, 1, 1])[:, None]
    chosen = herd(features[:4], torch.zeros(4), 2), herd(features, torch.tensor([1, 1, 1, 1, 0, 0]), 3)
    assert chosen[0] == [2, 3]
    assert (sorted(chosen[1][:2]), chosen[1][2:]) == ([4, 5], [2, 3, 1])


@pytest.mark.parametrize(("beta", "ratio"), [(0.96, 1.79), (0.97, 2.19)])
def test_class_weights(beta, ratio):
    weights = foster.class_weights(beta, old_classes=3, new_classes=2, exemplars=20)
    assert (weights[:3] / weights[-1]).tolist() == pytest.approx([ratio] * 3, abs=0.005)
    assert weights.mean().item() == pytest.approx(1)


def test_fosters_teacher_loss():
    logits, auxiliary, base, weights = numbers(0, 4, 5), numbers(1, 4, 5), numbers(2, 4, 3), np.linspace(0.5, 1.5, 5)
    ours = foster.teacher_loss(*map(torch.tensor, (logits, auxiliary, base, LABELS, weights)))
    assert values(ours) == pytest.approx(
        {
            "cls": cross_entropy(logits / weights, LABELS),
            "auxiliary": cross_entropy(auxiliary, LABELS),
            "distillation": -(softmax(base / 2, 1) * log_softmax(logits[:, :3] / 2, 1)).sum(1).mean(),
        }
    )


def test_fosters_student_loss():
    # The teacher says (1/2, 1/2), the weights make that (3/4, 1/4), and the student says (4/5, 1/5).
    student = torch.tensor([[2 * np.log(4), 0]])
    loss = foster.distillation_loss(student, torch.zeros(1, 2).double(), torch.tensor([1.5, 0.5]))
    assert loss.item() == pytest.approx(-0.75 * np.log(0.8) - 0.25 * np.log(0.2))


def test_the_contrastive_loss():
    left, right = numbers(0, 6, 4), numbers(1, 6, 4)
    s = [[u @ v / np.linalg.norm(u) / np.linalg.norm(v) / 0.2 for v in right] for u in left]
    rows = [-s[i][(i + 3) % 6] + np.log(sum(np.exp(s[i][j]) for j in range(6) if j != i)) for i in range(6)]
    assert tagfex.contrastive_loss(torch.tensor(left), torch.tensor(right)).item() == pytest.approx(np.mean(rows))


@pytest.mark.parametrize(("confidence", "gate_is_open"), [(3, True), (-9, False)])
def test_tagfexs_supervised_losses(confidence, gate_is_open):
    logits, auxiliary, merged = numbers(0, 4, 5), numbers(1, 4, 3), numbers(2, 4, 2)
    merged[[1, 3], [0, 1]] += confidence
    target, own = softmax(merged[[1, 3]] / 2, 1), softmax(logits[[1, 3], 3:] / 2, 1)
    ours = tagfex.supervised_losses(*map(torch.tensor, (logits, auxiliary, merged, LABELS)), gate=True)
    assert values(ours) == pytest.approx(
        {
            "cls": cross_entropy(logits, LABELS),
            "auxiliary": cross_entropy(auxiliary, [0, 1, 0, 2]),
            "merge": cross_entropy(merged[[1, 3]], [0, 1]),
            "transfer": gate_is_open * (target * np.log(target / own)).sum(1).mean(),
        }
    )


def test_a_batch_with_no_new_class_stays_finite():
    inputs = [torch.tensor(numbers(n, 2, width), requires_grad=True) for n, width in enumerate((5, 3, 2))]
    terms = tagfex.supervised_losses(*inputs, torch.tensor([0, 1]), gate=True)
    sum(terms.values()).backward()
    assert terms["merge"] == terms["transfer"] == 0
    assert all(tensor.grad.isfinite().all() for tensor in inputs)


def test_merge_attention_is_one_softmax_over_both_token_sets():
    attention = tagfex.MergeAttention(16).double()
    specific, agnostic = (torch.tensor(numbers(n, 1, 3, 16), requires_grad=True) for n in (0, 1))
    output = attention(specific, agnostic)
    with torch.no_grad():
        query, key, value = np.split((attention.specific_norm(specific[0]) @ attention.specific_qkv.T).numpy(), 3, 1)
        others = np.split((attention.agnostic_norm(agnostic[0]) @ attention.agnostic_kv.T).numpy(), 2, 1)
    key, value = np.vstack([key, others[0]]), np.vstack([value, others[1]])
    heads = [softmax(query[:, h] @ key[:, h].T / 2**0.5, 1) @ value[:, h] for h in np.split(np.arange(16), 8)]
    assert output[0].tolist() == pytest.approx(np.hstack(heads).mean(0))
    output.sum().backward()
    assert agnostic.grad is None


def test_the_weight_mix():
    specific, agnostic = (Backbone(tiny_vit()).copy() for _ in range(2))
    for network, value in ((specific, 2.0), (agnostic, 22.0)):
        for parameter in network.parameters():
            parameter.data.fill_(value)
    assert all(torch.allclose(p, torch.tensor(3.0)) for p in tagfex.mixed(specific, agnostic, 0.05).parameters())
    assert all((parameter == 2).all() for parameter in specific.parameters())


def test_weight_alignment():
    head = torch.nn.Linear(2, 4)
    head.weight.data = torch.tensor([[3.0, 4], [0, 1], [8, 0], [0, 4]])
    tagfex.align_weights(head, old_classes=2)
    assert head.weight.tolist() == [[3, 4], [0, 1], [4, 0], [0, 2]]


def test_fosters_new_head_holds_the_old_one_and_the_base_stays_frozen():
    entry = find_method("foster")
    learner = miniature_learner(entry, small_settings(entry, {"epochs": 0, "student_epochs": 1}))
    finish(learner)
    method = learner.method
    assert torch.equal(method.head.weight[:5, :48], method.base.head.weight)
    assert torch.equal(method.head.bias[:5], method.base.head.bias)
    assert method.student is None
    assert len(learner.memory) == 7 * 3
