"""A run is named by what its weights are, and runs named by the release's file checksums are still found."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

import harness
from benchmarks.files import digest_of
from harness.reports.gather import gather
from harness.spec import resources
from harness.spec.weights_digest import weights_digests
from harness.sweep.file import Overrides
from methods.weights.sources import canonical_name, locate

pytestmark = pytest.mark.slow

SMALL = {"embed_dim": 64, "depth": 1, "num_heads": 1}


def digests(name):
    return weights_digests(locate(canonical_name(str(name))), Path("cache"))


def as_released(file, config):
    return digest_of([hashlib.sha256(Path(file).read_bytes()).hexdigest(), config])


@pytest.fixture
def weights(backbone):
    shutil.copytree(backbone, "w")
    return load_file("w/model.safetensors"), json.loads(Path("w/config.json").read_text())


def test_the_name_is_of_the_tensors_and_the_config(weights):
    tensors, config = weights
    name = digests("w")[0]
    torch.save({"model": tensors, "epoch": torch.tensor(3)}, "w/lab.pth")
    assert digests("w/lab.pth") == [name, as_released("w/lab.pth", config)]
    save_file(tensors | {"norm.bias": tensors["norm.bias"] + 1e-6}, "w/other.safetensors")
    assert digests("w/other.safetensors")[0] != name
    Path("w/config.json").write_text(json.dumps(config | {"model_args": config["model_args"] | {"num_heads": 4}}))
    assert digests("w")[0] != name


def test_a_pickled_twin_lends_its_old_name_only_if_it_is_equal(weights):
    tensors, config = weights
    for shift in (0, 1):
        torch.save({name: tensor + shift for name, tensor in tensors.items()}, "w/pytorch_model.bin")
        assert (as_released("w/pytorch_model.bin", config) in digests("w")) == (shift == 0)


@pytest.mark.parametrize(("other", "found"), [("student", True), ("model", False)])
def test_a_run_on_the_wrong_vit_is_not_found_again(weights, other, found):
    tensors, config = weights
    torch.save({"teacher": tensors, other: {name: 2 * tensor for name, tensor in tensors.items()}}, "w/two.pth")
    assert (as_released("w/two.pth", config) in digests("w/two.pth")) == found
    assert digests("w/two.pth")[0] != digests("w")[0]


@pytest.mark.parametrize(("heads", "found"), [(3, True), (12, False)])
def test_a_run_with_guessed_heads_is_found_if_the_guess_was_right(heads, found):
    torch.save(timm.create_model("vit_tiny_patch16_224", depth=1).state_dict(), "bare.pth")
    Path("config.json").write_text(json.dumps({"num_heads": heads}))
    assert (as_released("bare.pth", {}) in digests("bare.pth")) == found


@pytest.mark.parametrize(("size", "found"), [("base_patch16_siglip_224", False), ("base_patch32_siglip_256", True)])
def test_a_run_on_siglip_is_found_if_timm_had_its_activation_right(size, found):
    config = {"architecture": f"vit_{size}", "model_args": SMALL}
    save_file(timm.create_model(f"vit_{size}", **SMALL).state_dict(), "model.safetensors")
    Path("config.json").write_text(json.dumps(config))
    assert (as_released("model.safetensors", config) in digests(".")) == found


def test_old_and_new_runs_on_the_same_weights_share_a_table(small, monkeypatch):
    grid = {"benches": [str(small.pop("bench"))], "common": small | {"backbone": str(small["backbone"])}}
    with monkeypatch.context() as patch:
        patch.setattr(resources, "weights_digests", lambda *given: weights_digests(*given)[1:])
        harness.run("simplecil", grid["benches"][0], **small)
    (old,) = Path("runs").glob("simplecil-*")
    rows = {"Old": {"method": "simplecil"}, "New": {"method": "finetune"}}
    Path("g.yaml").write_text(json.dumps(grid | {"rows": rows, "seeds": [1, 2]}))
    harness.grid("g.yaml")
    assert len(list(Path("runs").glob("simplecil-*"))) == 2
    results = gather("g.yaml", Overrides(), "runs")
    assert [len(pool.runs) for pool in results.pools.values()] == [2, 2]
    assert len({pool.league for pool in results.pools.values()}) == 1
    assert harness.load(old).class_names
