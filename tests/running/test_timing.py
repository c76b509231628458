"""The logic of `harness speed` and `make gpu-check`, on the CPU. No time is asserted."""

import json
from pathlib import Path

import pytest
import timm
import torch
from safetensors.torch import save_file

from benchmarks.views import Crop
from harness.checking import comparisons, gpu_check
from harness.checking.miniature import IMAGE_SIZE, SyntheticImages, synthetic_sequence, tiny_vit
from harness.engine.loader import Draw, Loader
from harness.estimating import workloads
from methods.core.registry import registered_names
from methods.vit import blocks
from methods.weights.loading import empty_vit


def test_speed_prints_ratios_and_writes_json(cli, backbone):
    status, out, _ = cli("speed", "--backbone", backbone, "--image-size", 32, "--rounds", 1, "--precision", "fp32")
    figures = json.loads(Path("runs/speed.json").read_text())
    assert status == 0
    for part in ("training_step", "features", "input_pipeline", "head_retraining"):
        assert figures[part]["ratio"] == figures[part]["ours_per_second"] / figures[part]["plain_per_second"]
        assert f"{figures[part]['ratio']:.1f}×" in out


def test_a_bare_checkpoint_can_be_timed():
    model = timm.create_model("vit_tiny_patch16_224", img_size=32, num_classes=0)
    save_file(model.state_dict(), "bare.safetensors")
    assert workloads.flops_per_pass(workloads.vit_like("bare.safetensors", 32)) == workloads.flops_per_pass(model)


def test_a_pass_of_vit_b_is_35_gflop():
    vit = empty_vit({"architecture": "vit_base_patch16_224"}, 224)
    assert workloads.flops_per_pass(vit) == pytest.approx(35e9, rel=0.01)


@pytest.mark.slow
def test_the_gpu_check_passes_on_the_cpu(backbone):
    assert gpu_check.run_checks(torch.device("cpu"), Path("check.json"), backbone=str(backbone), image_size=32)
    steps = json.loads(Path("check.json").read_text())["steps"]
    assert set(steps) == {*(f"method {name}" for name in registered_names()), "backbone", "speed", "table1"}
    assert len(steps["table1"]["cells"]) == 36


def test_the_gpu_check_notices_a_wrong_backward_pass_behind_right_features(monkeypatch):
    assert comparisons.compare_backbone(tiny_vit(), torch.device("cpu"))["passed"]
    attend = blocks.attend
    monkeypatch.setattr(blocks, "attend", lambda *arguments: attend(*arguments).detach())
    errors = comparisons.compare_backbone(tiny_vit(), torch.device("cpu"))["errors"]
    assert all(error > comparisons.TOLERANCES[name] for name, error in errors.items())


def test_the_gpus_loader_gives_the_same_batches_in_the_same_order():
    samples = synthetic_sequence().train
    batches = [[Draw(s, Crop(n, 3, 20 + n, 30, n % 2 == 0)) for s in samples[n::9]] for n in range(9)]
    plain, overlapped = (
        Loader(SyntheticImages(), IMAGE_SIZE, torch.device("cpu"), overlap) for overlap in (False, True)
    )
    for (pixels, labels), (others, other_labels) in zip(
        plain.training(batches), overlapped.training(batches), strict=True
    ):
        assert torch.equal(labels, other_labels)
        assert (pixels - others).abs().max() < 2.5 / 255
    assert torch.equal(
        torch.cat(list(plain.evaluation(samples, 4))), torch.cat(list(overlapped.evaluation(samples, 4)))
    )
