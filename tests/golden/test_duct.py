"""DUCT against its authors' code, and what those numbers cannot show."""

import pytest
import torch
from domain_task import DomainTask, by_class, held_out
from golden_support import assert_close, backbone, golden
from msgspec.structs import replace

from methods.duct import DUCT, DUCTSettings, sinkhorn

SETTINGS = DUCTSettings(
    **{"epochs": 7, "batch_size": 20, "lr": 0.2, "backbone_lr_scale": 0.008, "weight_decay": 0.02},
    **{"merge_weight": 0.4, "transport_weight": 0.3, "transport_entropy": 1},
)
ENTROPIES = {"": 1, "sharp.": 0.02, "zero.": 0.001}


def changes(prefix, network):
    before = dict(backbone().vit.named_parameters())
    change = {name: tensor - before[name] for name, tensor in network.vit.named_parameters()}
    norms = torch.stack([change[name].norm() for name in sorted(change)])
    return {f"{prefix}.change.{name}": tensor for name, tensor in change.items()} | {f"{prefix}.change_norms": norms}


def after_transport(method):
    test, ours = held_out(len(method.tasks)), {"head": method.head.weight}
    for k, old in enumerate(method.tasks[:-1]):
        ours |= {
            f"cost{k}": method.costs(old),
            f"plan{k}": sinkhorn(method.costs(old), method.settings.transport_entropy),
        }
    logits = method.score(test)
    ours |= {"test.features": test.features(method.merged), "test.logits": logits, "test.scores": by_class(logits)}
    return ours | {"test.predictions": by_class(logits).argmax(1)}


@pytest.mark.parametrize(
    ("form", "changed"),
    [
        ("", {}),
        pytest.param("first_release.", {"slow_epochs": 5}, marks=pytest.mark.slow),
        pytest.param("sharp.", {"transport_entropy": 0.02}, marks=pytest.mark.slow),
        pytest.param("zero.", {"transport_entropy": 0.001}, marks=pytest.mark.slow),
    ],
)
def test_golden(form, changed, monkeypatch):
    numbers, method, compared = golden("duct"), DUCT(replace(SETTINGS, **changed), backbone(), 12), set()
    tuned, merge = [], DUCT.merge
    monkeypatch.setattr(DUCT, "merge", lambda self, network: (tuned.append(network), merge(self, network)))
    for t in range(3):
        task = DomainTask(method, t)
        method.begin_task(task.classes)
        method.head.weight.data[-4:] = numbers[f"init.head{t}"]
        method.learn(task)

        ours = {"class_means": method.means[-4:]} | changes("tuned", tuned[t]) | changes("merged", method.merged)
        for loss, moment, phase in zip(("tune", "retrain"), ("tuned", "retrained"), task.phases, strict=True):
            ours |= {f"loss.{loss}": phase.losses["cls"], f"{moment}.head": phase.state["head.weight"]}
            ours |= {f"{moment}.sigma": phase.state["head.scale"]}
        for name, value in (ours | after_transport(method)).items():
            if (key := f"{form}task{t}.{name}") in numbers:
                tolerance = 1e-3 if "change" in name or form == "sharp." else 2e-4
                assert_close(value, numbers[key], tolerance if numbers[key].is_floating_point() else 0)
                compared.add(key)
    assert compared == {key for key in numbers if key.startswith(f"{form}task")}
    assert task.reported["transported_mass"] == pytest.approx(0 if form == "zero." else 1)


@pytest.mark.parametrize("form", ENTROPIES)
def test_the_solver_gives_the_stored_plans(form):
    numbers = golden("duct")
    for t, k in ((1, 0), (2, 0), (2, 1)):
        plan = sinkhorn(numbers[f"task{t}.cost{k}"], ENTROPIES[form])
        assert_close(plan, numbers[f"{form}task{t}.plan{k}"], 1e-6)


def test_a_domain_that_lacks_a_class_is_matched_by_its_other_classes():
    torch.manual_seed(0)
    method = DUCT(replace(SETTINGS, transport_entropy=0.1), backbone(), 7)
    for classes in (range(4), range(4, 7)):
        method.begin_task(classes)
    method.means = torch.eye(48)[[0, 1, 2, 3, 0, 1, 3]]
    task, before = DomainTask(method, 1), method.head.weight.data.clone()
    method.transport(task)
    # Each old class receives a quarter: from its own new row if it has one, and else evenly from all three.
    moved = (method.head.weight.data[:4] - 0.7 * before[:4]) / 0.3
    assert_close(moved, torch.stack([before[4], before[5], before[4:].mean(0), before[6]]) / 4, 1e-3)


def test_new_rows_are_uniform_and_a_row_below_the_floor_on_norms_fades():
    torch.manual_seed(0)
    method = DUCT(SETTINGS, backbone(), 50)
    method.begin_task(range(50))
    rows = method.head.weight.data
    assert 0.99 < rows.abs().max() * 48**0.5 <= 1
    feature = rows[:1].clone()
    rows[0] *= 1e-14 / rows[0].norm()
    assert method.head(feature)[0, 0].item() == pytest.approx(0.01)
