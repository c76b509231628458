"""What holds for each registered method, just by its being registered."""

import ast
from collections import Counter
from pathlib import Path

import pytest
import torch
from support import ROOT, picture, result_of, saved_tensors, write_images

import harness
import methods
from harness.checking.contract import finish
from harness.engine import runner
from harness.engine.content import content_digest
from harness.engine.features import FeatureCache
from harness.spec.benches import shipped_specs
from harness.spec.recipes import recipes_beside
from harness.spec.settings import build_settings, find_method, recipes_of
from harness.sweep.estimating.miniature import miniature_learner, small_settings
from methods.core.registry import registered_names

QUICK = ("simplecil", "ranpac", "rsiat")
METHODS = [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in registered_names()]
every_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture
def small(small, method, clip):
    return small | {"backbone": clip} if find_method(method).method.reads_text else small


def quick(method):
    entry = find_method(method)
    fewer = {"head_epochs": 2} if "head_epochs" in entry.method.Settings.__struct_fields__ else {}
    return recipes_of(entry).check | fewer


@pytest.mark.parametrize("method", [*METHODS, ROOT / "examples/anchored.py"], ids=lambda m: Path(m).stem)
def test_the_contract(method):
    assert not any(harness.check(method, quick=True).values())


@every_method
def test_resuming_is_exact_and_predict_gives_the_last_accuracy(method, small, images, monkeypatch):
    options = small | {"set": quick(method), "precision": "auto"}
    unbroken = harness.run(method, **options, out="unbroken")
    save = runner.save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(runner, "save_checkpoint", save_and_stop)
        for _ in unbroken["task_sizes"]:
            with pytest.raises(KeyboardInterrupt):
                harness.run(method, **options)
    resumed = harness.run(method, **options)
    assert result_of(resumed) == result_of(unbroken)
    assert saved_tensors(f"runs/{resumed['run']}") == saved_tensors(f"unbroken/{resumed['run']}")

    predictions = harness.predict(resumed["run"], images / "test")
    correct = [item["classes"] == [Path(item["image"]).parent.name] for item in predictions]
    assert 100 * sum(correct) / len(correct) == resumed["last_accuracy"]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A class with one training image, and a class of identical ones."""
    root = write_images(tmp_path_factory.mktemp("awkward"), 6, train=3, test=2)
    for number in range(3):
        picture(1, 0).save(root / f"train/class1/{number}.png")
    for number in (1, 2):
        (root / f"train/class0/{number}.png").unlink()
    return root


@every_method
@pytest.mark.parametrize(("split", "sizes"), [("B0I1", [1] * 6), ("B0I6", [6]), ("B3I2", [3, 2, 1])])
def test_awkward_classes_and_splits(method, small, awkward, split, sizes):
    record = harness.run(method, **small | {"bench": awkward, "split": split, "set": quick(method)})
    sizes = [6] if find_method(method).method.all_at_once else sizes
    assert record["task_sizes"] == sizes
    assert [len(row) for row in record["accuracy_matrix"]] == list(range(1, len(sizes) + 1))
    assert (record["forgetting"] is None) == (len(sizes) == 1)


@every_method
def test_recipes_and_presets_are_valid(method):
    entry = find_method(method)
    file = recipes_beside(entry.path)
    assert set(file.recipes) <= set(shipped_specs())
    for recipe in (*file.recipes.values(), *file.profiles.values()):
        assert recipe.source
        assert isinstance(build_settings(entry, recipe.settings, *file.presets.values()), entry.method.Settings)


@pytest.mark.parametrize("method", ["simplecil", "ranpac", "ease", "mos", "ssiat", "rsiat"])
def test_the_main_table_has_every_recipe(method):
    by_class = {name for name, spec in shipped_specs().items() if not spec.domains}
    assert set(recipes_beside(find_method(method).path).recipes) >= by_class


@pytest.mark.parametrize(("method", "passes"), [("simplecil", 1), ("ranpac", 1), ("ease", 3), ("mos", None)])
def test_no_image_passes_twice_under_a_frozen_adapter(method, passes, monkeypatch):
    seen, compute = Counter(), FeatureCache._compute

    def counting(cache, encoder, rows):
        seen.update((content_digest(encoder), cache.samples[row].digest) for row in rows)
        return compute(cache, encoder, rows)

    monkeypatch.setattr(FeatureCache, "_compute", counting)
    entry = find_method(method)
    learner = miniature_learner(entry, small_settings(entry, quick(method)))
    finish(learner)
    assert set(seen.values()) == {1}
    before = learner.backbone.passes.images
    reported = learner.score_seen_classes().passes_per_image
    assert learner.backbone.passes.images == before
    assert reported == passes or (passes is None and 1 < reported <= 3)


@every_method
def test_a_family_a_page_and_a_search_space(method):
    entry = find_method(method)
    assert entry.method.family != "Others"
    assert (ROOT / f"docs/methods/{method}.md").is_file()
    assert bool(recipes_of(entry).search) == bool(entry.method.Settings.__struct_fields__)


@every_method
def test_it_imports_only_what_a_users_method_can(method):
    nodes = list(ast.walk(ast.parse(find_method(method).path.read_text())))
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {f"{n.module}.{alias.name}" for n in nodes if isinstance(n, ast.ImportFrom) for alias in n.names}
    ours = {name.split(".")[1] for name in imported if name.startswith("methods.")}
    assert ours <= {*methods.__all__, *registered_names()}


def test_a_changed_adapter_is_not_served_old_features():
    entry = find_method("ssiat")
    learner = miniature_learner(entry, small_settings(entry, {}))
    first = finish(learner)[-1]
    learner.method.adapter.scale = 5.0
    second = learner.score_seen_classes().scores
    learner.method.adapter.up_bias.data += 1e-3 * torch.arange(48)
    assert not torch.equal(first, second)
    assert not torch.equal(second, learner.score_seen_classes().scores)
