"""The logic of `harness speed` and `make gpu-check`, on the CPU. No time is asserted."""

import json
import os
from functools import partial
from pathlib import Path

import pytest
import timm
import torch
from safetensors.torch import save_file

import harness
from benchmarks.views import Crop
from harness.checking import baselines, comparisons, gpu_check
from harness.checking import speed as benchmark
from harness.engine.loader import Draw, Loader
from harness.sweep.estimating import workloads
from harness.sweep.estimating.miniature import IMAGE_SIZE, SyntheticImages, synthetic_sequence, tiny_vit
from methods.core.registry import registered_names
from methods.core.step import Step
from methods.vit import blocks
from methods.weights.loading import empty_vit

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")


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
    Path("config.json").write_text('{"num_heads": 3}')
    assert workloads.flops_per_pass(workloads.vit_like("bare.safetensors", 32)) == workloads.flops_per_pass(model)


def test_a_pass_of_vit_b_is_35_gflop():
    vit = empty_vit({"architecture": "vit_base_patch16_224"}, 224)
    assert workloads.flops_per_pass(vit) == pytest.approx(35e9, rel=0.01)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("workload", [baselines.rsiat_steps, baselines.feature_batches])
def test_stock_timm_is_timed_in_the_precision_given(workload, dtype):
    vit, seen = tiny_vit(), set()
    vit.blocks[0].mlp.fc1.register_forward_hook(lambda module, inputs, output: seen.add(output.dtype))
    workload(vit, CPU, dtype, 2, 1)()
    assert seen == {dtype}


def test_the_headline_ratio_is_in_our_precision_with_fp32_beside_it(backbone, monkeypatch):
    monkeypatch.setattr(benchmark._Ceiling, "try_again", lambda self: setattr(self, "best", 1.0))
    dtypes, stock = [], baselines.rsiat_steps
    monkeypatch.setattr(baselines, "rsiat_steps", lambda *given: dtypes.append(given[2]) or stock(*given))
    step = harness.speed(backbone=backbone, image_size=32, rounds=1, precision="bf16", quiet=True)["training_step"]
    assert dtypes == [torch.bfloat16, torch.float32]
    assert step["ratio"] == step["ours_per_second"] / step["plain_per_second"]
    assert step["fp32_per_second"] > 0


def test_the_gpu_check_begins_with_the_backbone_and_rsiat_and_has_every_method():
    names = list(gpu_check.comparisons(CPU, {}))
    assert names[:3] == ["backbone", "loader", "method rsiat"]
    assert {f"{kind} {name}" for kind in ("method", "cuda-graphs") for name in registered_names()} < set(names)


@pytest.mark.parametrize("name", registered_names())
def test_each_method_passes_the_gpu_checks_comparison_on_the_cpu(name):
    assert comparisons.compare_method(name, CPU)["passed"]


def test_the_comparison_notices_steps_of_half_their_size_in_bf16(monkeypatch):
    set_rates = Step.set_rates

    def halved_in_bf16(step, factor):
        set_rates(step, factor / 2 if step._task.dtype == torch.bfloat16 else factor)

    monkeypatch.setattr(Step, "set_rates", halved_in_bf16)
    errors = comparisons.compare_method("finetune", CPU)["errors"]
    assert errors["fp32_against_cpu"] < comparisons.TOLERANCES["fp32_against_cpu"]
    assert errors["bf16_against_cpu"] > comparisons.TOLERANCES["bf16_against_cpu"]


def test_the_gpu_check_passes_on_the_cpu(backbone):
    only = ["backbone", "rsiat", "plain-blocks", "table1"]
    assert gpu_check.run_checks(CPU, Path("check.json"), only, 2, backbone=str(backbone), image_size=32)
    steps = json.loads(Path("check.json").read_text())["steps"]
    assert set(steps) == {"backbone", "method rsiat", "speed plain-blocks", "table1"}
    assert steps["speed plain-blocks"]["training_step"]["ratio"] > 0
    assert len(steps["table1"]["cells"]) == 36


def test_a_step_that_kills_its_process_fails_alone(monkeypatch):
    monkeypatch.setattr(gpu_check, "comparisons", lambda *_: {"crash": partial(os._exit, 1), "next": dict})
    assert not gpu_check.run_checks(CPU, Path("check.json"), ["crash", "next"], 1)
    steps = json.loads(Path("check.json").read_text())["steps"]
    assert {name: step["passed"] for name, step in steps.items()} == {"crash": False, "next": True}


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
