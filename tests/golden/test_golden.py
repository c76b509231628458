"""Each method against its authors' code, with the tolerances that the golden notes give."""

import pytest
import torch
from golden_support import (
    StoredTask,
    assert_adapter,
    assert_close,
    backbone,
    covariances,
    golden,
    layer,
    stored,
)

from methods.ease import EASE, EASESettings
from methods.mos import MOS, MOSSettings
from methods.parts.heads import ScaledCosineHead
from methods.ranpac import RanPAC, RanPACSettings
from methods.rsiat import RSIAT, RSIATSettings
from methods.ssiat import SSIAT, SSIATSettings

SMALL = {"batch_size": 20, "bottleneck": 8, "dropout": 0.0}
HOT = SMALL | {"epochs": 3, "lr": 1.5, "weight_decay": 5e-4}
SSIAT_SETTINGS = SSIATSettings(
    **SMALL, weight_decay=0.05, first_epochs=3, epochs=4, scale=32, margin=0.3, head_epochs=3
)
RSIAT_SETTINGS = RSIATSettings(
    **SMALL,
    **{"weight_decay": 0.05, "first_epochs": 4, "epochs": 3, "lr": 0.03, "scale": 24, "margin": 0.2, "head_epochs": 3},
    **{"rs_weight": 3, "warmup_epochs": 2, "rs_negative_weight": 0.7, "rs_margin": 0.5, "align_weight": 1.5},
    **{"orth_weight": 0.8, "projector_code": 16, "projector_lr": 1.0, "projector_weight_decay": 0.01},
)


def test_the_plain_backbone():
    assert_close(stored("test", 0, 72).features(), golden("fixture")["test.features"], 1e-5)


@pytest.mark.parametrize(("kind", "settings"), [(SSIAT, SSIAT_SETTINGS), (RSIAT, RSIAT_SETTINGS)])
def test_ssiat_and_rsiat(kind, settings):
    numbers, method = golden(kind.title.lower()), kind(settings, backbone(), 12)
    method.adapter.down_weight.data.copy_(numbers["init.adapter.down.weight"])
    for t in range(3):
        task, old_means = StoredTask(t), method.gaussians.means.clone()
        method.begin_task(task.classes)
        method.head.weight.data[-4:] = numbers[f"init.head{t}"]
        if kind is RSIAT and t == 1:
            for index, linear in enumerate(method.projector.layers):
                linear.load_state_dict(layer(numbers, f"init.projector.{index}"))
        method.adapt(task)

        ours = {f"loss.{term}": values for term, values in task.losses.items() if kind is RSIAT or term == "cls"}
        ours |= {"test_features": stored("test", 0, 72).features(method.adapter), "means": method.gaussians.means}
        ours |= {"covs": covariances(method.gaussians)}
        if t > 0:
            ours["drift"] = method.gaussians.means[:-4] - old_means
        if t > 0 and kind is RSIAT:
            ours |= {f"projector.{name}": value for name, value in method.projector.layers.state_dict().items()}
        assert {f"task{t}.{key}" for key in ours} >= {key for key in numbers if key.startswith(f"task{t}.loss")}
        for key, value in ours.items():
            assert_close(value, numbers[f"task{t}.{key}"], 2e-4)
        assert_adapter(method.adapter, numbers, f"task{t}.adapter", 2e-4, 2e-4)
        deterministic = slice(8 if t == 2 else 0, None)
        assert_close(method.head.weight[deterministic], numbers[f"task{t}.head"][deterministic], 2e-4)

        test = stored("test", 0, 24 * (t + 1))
        if t == 0:
            assert_close(method.score(test), numbers["task0.scores"], 2e-4)
            continue
        method.align_head(task)
        scores = method.score(test)
        assert (scores - numbers[f"task{t}.scores_mean"]).norm() < 2.5 * numbers[f"task{t}.scores_std"].norm()
        assert abs((scores.argmax(1) == test.labels).float().mean() - numbers[f"task{t}.accuracy_mean"]) <= 0.06


def train_through_head(method, adapter, task, numbers):
    t, head = task.index, ScaledCosineHead(48, 4)
    adapter.down_weight.data.copy_(numbers[f"init.task{t}.adapter.down.weight"])
    head.weight.data.copy_(numbers[f"init.task{t}.head.weight"])
    method.train_adapter(task, head)
    assert_close(task.losses["total"], numbers[f"task{t}.losses"], 1e-4)
    assert_close(head.weight, numbers[f"task{t}.head.weight"], 1e-4)
    assert_close(head.scale, numbers[f"task{t}.head.sigma"], 1e-4)
    assert_adapter(adapter, numbers, f"task{t}.adapter")


@pytest.mark.parametrize("prefix", ["", "with_plain."])
def test_ease(prefix):
    numbers, method = golden("ease"), EASE(EASESettings(**HOT, plain_weight=float(bool(prefix))), backbone(), 12)
    for t in range(3):
        task, test = StoredTask(t), stored("test", 0, 24 * (t + 1))
        method.begin_task(task.classes)
        train_through_head(method, method.adapters[t], task, numbers)
        method.measure_prototypes(task)
        method.synthesise_prototypes()
        blocks = [method.plain_prototypes] * bool(prefix) + list(method.prototypes)
        assert_close(torch.cat(blocks, 1), numbers[f"{prefix}task{t}.prototypes"], 1e-4)
        assert_close(torch.cat([test.features(a) for a in method.adapters], 1), numbers[f"task{t}.test.features"], 1e-4)
        assert_close(method.score(test), numbers[f"{prefix}task{t}.test.scores"], 1e-4)
        assert torch.equal(method.score(test).argmax(1), numbers[f"{prefix}task{t}.test.predictions"])


def test_ranpac():
    numbers, method = golden("ranpac"), RanPAC(RanPACSettings(**HOT, projection_dim=200), backbone(), 12)
    method.projection.copy_(numbers["init.projection"])
    for t in range(3):
        task, test = StoredTask(t), stored("test", 0, 24 * (t + 1))
        method.begin_task(task.classes)
        if t == 0:
            train_through_head(method, method.adapter, task, numbers)
        rows = task.images.subset(numbers[f"init.task{t}.order"])
        errors = method.accumulate(rows.features(method.adapter), rows.labels)
        assert method.solve(errors) == numbers[f"task{t}.ridge"].item()
        assert_close(errors[9:], numbers[f"task{t}.val_losses"][9:], 1e-3)
        ours = {"val_losses_float64": errors, "Q": method.correlations, "G_diagonal": method.gram.diagonal()}
        for key, value in (ours | {"output.weight": method.output_weight, "test.scores": method.score(test)}).items():
            assert_close(value, numbers[f"task{t}.{key}"], 1e-3)
        assert torch.equal(method.score(test).argmax(1), numbers[f"task{t}.test.predictions"])
    assert_close(method.gram, numbers["task2.G"], 1e-3)


def assert_mos_scoring(method, numbers, prefix):
    test = stored("test", 0, 72)
    choice = method.choose_adapters(test)
    assert torch.equal(choice.path, numbers[f"{prefix}.adapter_path"])
    assert_close(choice.logits, numbers[f"{prefix}.refined_logits"], 1e-4)
    assert_close(method.score(test), numbers[f"{prefix}.scores"], 1e-4)
    assert torch.equal(method.score(test).argmax(1), numbers[f"{prefix}.predictions"])


@pytest.mark.parametrize("pull_rate", [0.1, 0.0])
def test_mos(pull_rate):
    numbers, method = golden("mos"), MOS(MOSSettings(**HOT, head_epochs=3, pull_rate=pull_rate), backbone(), 12)
    method.adapter.down_weight.data.copy_(numbers["init.adapter.down.weight"])
    method.head.load_state_dict(layer(numbers, "init.head"))
    for t in range(3):
        task, prefix = StoredTask(t), f"task{t}" if pull_rate or t == 0 else f"nomerge.task{t}"
        method.begin_task(task.classes)
        method.train_adapter(task)
        assert_close(task.losses["total"], numbers[f"{prefix}.losses"], 1e-4)
        assert_adapter(method.stored[t], numbers, f"{prefix}.adapter")
        method.measure_classes(task)
        if pull_rate:
            assert_close(method.head.weight, numbers[f"{prefix}.head_trained.weight"], 1e-4)
            assert_close(method.gaussians.means[-4:], numbers[f"{prefix}.class_means"], 1e-4)
            assert_close(covariances(method.gaussians), numbers[f"{prefix}.class_covariances"], 1e-4)
        if pull_rate and t > 0:
            assert_adapter(method.adapter, numbers, f"{prefix}.adapter_after_stats")
            trained = numbers[f"{prefix}.head_trained.weight"]
            method.align_head(task)
            assert_close(method.head.weight - trained, numbers[f"{prefix}.head_aligned.weight"] - trained, 0.35)
        if t > 0:
            method.head.load_state_dict(layer(numbers, f"{prefix}.head_aligned"))
        method.measure_prototypes(task)
        assert_close(method.prototypes, numbers[f"task{t}.prototypes"], 1e-4)
    assert_mos_scoring(method, numbers, "static" if pull_rate else "nomerge.task2.test")
    if not pull_rate:
        method.head.load_state_dict(layer(numbers, "nomerge.stress.head"))
        assert_mos_scoring(method, numbers, "nomerge.stress")
