"""RanPAC and SimpleCIL with the same labels in every domain, against RanPAC's code."""

import pytest
import torch
from domain_task import DomainTask, held_out
from golden_support import assert_adapter, assert_close, backbone, golden

from methods import ScaledCosineHead, Settings
from methods.fecam import FeCAM, FeCAMSettings
from methods.loranpac import LoRanPAC, LoRanPACSettings
from methods.ranpac import RanPAC, RanPACSettings
from methods.simplecil import SimpleCIL

SETTINGS = RanPACSettings(batch_size=20, bottleneck=8, dropout=0.0, epochs=3, lr=1.5, projection_dim=200)


@pytest.mark.parametrize("form", ["", "lacking."])
def test_ranpac(form):
    numbers, method, test = golden("ranpac-dil"), RanPAC(SETTINGS, backbone(), 4), held_out(3)
    head = ScaledCosineHead(48, 4)
    method.projection.copy_(numbers["init.projection"])
    method.adapter.down_weight.data.copy_(numbers["init.task0.adapter.down.weight"])
    head.weight.data.copy_(numbers["init.task0.head.weight"])
    for t in range(3):
        task, order = DomainTask(method, t, shared=True), numbers[f"init.task{t}.order"]
        method.begin_task(task.classes)
        if t == 0:
            method.train_adapter(task, head)
            assert_close(task.phases[0].losses["cls"], numbers["task0.losses"], 1e-3)
            assert_close(head.weight, numbers["task0.head.weight"], 1e-3)
            assert_close(head.scale, numbers["task0.head.sigma"], 1e-3)
            assert_adapter(method.adapter, numbers, "task0.adapter")
            assert_close(test.features(method.adapter), numbers["test.features"], 1e-3)
        assert_close(task.images.subset(order).features(method.adapter), numbers[f"task{t}.train.features"], 1e-3)
        rows = task.images.subset(order[task.images.labels[order] != 2] if form and t == 1 else order)
        errors, prefix = method.accumulate(rows.features(method.adapter), rows.labels), f"{form * (t > 0)}task{t}"
        assert method.solve(errors) == numbers[f"{prefix}.ridge"].item()
        assert_close(errors[9:], numbers[f"{prefix}.val_losses"][9:], 1e-3)
        ours = {"val_losses_float64": errors, "Q": method.correlations, "G_diagonal": method.gram.diagonal()}
        for key, value in (ours | {"output.weight": method.output_weight, "test.scores": method.score(test)}).items():
            assert_close(value, numbers[f"{prefix}.{key}"], 1e-3)
        assert torch.equal(method.score(test).argmax(1), numbers[f"{prefix}.test.predictions"])
    if not form:
        assert_close(method.gram, numbers["task2.G"], 1e-3)


def test_simplecil():
    numbers, method, test = golden("ranpac-dil"), SimpleCIL(Settings(), backbone(), 4), held_out(3)
    for t in range(3):
        task = DomainTask(method, t, shared=True)
        method.begin_task(task.classes)
        method.learn(task)
        assert_close(method.prototypes, numbers[f"nearest_mean.task{t}.class_sums"], 1e-4)
        assert_close(method.score(test), numbers[f"nearest_mean.task{t}.test.scores"], 1e-4)
        assert torch.equal(method.score(test).argmax(1), numbers[f"nearest_mean.task{t}.test.predictions"])


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (SimpleCIL, Settings()),
        (RanPAC, SETTINGS),
        (FeCAM, FeCAMSettings()),
        (LoRanPAC, LoRanPACSettings(projection_dim=400)),
    ],
)
def test_a_class_may_first_appear_in_a_later_domain(kind, settings):
    torch.manual_seed(0)
    method, found = kind(settings, backbone(), 4), []
    for t in range(2):
        task = DomainTask(method, t, shared=True)
        if t == 0:
            task.images = task.images.subset(task.images.labels != 2)
        method.begin_task(task.classes)
        method.learn(task)
        scores = method.score(held_out(2))
        assert scores.isfinite().all()
        found.append(2 in scores.argmax(1))
    assert found == [False, True]
