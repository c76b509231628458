"""CaRE against its authors' code, and what those numbers cannot show."""

import pytest
import torch
from golden_support import assert_close, backbone, covariances, golden, stored
from msgspec.structs import replace
from torch.nn import functional as F
from watched_task import WatchedTask

from methods.care import CaRE, CaRESettings
from methods.tuna import entropy

FULL = CaRESettings(
    **{"batch_size": 20, "bottleneck": 4, "shared_bottleneck": 8, "dropout": 0.0, "experts_per_router": 2},
    **{"epochs": 9, "lr": 0.3, "weight_decay": 2e-3, "scale": 4, "head_epochs": 7, "head_lr": 0.05},
)
PLAIN = replace(FULL, probe_loss="plain", margin=0.3, covariance="diagonal")


def as_golden(prefix, module):
    """A module's tensors under the golden file's names."""
    return {
        f"{prefix}.{name.replace('down.norm', 'norm').replace('gain', 'scale').replace('_', '.')}": tensor
        for name, tensor in module.named_parameters()
    }


@pytest.mark.parametrize(
    ("settings", "run", "tasks"),
    [pytest.param(FULL, "", 3, marks=pytest.mark.slow), (PLAIN, "plain.", 2)],
    ids=["full", "plain"],
)
def test_golden(settings, run, tasks):
    numbers, method, compared = golden("care"), CaRE(settings, backbone(), 12), set()
    for t in range(tasks):
        task = WatchedTask(method, t)
        method.begin_task(task.classes)
        expert = method.experts[t]
        inputs = as_golden(f"expert{t}", expert.adapter) | as_golden(f"probe{t}", expert.probe)
        inputs |= {f"router{t}.weight": expert.router_weight, f"head{t}": method.head.weight[-4:]}
        for name, tensor in (inputs | (as_golden("shared", method.shared) if t == 0 else {})).items():
            tensor.data.copy_(numbers.get(f"init.{name}", tensor.data))
        method.learn(task)

        ours = (
            as_golden("shared", method.shared) | as_golden("expert", expert.adapter) | as_golden("probe", expert.probe)
        )
        ours |= {"router.weight": expert.router_weight, "router.bias": expert.router_bias}
        ours |= phases_of(task) | scoring_of(method, stored("test", 0, 24 * (t + 1)))
        ours["means"] = method.gaussians.means[-4:]
        ours["covs"] = covariances(method.gaussians) if settings is FULL else method.gaussians.factors[-4:].square()
        for name, value in ours.items():
            if (key := f"{run}task{t}.{name}") in numbers:
                tolerance = 1e-3 if {"shared", "expert", "probe", "router"} & set(name.split(".")[:-1]) else 3e-4
                assert_close(value, numbers[key], tolerance if numbers[key].is_floating_point() else 0)
                compared.add(key)
    # The entropies inside a pass are not kept. Their choices decide the free pass's features.
    others = {"task2.test.entropies", "task3.start.expert.scale"}
    assert compared == {key for key in numbers if key.startswith(f"{run}task")} - others
    if settings is FULL:
        method.begin_task(range(12, 16))
        assert_close(method.experts[3].adapter.gain, numbers["task3.start.expert.scale"], 1e-3)


def phases_of(task):
    found = {}
    for number, phase in enumerate(task.phases[::2]):
        ours = {f"loss.{term}": values for term, values in phase.losses.items()} | {"head": phase.state["head.weight"]}
        if task.index == 0:
            return ours
        aligning = task.phases[2 * number + 1]
        ours |= {"loss.align": aligning.losses["cls"], "head_aligned": aligning.state["head.weight"]}
        ours["shared.scale"] = phase.state["shared.gain"]
        ours["expert.scale"] = phase.state[f"experts.{task.index}.adapter.gain"]
        found |= {f"phase{number + 1}.{name}": value for name, value in ours.items()}
    return found


def scoring_of(method, test):
    settings = method.settings
    *forced, free = [test.features(mixture) for mixture in method.passes]
    ours = {"scores": method.score(test), "test.free_features": free, "test.forced_features": torch.stack(forced, 1)}
    ours["test.chosen_pass"] = torch.stack([entropy((4 * method.head(f)).softmax(1)) for f in forced]).argmin(0)
    method.settings = replace(settings, single_pass=True)
    ours["single_pass_scores"] = method.score(test)
    method.settings = settings
    return ours


def grown(sizes, **changes):
    torch.manual_seed(0)
    method = CaRE(CaRESettings(**changes), backbone(), sum(sizes))
    for size in sizes:
        method.begin_task(range(method.seen_classes, method.seen_classes + size))
    return method


def adapted(adapter, tokens):
    """The first block's, with nothing folded."""
    return adapter.gain[0] * F.linear(
        normed_linear(adapter.down, tokens).relu(), adapter.up_weight[0], adapter.up_bias[0]
    )


def normed_linear(layer, tokens):
    normed = F.layer_norm(tokens, [48], layer.norm_weight[0], layer.norm_bias[0], eps=1e-5)
    return F.linear(normed, layer.weight[0], layer.bias[0])


@pytest.mark.parametrize("route_from", ["expert", "token"])
@pytest.mark.parametrize("forced", [False, True])
@torch.no_grad()
def test_six_uneven_tasks_route_as_one_expert_at_a_time_would(route_from, forced):
    method = grown([5, 3, 4, 3, 6, 2], route_from=route_from)
    for parameter in method.parameters():
        parameter.add_(0.2 * torch.randn_like(parameter))
    # Tokens this small show the LayerNorm's epsilon.
    images = 3e-3 * torch.randn(16, 5, 48)
    mixed = method.passes[-2 if forced else -1].hooks()[0].beside_mlp(images)
    for tokens, ours in zip(images, mixed, strict=True):
        outputs = [adapted(expert.adapter, tokens) for expert in method.experts]
        read = [output[0] if route_from == "expert" else tokens[0] for output in outputs]
        doubts = [entropy(normed_linear(expert.probe, read[j]).softmax(0)) for j, expert in enumerate(method.experts)]
        chosen = [5, min(range(5), key=doubts.__getitem__)] if forced else sorted(range(6), key=doubts.__getitem__)[:2]
        expected = adapted(method.shared, tokens)
        for j in chosen:
            scores = F.linear(read[j], method.experts[j].router_weight[0], method.experts[j].router_bias[0])
            best, experts = scores.topk(min(3, j + 1))
            expected += sum(gate * outputs[i] for gate, i in zip(best.softmax(0), experts, strict=True))
        assert_close(ours, expected, 1e-5)


@torch.no_grad()
def test_frozen_experts_have_dropout_in_training_only():
    method, tokens = grown([4, 4]), torch.randn(2, 5, 48)
    method.experts[0].adapter.gain.fill_(1)
    for training in (True, False):
        block = method.passes[1].train(training).hooks()[0].beside_mlp
        assert torch.equal(block(tokens), block(tokens)) != training


def test_the_initial_distributions():
    expert = grown([30, 30]).experts[1]
    uniform = {48: (expert.adapter.down.weight, expert.probe.weight, expert.probe.bias), 16: [expert.adapter.up_weight]}
    assert all(0.98 < tensor.abs().max() * fan**0.5 <= 1 for fan in uniform for tensor in uniform[fan])
    assert [expert.probe.norm_weight.std().item(), expert.router_weight.std().item()] == pytest.approx([0.02] * 2, 0.1)


def test_one_epoch_still_trains_later_tasks_and_the_ensemble_ends_after_61_tasks():
    assert [epochs for epochs, _ in CaRESettings(epochs=1).phases(1)] == [1, 1]
    assert [FULL.has_ensemble(tasks) for tasks in (1, 2, 61, 62)] == [False, True, True, False]
