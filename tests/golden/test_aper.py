"""APER against its authors' code."""

import torch
from golden_support import StoredTask, assert_adapter, assert_close, backbone, golden, stored

from methods import AdapterSettings
from methods.aper import APER
from methods.parts.heads import ScaledCosineHead


def test_aper():
    settings = AdapterSettings(epochs=4, batch_size=20, lr=1.0, weight_decay=0.005, bottleneck=8, dropout=0.0)
    numbers, method, head = golden("aper"), APER(settings, backbone(), 12), ScaledCosineHead(48, 4)
    method.adapter.down_weight.data.copy_(numbers["init.adapter.down.weight"])
    head.weight.data.copy_(numbers["init.head.weight"])
    for t in range(3):
        task, test = StoredTask(t), stored("test", 0, 24 * (t + 1))
        method.begin_task(task.classes)
        if t == 0:
            method.train_adapter(task, head)
            method.measure_prototypes(task)
            assert_close(task.losses["cls"], numbers["task0.loss.cls"], 1e-4)
            assert_close(head.weight, numbers["task0.head.weight"], 1e-4)
            assert_close(head.scale, numbers["task0.head.sigma"], 1e-4)
        else:
            method.learn(task)
        assert_adapter(method.adapter, numbers, "task0.adapter")
        assert_close(method.prototypes, numbers[f"task{t}.prototypes"], 1e-4)
        assert_close(method.score(test), numbers[f"task{t}.test.scores"], 1e-4)
        assert torch.equal(method.score(test).argmax(1), numbers[f"task{t}.test.predictions"])
    assert_close(method.joined_features(test), numbers["task2.test.features"], 1e-4)
