"""What the golden numbers of the prompt methods and APER cannot show, and the two bounds."""

import math

import pytest
import torch

import harness
from harness.checking.contract import finish
from harness.engine.features import FeatureCache
from harness.engine.loader import Loader
from harness.engine.monitor import unwatched
from harness.spec.settings import find_method
from harness.sweep.estimating.miniature import miniature_learner, small_settings, synthetic_sequence
from methods import Adapter, class_means
from methods.aper import APER
from methods.core.errors import SetupError
from methods.parts.prompts import choose_keys

prompt_methods = pytest.mark.parametrize(
    ("name", "attachment"), [("l2p", "pool"), ("dualprompt", "prefixes"), ("coda_prompt", "components")]
)


def learner_for(name, task_sizes=(3, 2), **settings):
    entry = find_method(name)
    return miniature_learner(entry, small_settings(entry, {"epochs": 1} | settings), synthetic_sequence(task_sizes))


def learn_one(learner):
    learner.learn_next_task(unwatched(learner.backbone.device))


def begun(name, classes=20, **settings):
    method = learner_for(name, **settings).method
    method.total_tasks = 2
    method.begin_task(range(classes))
    return method


@pytest.fixture
def served(monkeypatch):
    """The pixels of each training batch."""
    batches, training = [], Loader.training

    def recording(*arguments, **options):
        for pixels, labels in training(*arguments, **options):
            batches.append(pixels.clone())
            yield pixels, labels

    monkeypatch.setattr(Loader, "training", recording)
    return batches


def assert_uniform(values, low, high):
    assert low <= values.min() < values.max() <= high
    assert values.mean().item() == pytest.approx((low + high) / 2, abs=0.2 * (high - low))
    assert values.std().item() == pytest.approx((high - low) / math.sqrt(12), rel=0.25)


def test_a_tied_vote_goes_to_the_lower_index():
    similarities = torch.eye(40)[[39, 7, 22, 39]]
    assert choose_keys(similarities[:3], 1, vote=True).tolist() == [[7]] * 3
    assert choose_keys(similarities, 1, vote=True).tolist() == [[39]] * 4
    assert choose_keys(similarities, 1, vote=False).tolist() == [[39], [7], [22], [39]]


@pytest.mark.parametrize(("name", "attachment"), [("l2p", "pool"), ("dualprompt", "prefixes")])
@pytest.mark.parametrize(("init", "low", "high", "head_std"), [("wide", -1, 1, 0.02), ("small", 0, 0.01, 0)])
def test_initial_prompts_keys_and_head(name, attachment, init, low, high, head_std):
    method = begun(name, init=init)
    for parameter in getattr(method, attachment).parameters():
        assert_uniform(parameter, low, high)
    assert method.heads[0].weight.std().item() == pytest.approx(head_std, rel=0.1)
    assert not method.heads[0].bias.any()


def test_coda_prompts_initial_draws_and_head():
    method = begun("coda_prompt", classes=100)
    for parameter in method.heads.parameters():
        assert_uniform(parameter, -(48**-0.5), 48**-0.5)
    for draws in method.components.in_use():
        assert (draws.mean().item(), draws.std().item()) == pytest.approx((0, 1), abs=0.1)
        assert draws.abs().max() > 2.5


@prompt_methods
def test_the_training_query_is_the_plain_feature_of_the_augmented_pixels(name, attachment, served, monkeypatch):
    learner, queries = learner_for(name, epochs=2, batch_size=18), []
    kind = type(getattr(begun(name), attachment))
    hooks_for = kind.hooks_for
    monkeypatch.setattr(kind, "hooks_for", lambda self, query: queries.append(query) or hooks_for(self, query))
    learn_one(learner)
    assert len(queries) == len(served) == 2
    assert not torch.allclose(served[0].sum(0), served[1].sum(0))
    for query, pixels in zip(queries, served, strict=True):
        assert not query.requires_grad
        torch.testing.assert_close(query, learner.backbone(pixels))


@pytest.mark.parametrize("name", ["l2p", "dualprompt", "coda_prompt"])
def test_a_test_images_query_is_computed_once_and_charged_each_time(name, monkeypatch):
    plain_rows, compute = [], FeatureCache._compute

    def counting(cache, encoder, rows):
        plain_rows.extend(rows if encoder is None else [])
        return compute(cache, encoder, rows)

    monkeypatch.setattr(FeatureCache, "_compute", counting)
    learner = learner_for(name)
    finish(learner)
    assert sorted(plain_rows) == list(range(15))
    assert learner.score_seen_classes().passes_per_image == 2


def test_dualprompt_without_the_vote_gives_no_image_another_images_expert():
    prefixes = begun("dualprompt", training_vote=False).prefixes.train()
    prefixes.task_index, own = 2, [1, 0, 0, 1, 1]
    keys, values = prefixes.hooks_for(prefixes.keys[own])[1].prefix
    assert torch.equal(keys, prefixes.experts[own, 0, [0, 0, 0, 1, 1]])
    assert torch.equal(values, prefixes.experts[own, 0, [0, 0, 1, 1, 1]])


def test_dualprompt_without_a_general_prefix_reports_no_idle_parameter():
    learner = learner_for("dualprompt", general_blocks=0)
    monitor = unwatched(learner.backbone.device)
    learner.learn_next_task(monitor)
    assert monitor.idle == []


@pytest.mark.parametrize(("batch_size", "sizes"), [(8, [8, 8]), (18, [18]), (128, [18])])
def test_coda_prompt_drops_a_short_batch_unless_it_is_the_only_one(batch_size, sizes, served):
    learn_one(learner_for("coda_prompt", batch_size=batch_size))
    assert [len(pixels) for pixels in served] == sizes


def test_coda_prompt_can_make_all_components_orthogonal_at_the_start():
    learner = learner_for("coda_prompt", epochs=0, orthogonalise="once")
    learn_one(learner)
    for part in learner.method.components.parts():
        rows = torch.cat(list(part), 1)
        torch.testing.assert_close(rows @ rows.mT, torch.eye(24).expand(2, 24, 24))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("coda_prompt", {"pool_size": 1}, "at least the number of tasks, 2"),
        ("coda_prompt", {"pool_size": 49}, "at most the backbone's width, 48"),
        ("coda_prompt", {"blocks": 13}, "need 13 blocks, and this backbone has 12"),
        ("coda_prompt", {"length": 7}, "multiple of 2"),
        ("dualprompt", {"expert_blocks": 12}, "lower general_blocks or expert_blocks"),
        ("l2p", {"top_k": 11}, "more than the pool_size of 10"),
    ],
)
def test_prompts_that_cannot_fit_are_refused_before_training(name, settings, message, served):
    with pytest.raises((SetupError, harness.UsageError), match=message):
        learn_one(learner_for(name, **settings))
    assert not served


def test_aper_trains_with_dropout_and_takes_prototypes_without_it_from_the_test_view(served, monkeypatch):
    modes, expected, hooks, measure = [], [], Adapter.hooks, APER.measure_prototypes
    monkeypatch.setattr(Adapter, "hooks", lambda self: modes.append(self.training) or hooks(self))

    def measure_directly_too(method, task):
        assert modes[:2] == [True, True]
        measure(method, task)
        pixels = torch.cat(list(task.images.pixels(32)))
        features = torch.cat([method.backbone(pixels), method.backbone(pixels, method.adapter)], 1)
        expected.append(class_means(features, task.images.labels, task.classes))

    monkeypatch.setattr(APER, "measure_prototypes", measure_directly_too)
    learner = learner_for("aper", epochs=2, lr=1.0)
    finish(learner)
    assert len(served) == 2
    assert not any(modes[2:])
    assert learner.method.adapter.dropout == 0.1
    torch.testing.assert_close(learner.method.prototypes, torch.cat(expected))


def test_finetune_does_not_protect_the_old_classes():
    learner = learner_for("finetune", weight_decay=0)
    learn_one(learner)
    old_rows = learner.method.head.weight.detach().clone()
    learn_one(learner)
    assert not torch.equal(learner.method.head.weight[:3], old_rows)


def test_joint_is_finetune_with_all_classes_in_one_task_whatever_the_split(small):
    joint, finetune = harness.run("joint", **small), harness.run("finetune", **small | {"split": "B0I6"})
    assert joint["task_sizes"] == [6]
    assert (joint["accuracy"], joint["loss_curves"]) == (finetune["accuracy"], finetune["loss_curves"])
