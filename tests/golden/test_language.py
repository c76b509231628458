"""The tiny CLIP against Transformers, and zero-shot, RAPF and MG-CLIP against their authors' code."""

import pytest
import torch
from golden_support import StoredTask, assert_close, golden, stored
from tiny_clip import described, write_clip
from torch.nn import functional as F

from methods import Backbone, Settings
from methods.mg_clip import MGCLIP, MGCLIPSettings
from methods.rapf import RAPF, RAPFSettings
from methods.weights.known import pixel_statistics
from methods.weights.loading import load_vit
from methods.weights.sources import locate
from methods.weights.text_loading import load_text_tower
from methods.zero_shot import ZeroShot

NAMES, TEMPLATES = described()["class_names"], described()["templates"]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    files = locate(str(write_clip(tmp_path_factory.mktemp("clip"))))
    return Backbone(load_vit(files, 32), normalise=pixel_statistics(files), text=load_text_tower(files))


@pytest.fixture(autouse=True)
def stored_order(monkeypatch):
    draw = torch.randperm
    monkeypatch.setattr(
        torch, "randperm", lambda n, generator, **more: draw(n, generator=generator) if generator else torch.arange(n)
    )


class ClipImages:
    def __init__(self, clip, images, labels):
        self.clip, self.images, self.labels = clip, images, labels

    def __len__(self):
        return len(self.images)

    @torch.no_grad()
    def features(self, encoder=None):
        return self.clip(self.images, encoder)

    def pixels(self, batch_size):
        return iter(self.images.split(batch_size))

    def subset(self, rows):
        return ClipImages(self.clip, self.images[rows], self.labels[rows])


def images_of(clip, split, start, stop):
    images = stored(split, start, stop)
    return ClipImages(clip, images.images, images.labels)


class ClipTask(StoredTask):
    def __init__(self, method, index):
        super().__init__(index)
        self.images = images_of(method.backbone, "train", 48 * index, 48 * index + 48)
        self.names = NAMES[4 * index : 4 * index + 4]
        method.begin_task(self.classes, self.names)

    def generator(self, stream, device="cpu"):
        return None if stream.startswith("order") else super().generator(stream)


def build(kind, settings, clip, templates=TEMPLATES[:1]):
    method = kind(settings, clip, 12)
    method.templates = templates
    return method


@torch.no_grad()
def assert_scores(method, task, numbers, prefix, tolerance=1e-4):
    scores = method.score(images_of(method.backbone, "test", 0, 24 * task + 24))
    assert_close(scores, numbers[f"{prefix}test.scores"], tolerance)
    assert torch.equal(scores.argmax(1), numbers[f"{prefix}test.predictions"])


def test_both_towers(clip):
    numbers, pooled = golden("clip-fixture"), images_of(clip, "test", 0, 72).features()
    assert_close(pooled, numbers["test.pooled"], 1e-5)
    assert_close(clip.text.project(pooled), numbers["test.features"], 1e-5)
    prompts = [template.format(name) for template in TEMPLATES for name in NAMES]
    tokens = clip.text._tokens(*prompts)
    assert torch.equal(tokens, numbers["token_ids"].flatten(0, 1)[:, : tokens.shape[1]])
    assert_close(clip.text(prompts), numbers["text.features"].flatten(0, 1), 1e-5)
    assert_close(clip.text.class_embeddings(NAMES, TEMPLATES), numbers["text.ensemble"], 1e-5)
    assert float(clip.text.logit_scale) == pytest.approx(33.115, abs=1e-3)


@pytest.mark.parametrize(("prefix", "templates"), [("", TEMPLATES), ("single.", TEMPLATES[:1])])
def test_zero_shot(clip, prefix, templates):
    method = build(ZeroShot, Settings(), clip, templates)
    for index in range(3):
        method.learn(ClipTask(method, index))
    assert_scores(method, 2, golden("clip-fixture"), prefix, 1e-5)


@pytest.mark.parametrize(("run", "values"), [("", (5, 10, 0.65, 0.7, True)), ("plain.", (2, 20, 0.55, 0.6, False))])
def test_rapf(clip, run, values):
    names = ("replay_classes", "replay_samples", "close_distance", "kept_share", "shrinkage")
    switches = dict(zip(names, values, strict=True))
    numbers = golden("rapf")
    method = build(RAPF, RAPFSettings(lr=0.01, batch_size=20, **switches), clip)
    method.adapter.weight.data = numbers["init.adapter"].clone()
    fuse, trained, sample, drawn = method.fuse, [], method.sample, []
    method.fuse = lambda before: (trained.append(method.adapter.weight.detach().clone()), fuse(before))
    method.sample = lambda *arguments: drawn.append(sample(*arguments)) or drawn[-1]
    for index in range(3):
        task, prefix = ClipTask(method, index), f"{run if index else ''}task{index}."
        drawn.clear()
        method.learn(task)
        for term in ("cls", "total", "hinge")[: 3 if index else 2]:
            assert_close(task.losses.get(term, [0] * 45), numbers[f"{prefix}loss.{term}"], 1e-4)
        assert_close(trained[-1] if index else method.adapter.weight, numbers[f"{prefix}adapter_trained"], 1e-4)
        if index:
            assert torch.equal(method.close_pairs(task.classes), numbers[f"{prefix}pairs"])
            assert_close(torch.cat(drawn[0]), numbers[f"{prefix}replay.first_samples"], 1e-4)
            assert_close(method.adapter.weight, numbers[f"{prefix}adapter_fused"], 1e-4)
        assert_close(method.means[-4:], numbers[f"task{index}.class_means"], 1e-4)
        if run:
            assert_close(method.factors[-4:] @ method.factors[-4:].mT, numbers[f"task{index}.class_covariances"], 1e-4)
        assert_scores(method, index, numbers, prefix)


def test_rapfs_two_starts_and_a_class_of_one_image(clip):
    assert torch.equal(build(RAPF, RAPFSettings(identity_start=True), clip).adapter.weight, torch.eye(24))
    method = build(RAPF, RAPFSettings(), clip)
    assert 0.9 * 24**-0.5 < method.adapter.weight.abs().max() <= 24**-0.5
    method.add_gaussians([torch.ones(1, 24)])
    assert_close(method.factors[0].square(), 2e-4 * torch.eye(24), 1e-6)


def mg_clip(clip, lr):
    method = build(MGCLIP, MGCLIPSettings(lr=lr, batch_size=20, head_lr=5e-3, head_batch_size=20), clip)
    for tower in ("vision", "text"):
        down = getattr(method, f"{tower}_lora").down
        assert 0.9 < down.abs().max() / (6 / (8 + down.shape[-1])) ** 0.5 <= 1
        down.data = golden("mg-clip")[f"init.lora.{tower}.down"].clone()
    return method


@pytest.mark.parametrize(
    ("run", "lr", "epochs"), [("choice", 5e-3, 3), ("choice_fast", 5e-2, 1), ("choice_slow", 1e-3, 10)]
)
def test_mg_clips_choice_of_epochs(clip, run, lr, epochs):
    method, means = mg_clip(clip, lr), []
    task, measure = ClipTask(method, 0), method.negative_mean
    method.negative_mean = lambda task: means.append(measure(task)) or means[-1]
    assert method.choose_epochs(task) == epochs
    assert_close(means, golden("mg-clip")[f"{run}.negative_means"], 1e-4)
    assert_close(task.phase_losses["trial"]["cls"], golden("mg-clip")[f"{run}.loss"], 1e-4)


@pytest.mark.parametrize(
    ("means", "epochs"), [([-1, -1.05, -0.95, -1.2], 2), ([1, 1.05, 1.09, 1.11], 2), ([0, 0.1], 1)]
)
def test_mg_clips_choice_with_a_gap_of_any_sign(clip, means, epochs):
    method, pending = mg_clip(clip, 1e-3), iter(means)
    method.negative_mean = lambda task: next(pending)
    task, ended = ClipTask(method, 0), []
    task.end_epoch = lambda: ended.append(None)
    assert (method.choose_epochs(task), len(ended)) == (epochs, len(means) - 1)


def test_mg_clip(clip):
    numbers, method = golden("mg-clip"), mg_clip(clip, 5e-3)
    for index in range(3):
        task, prefix = ClipTask(method, index), f"task{index}."
        method.learn(task)
        for phase in ("lora", "head"):
            assert_close(task.phase_losses[phase]["cls"], numbers[f"{prefix}loss.{phase}"], 1e-4)
        for name, weight in method.named_parameters():
            assert_close(weight, numbers[f"{prefix}lora.{name.replace('_lora', '')}"], 2e-3)
        test = images_of(clip, "test", 0, 24 * index + 24)
        by_text, by_head = method.branches(test)
        ours = {
            "head": method.head,
            "text.features": method.embeddings,
            "test.features": F.normalize(clip.text.project(test.features(method.vision_lora)), dim=1),
            "test.text_probabilities": by_text,
            "test.head_cosines": by_head,
        }
        for key, value in ours.items():
            assert_close(value, numbers[prefix + key], 1e-4)
        assert_scores(method, index, numbers, prefix)
