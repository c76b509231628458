"""TUNA against its authors' code, and what those numbers cannot show."""

import pytest
import torch
from golden_support import assert_adapter, assert_close, backbone, covariances, golden, stored
from msgspec.structs import replace
from watched_task import WatchedTask

from methods.tuna import TUNA, TUNASettings, entropy, mean_scales, orth_loss, surest

PLAIN = TUNASettings(
    **{"batch_size": 20, "bottleneck": 8, "dropout": 0.0, "epochs": 4, "lr": 0.05, "weight_decay": 0.05},
    **{"scale": 12, "head_epochs": 8, "head_lr": 0.02},
)
FULL = replace(PLAIN, margin=0.3, orth_weight=3, mean_scaling="released")


@pytest.mark.parametrize(("settings", "run"), [(FULL, ""), (PLAIN, "plain.")], ids=["full", "plain"])
def test_golden(settings, run):
    numbers, method, compared = golden("tuna"), TUNA(settings, backbone(), 12), set()
    for t in range(3):
        task = WatchedTask(method, t)
        method.begin_task(task.classes)
        method.head.weight.data[-4:] = numbers[f"init.head{t}"]
        if t == 0:
            method.adapters[0].down_weight.data.copy_(numbers["init.adapter.down.weight"])
        method.learn(task)

        test = stored("test", 0, 24 * (t + 1))
        features = torch.stack([test.features(adapter) for adapter in method.adapters], 1)
        ours = {f"loss.{term}": values for term, values in task.phases[0].losses.items()}
        ours |= {f"adapter.{name.replace('_', '.')}": value for name, value in method.adapters[t].named_parameters()}
        ours |= {f"stored{k}.up.weight": method.adapters[k].up_weight for k in range(t)}
        ours |= {"head_trained": task.phases[0].state["head.weight"], "class_means": method.gaussians.means[-4:]}
        ours |= {"class_covariances": covariances(method.gaussians), "test.features": features}
        ours |= {"test.scores": method.score(test), "test.predictions": method.score(test).argmax(1)}
        if t > 0:
            entropies = torch.stack([entropy((12 * method.head(f)).softmax(1)) for f in features.unbind(1)], 1)
            ours |= {"head_aligned": method.head.weight, "loss.align": task.phases[1].losses["cls"]}
            ours |= {"test.entropies": entropies, "test.adapter": entropies.argmin(1)}
            ours["replay.mean_scales"] = mean_scales(task, method.task_of_class(), settings)
        for name, value in ours.items():
            if (key := f"{run}task{t}.{name}") in numbers and value is not None:
                loose = name.startswith(("adapter", "stored", "loss.orth"))
                tolerance = 1e-2 if name.endswith("down.bias") else 1e-3 if loose else 2e-4
                assert_close(value, numbers[key], tolerance if numbers[key].is_floating_point() else 0)
                compared.add(key)
        if t > 0 and settings is FULL:
            method.settings = replace(settings, second_adapter="universal")
            assert_close(method.score(test), numbers[f"universal.task{t}.test.scores"], 2e-4)
            method.settings = settings
    assert compared >= {key for key in numbers if key.startswith(f"{run}task") and ".replay.first" not in key}
    if settings is FULL:
        assert_adapter(method.universal_adapter(), numbers, "universal.task2.adapter")


def test_the_papers_adapters_start_afresh_and_stay_as_stored():
    settings = replace(FULL, fresh_adapters=True, freeze_stored=True, orth_form="entries", epochs=1, head_epochs=0)
    method = TUNA(settings, backbone(), 12)
    for t in range(2):
        task = WatchedTask(method, t)
        method.begin_task(task.classes)
        first = method.adapters[0].up_weight.clone()
        assert not method.adapters[t].up_weight.any()
        method.learn(task)
    assert torch.equal(method.adapters[0].up_weight, first)
    assert task.phases[0].losses["orth"][-1] > 0


def test_signs_cancel_in_the_released_orthogonality_loss_and_not_in_the_papers():
    up, old = torch.tensor([[[2.0, 0], [-3, 0]]]), torch.tensor([[[1.0, 0], [4, 0]]])
    assert orth_loss(up, [old, old], "mean_rows") == 0
    assert orth_loss(up, [old, old], "entries") == 2 * (2 + 8 + 3 + 12)


def test_a_tie_goes_to_the_first_pass_and_certainty_has_a_finite_entropy():
    first, second = torch.tensor([[1.0, 0], [0.5, 0.5]]), torch.tensor([[0.0, 1], [0.9, 0.1]])
    assert torch.equal(surest([first, second]), torch.stack([first[0], second[1]]))


@pytest.mark.parametrize(("sizes", "warns"), [([4] * 10, False), ([20, 4], True)])
def test_the_released_scaling_warns_of_uneven_tasks(sizes, warns):
    task, notes = WatchedTask(None, len(sizes) - 1), []
    task.note = notes.append
    task_of_class = torch.repeat_interleave(torch.tensor(sizes))
    mean_scales(task, task_of_class, FULL)
    assert bool(notes) == warns
    assert mean_scales(task, task_of_class, replace(FULL, mean_scaling="ssiat"))[-1] == pytest.approx(1)
