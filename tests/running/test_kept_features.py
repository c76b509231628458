"""The plain backbone's features on disk."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support import flags, picture, result_of, saved_tensors, write_backbone, write_method

import harness
from benchmarks.feature_files import FeatureFiles
from harness.engine import features

pytestmark = pytest.mark.slow

IMAGES = 48


def files():
    return list(Path("data-dir").rglob("*.features-2"))


def outcome(record, out="runs"):
    return result_of(record), saved_tensors(Path(out, record["run"])), record["passes_per_test_image"]


@pytest.mark.parametrize("method", ["simplecil", "l2p"])
def test_another_order_reuses_them_and_gets_the_same_result(small, method, cli):
    assert harness.run("simplecil", **small)["cached_features"] == 0
    helped = harness.run(method, **small, order_seed=3)
    alone = harness.run(method, **small, order_seed=3, out="alone", data_dir="empty")
    assert outcome(helped) == outcome(alone, "alone")
    if method == "simplecil":
        assert (helped["cached_features"], alone["cached_features"]) == (IMAGES, 0)
        assert "helped by the cached features of 48" in cli("run", "--method", method, *flags(small), "--seed", 2).out


def test_an_images_place_in_its_batch_does_not_change_its_features(monkeypatch):
    """It takes ViT-B's shapes and two threads to show, and a new process, since MKL is set up once."""
    script = """
import harness, methods, timm, torch
torch.set_num_threads(2)
backbone = methods.Backbone(timm.create_model("vit_base_patch16_224", num_classes=0, depth=2))
features = backbone(torch.rand(1, 3, 224, 224).repeat(6, 1, 1, 1))
print(len(features.unique(dim=0)))
"""
    monkeypatch.delenv("MKL_CBWR")
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "1"


@pytest.mark.parametrize("change", [{"image_size": 48}, {"precision": "bf16"}, {"normalise": "imagenet"}, "weights"])
def test_what_changes_features_does_not_reuse_them(small, change):
    harness.run("simplecil", **small)
    change = {"backbone": write_backbone(Path("other"), seed=1)} if change == "weights" else change
    assert harness.run("simplecil", **small | change)["cached_features"] == 0


def test_a_changed_image_is_computed_again(small, images):
    given = small | {"bench": shutil.copytree(images, "copy")}
    harness.run("simplecil", **given)
    picture(0, 77).save("copy/train/class0/0.png")
    assert harness.run("simplecil", **given)["cached_features"] == IMAGES - 1


def test_a_methods_hook_neither_reads_nor_spoils_them(small):
    body = """
    def grow(self, classes):
        if classes.start == 0:
            self.backbone.vit.norm.register_forward_hook(lambda module, inputs, output: output + 1)
    """
    with pytest.raises(harness.UsageError, match="altered the frozen ViT"):
        harness.run(write_method("hooked.py", body), **small)
    assert harness.run("simplecil", **small)["cached_features"] == 0


def test_an_interrupted_run_keeps_what_it_had_computed(small, monkeypatch):
    add = FeatureFiles.add
    with monkeypatch.context() as patch:
        patch.setattr(features, "_CPU_TOKENS_PER_BATCH", 1)
        patch.setattr(features, "_BATCHES_PER_WRITE", 2)
        patch.setattr(FeatureFiles, "add", lambda *arguments: add(*arguments) or 1 / 0)
        with pytest.raises(ZeroDivisionError):
            harness.run("simplecil", **small)
        patch.setattr(FeatureFiles, "add", add)
        assert harness.run("simplecil", **small)["cached_features"] == 4


@pytest.mark.parametrize(("damage", "reused"), [("row", IMAGES - 1), ("file", 0)])
def test_damage_costs_only_time(small, damage, reused):
    first = harness.run("simplecil", **small)
    if damage == "file":
        files()[0].write_bytes(b"not a database" * 100)
    else:
        with closing(sqlite3.connect(files()[0])) as file, file:
            file.execute("UPDATE features SET row = zeroblob(length(row)) WHERE rowid = 1")
    again = harness.run("simplecil", **small, out="again")
    assert (outcome(again, "again"), again["cached_features"]) == (outcome(first), reused)
    assert harness.run("simplecil", **small, out="mended")["cached_features"] == IMAGES


def test_they_stay_inside_the_cap_and_are_cleaned(small, monkeypatch, cli):
    monkeypatch.setenv("HARNESS_CACHE_GB", "0")
    assert [harness.run("simplecil", **small, seed=seed)["cached_features"] for seed in (1, 2)] == [0, 0]
    assert files() == []
    monkeypatch.delenv("HARNESS_CACHE_GB")
    harness.run("simplecil", **small, seed=3)
    assert len(files()) == 1
    cli("clean")
    assert files() == []
