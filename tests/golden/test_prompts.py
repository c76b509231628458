"""L2P, DualPrompt and CODA-Prompt against the LAMDA-PILOT toolbox, with the tolerances that the golden notes give."""

import pytest
import torch
from golden_support import StoredImages, StoredTask, assert_close, backbone, golden, stored

from methods.coda_prompt import CODAPrompt, CODAPromptSettings, lagging_quarter_wave
from methods.dualprompt import DualPrompt, DualPromptSettings
from methods.l2p import L2P, L2PSettings

TOLERANCE = 2e-4
COMPONENT_TOLERANCE = 2e-3


class DroppingImages(StoredImages):
    def batches(self, batch_size, drop_last):
        return super().batches(batch_size)[: len(self) // batch_size if drop_last else None]


def begin(method, index, numbers):
    task = StoredTask(index)
    task.images = DroppingImages(task.images.images, task.images.labels)
    method.total_tasks = 3
    method.begin_task(task.classes)
    for name, parameter in method.heads[-1].named_parameters():
        if f"init.head.{name}" in numbers:
            parameter.data.copy_(numbers[f"init.head.{name}"][task.classes])
    return task, stored("test", 0, 24 * (index + 1))


def assert_training(method, task, numbers, prefix):
    terms = [key.removeprefix(f"{prefix}.loss.") for key in numbers if key.startswith(f"{prefix}.loss.")]
    assert "cls" in terms
    for term in terms:
        assert_close(task.phase_losses["prompts"][term], numbers[f"{prefix}.loss.{term}"], TOLERANCE)
    for name in ("weight", "bias"):
        ours = torch.cat([getattr(head, name) for head in method.heads])
        assert_close(ours, numbers[f"{prefix}.head.{name}"][: len(ours)], TOLERANCE)


def record_choices(method, attachment):
    """The list gains the prompts of each step's first image."""
    choices, penalties = [], method.penalties

    def recording(query):
        choices.append(attachment.choose(query)[0].sort().values)
        return penalties(query)

    method.penalties = recording
    return choices


@pytest.mark.parametrize("run", ["", "novote."])
def test_l2p(run):
    settings = L2PSettings(epochs=3, batch_size=20, lr=0.03, length=3, top_k=4, training_vote=not run)
    numbers, method = golden("l2p"), L2P(settings, backbone(), 12)
    pool, choices = method.pool, record_choices(method, method.pool)
    pool.load_state_dict({name: numbers[f"init.{name}"] for name in ("prompts", "keys")})
    for t in range(3):
        (task, test), prefix = begin(method, t, numbers), f"{run}task{t}"
        method.learn(task)
        assert_training(method, task, numbers, prefix)
        assert_close(pool.prompts, numbers[f"{prefix}.prompts"], TOLERANCE)
        assert_close(pool.keys, numbers[f"{prefix}.keys"], TOLERANCE)
        assert torch.equal(pool.choose(test.features()).sort().values, numbers[f"{prefix}.test.chosen"])
        assert_close(method.score(test), numbers[f"{prefix}.test.scores"], TOLERANCE)
        if not run:
            assert torch.equal(torch.stack(choices[-9:]), numbers[f"{prefix}.chosen"])
            assert_close(test.features(pool), numbers[f"{prefix}.test.features"], TOLERANCE)


def test_l2ps_prompt_scale_multiplies_the_prompts_and_not_their_position():
    scaled, plain = (L2P(L2PSettings(prompt_scale=scale), backbone(), 12) for scale in (0.25, 1.0))
    plain.pool.load_state_dict({"prompts": scaled.pool.prompts / 4, "keys": scaled.pool.keys})
    pixels = torch.rand(3, 3, plain.backbone.image_size, plain.backbone.image_size)
    assert torch.equal(scaled.backbone(pixels, scaled.pool), plain.backbone(pixels, plain.pool))


@pytest.mark.parametrize(
    ("run", "changes", "scores"),
    [
        ("", {}, "scores_00"),
        ("paired.", {"slots": "paired"}, "scores_01"),
        ("overflow.", {"pool_size": 2}, "scores_00"),
    ],
)
def test_dualprompt(run, changes, scores):
    settings = DualPromptSettings(**{"pool_size": 4} | changes, epochs=3, batch_size=21, lr=0.03, general_length=3)
    numbers, method = golden("dualprompt"), DualPrompt(settings, backbone(), 12)
    prefixes, choices = method.prefixes, record_choices(method, method.prefixes)
    prefixes.general.data.copy_(numbers["init.general"])
    prefixes.experts.data.copy_(numbers["init.experts"].movedim(2, 0)[: settings.pool_size])
    prefixes.keys.data.copy_(numbers.get(f"{run}init.keys", numbers["init.keys"]))
    for t in range(3):
        (task, test), prefix = begin(method, t, numbers), f"{run}task{t}"
        method.learn(task)
        assert_training(method, task, numbers, prefix)
        assert_close(prefixes.general, numbers[f"{prefix}.general"], TOLERANCE)
        assert_close(prefixes.experts.movedim(0, 2), numbers[f"{prefix}.experts"], TOLERANCE)
        assert_close(prefixes.keys, numbers[f"{prefix}.keys"], TOLERANCE)
        assert torch.equal(prefixes.choose(test.features())[:, 0], numbers[f"{prefix}.test.chosen"])
        assert_close(method.score(test), numbers[f"{prefix}.test.{scores}"], TOLERANCE)
    if run == "overflow.":
        assert torch.equal(torch.cat(choices[-9:]), numbers["overflow.task2.chosen"])


@pytest.mark.parametrize(("run", "ortho_weight"), [("", 0.0), ("penalty.", 0.1)])
def test_coda_prompt(run, ortho_weight):
    settings = CODAPromptSettings(epochs=4, batch_size=20, lr=0.03, pool_size=10, length=6, ortho_weight=ortho_weight)
    numbers, method = golden("coda-prompt"), CODAPrompt(settings, backbone(), 12)
    names = ("prompts", "keys", "attention")

    def assert_components(t, prefix):
        for name in names:
            ours = getattr(method.components, name)[t]
            assert_close(ours, numbers[f"{prefix}.{name}"].flatten(2), COMPONENT_TOLERANCE)

    for t in range(3):
        (task, test), prefix = begin(method, t, numbers), f"{run}task{t}"
        for name in names:
            getattr(method.components, name)[t].data.copy_(numbers[f"task{t}.draw.{name}"].flatten(2))
        method.components.orthogonalise(t)
        assert_components(t, f"{prefix}.start")
        method.train_components(task)
        assert_training(method, task, numbers, prefix)
        for earlier in range(t + 1):
            assert_components(earlier, f"{run}task{earlier}")
        assert_close(method.score(test), numbers[f"{prefix}.test.scores"], TOLERANCE)
    assert_close([0.03 * lagging_quarter_wave(step // 2, 4) for step in range(8)], numbers["lr"], 1e-6)
