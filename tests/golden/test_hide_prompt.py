"""HiDe-Prompt against its authors' code with the slots paired, and what those numbers cannot show."""

import copy

import pytest
import torch
from golden_support import assert_close, backbone, golden, stored
from msgspec.structs import replace
from watched_task import WatchedTask

from methods.hide_prompt import Clusters, HiDePrompt, HiDePromptSettings, Replay, contrastive_loss, lagging_schedule

COSINE = HiDePromptSettings(
    **{"batch_size": 20, "router_epochs": 3, "router_lr": 0.003, "epochs": 4, "lr": 0.03, "schedule": "cosine"},
    **{"final_lr": 0.001, "length": 4, "ensemble_weight": 0.2, "contrast_weight": 0.5, "clusters": 3},
    **{"head_epochs": 3, "head_lr": 0.02, "head_samples": 100, "router_replay_lr": 0.02, "router_samples": 20},
)
STEP = replace(COSINE, head_lr_scale=1, schedule="step", decay_epochs=2)


def fixed_draw(replay):
    replayed, places = replay.clusters.replayed(), torch.arange(replay.steps * replay.size)
    return replayed[places % len(replayed)], golden("hide-prompt")["replay.noise"][places // len(replayed)]


def learn(method, t):
    numbers, task, rows = golden("hide-prompt"), WatchedTask(method, t), slice(4 * t, 4 * t + 4)
    method.begin_task(task.classes)
    method.heads[t].weight.data.copy_(numbers["init.head.weight"][rows])
    method.router.heads[t].weight.data.copy_(numbers["init.router.head.weight"][rows])
    if t == 0:
        method.prompts[0].prefixes.data.copy_(numbers["init.prompt"])
        method.router.up.weight.data.copy_(numbers["init.router.up.weight"])
        method.router.down.weight.data.copy_(numbers["init.router.down.weight"])
    method.learn(task)
    return task


def joined(state, heads, tasks, name):
    return torch.cat([state[f"{heads}.{t}.{name}"] for t in range(tasks)])


def cluster_numbers(clusters, task, features, prefix):
    means, variances = clusters.means[-12:].view(4, 3, 48), clusters.variances[-12:].view(4, 3, 48)
    rows = torch.stack([features[task.images.labels == label] for label in task.classes])
    nearest = torch.cdist(rows, means).argmin(2)
    return {f"{prefix}clusters": nearest, f"{prefix}means": means, f"{prefix}variances": variances}


@torch.no_grad()
def numbers_after(method, task):
    s, t, state, test = method.settings, task.index, method.state(), stored("test", 0, 24 * (task.index + 1))
    prompt_phase, chosen = task.phases[2 if t else 1], method.choose_tasks(test)
    floor = s.final_lr if s.schedule == "cosine" else 0
    under_each = torch.stack([test.features(prompt) for prompt in method.prompts], 1)
    ours = {
        "router.loss.cls": task.phases[0].losses["cls"],
        "router.loss.replay": task.phases[1].losses["cls"],
        "loss.cls": prompt_phase.losses["cls"],
        "loss.contrast": prompt_phase.losses["contrast"],
        "loss.replay": task.phases[-1].losses["cls"],
        "lr": [floor + (s.lr - floor) * lagging_schedule(s)(epoch, 4) for epoch in range(4)],
        "prompt": method.prompts[t].prefixes,
        "router.scores": method.router(test.features()),
        "test.chosen": chosen,
        "test.features": under_each[torch.arange(len(test)), chosen],
        "test.scores": method.score(test),
    }
    for name in ("weight", "bias"):
        ours[f"head.{name}"] = joined(state, "heads", t + 1, name)
        ours[f"head_before.{name}"] = joined(prompt_phase.state, "heads", t + 1, name)
        ours[f"router.head.{name}"] = joined(state, "router.heads", t + 1, name)
    ours |= cluster_numbers(method.plain_clusters, task, task.images.features(), "router.")
    return state | ours | cluster_numbers(method.prompted_clusters, task, task.images.features(method.prompts[t]), "")


@pytest.mark.parametrize(("run", "settings"), [("", COSINE), ("step.", STEP)], ids=["cosine", "step"])
def test_golden(run, settings, monkeypatch):
    monkeypatch.setattr(Replay, "draw", fixed_draw)
    method = HiDePrompt(settings, backbone(), 12)
    for t in range(3):
        ours, prefix = numbers_after(method, learn(method, t)), f"{run}task{t}."
        theirs = {k.removeprefix(prefix): v for k, v in golden("hide-prompt").items() if k.startswith(prefix)}
        assert "test.scores" in theirs
        for key in theirs.keys() - {"test.scores_mean", "test.scores_std"}:
            assert_close(ours[key], theirs[key], 2e-4 if theirs[key].is_floating_point() else 0)


def test_a_random_replay_of_the_head_lies_within_the_spread_of_the_authors(monkeypatch):
    numbers, method = golden("hide-prompt"), HiDePrompt(COSINE, backbone(), 12)
    with monkeypatch.context() as patch:
        patch.setattr(Replay, "draw", fixed_draw)
        learn(method, 0)
        task = learn(method, 1)
    method.load_state_dict({k: v for k, v in task.phases[2].state.items() if k.startswith("heads.")}, strict=False)
    unaligned = copy.deepcopy(method)
    method.replay(task, "head", method.heads, method.prompted_clusters, 0.02, 100)

    def distance(model):
        scores = model.score(stored("test", 0, 48))
        return (scores - numbers["task1.test.scores_mean"]).norm() / numbers["task1.test.scores_std"].norm()

    assert distance(method) < 2.5 < distance(unaligned)


def small_classes():
    """The classes have one image, three equal ones, five and ten."""
    torch.manual_seed(0)
    features, labels = torch.randn(19, 8), torch.tensor([0] + [1] * 3 + [2] * 5 + [3] * 10)
    features[1:4] = features[1]
    clusters = Clusters(8, 10)
    clusters.add_classes(features, labels, range(4))
    return clusters


def test_a_class_of_few_images_gets_fewer_clusters_and_is_still_replayed():
    clusters = small_classes()
    assert clusters.labels.bincount().tolist() == [1, 1, 2, 5]
    assert clusters.labels[clusters.replayed()].unique().tolist() == [0, 1, 2, 3]


def test_each_epoch_draws_and_shuffles_afresh_with_the_jitter():
    replay = Replay(small_classes(), 500, 3, torch.Generator().manual_seed(0))
    first, second = list(replay), list(replay)
    assert [len(labels) for _, labels in first] == [500] * 3
    assert not torch.equal(first[0][1], second[0][1])
    lone = torch.cat([samples[labels == 0] for samples, labels in first + second])
    assert len(lone.unique(dim=0)) == len(lone)
    assert lone.var(0).mean() == pytest.approx(1e-4, rel=0.1)


def test_the_contrastive_term_is_a_mean_over_groups():
    torch.manual_seed(0)
    means, features = 0.3 * torch.randn(5, 8), 0.3 * torch.randn(6, 8)
    halves = [contrastive_loss(means, half, 3) for half in features.split(3)]
    assert contrastive_loss(means, features, 3) == pytest.approx(sum(halves) / 2)
    assert contrastive_loss(means, features, 6) > 1.1 * sum(halves) / 2


def test_the_first_values():
    torch.manual_seed(0)
    method = HiDePrompt(HiDePromptSettings(), backbone(), 100)
    method.begin_task(range(100))
    assert method.router.norm.eps == 1e-5
    assert 0.99 < method.prompts[0].prefixes.abs().max() <= 1
    for layer in (method.router.up, method.router.down, method.router.heads[0], method.heads[0]):
        assert layer.weight.std().item() == pytest.approx(0.02, rel=0.05)
        assert not layer.bias.any()
