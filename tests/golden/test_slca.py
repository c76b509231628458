"""SLCA against its authors' code, with the tolerances that the golden note gives."""

import torch
from golden_support import StoredTask, assert_close, backbone, covariances, golden, stored

from methods.slca import SLCA, SLCASettings

SETTINGS = SLCASettings(
    epochs=4, batch_size=20, lr=0.02, backbone_lr_scale=0.1, weight_decay=0.05, milestones=(3,), head_epochs=3
)


def align_on_fixed_replay(method, task, noise, monkeypatch):
    """Every class has the same noise, and sample i of class c stands at position i · classes + c."""
    classes = method.seen_classes
    with monkeypatch.context() as patch:
        patch.setattr(torch, "randn", lambda *shape, **options: noise.expand(shape))
        patch.setattr(torch, "randperm", lambda count, **options: torch.arange(count).view(classes, -1).T.flatten())
        method.align_head(task)


def test_slca(monkeypatch):
    numbers, method = golden("slca"), SLCA(SETTINGS, backbone(), 12)
    initial = {name: tensor.clone() for name, tensor in method.network.vit.state_dict().items()}
    for t in range(3):
        task, test = StoredTask(t), stored("test", 0, 24 * (t + 1))
        method.begin_task(task.classes)
        method.raw_heads[t].weight.data.copy_(numbers[f"init.head{t}.weight"])
        method.learn(task)

        changes = {name: tensor - initial[name] for name, tensor in method.network.vit.state_dict().items()}
        ours = {f"change.{name}": change for name, change in changes.items() if f"task{t}.change.{name}" in numbers}
        ours |= {
            "change_norms": torch.stack([changes[name].norm() for name in sorted(changes)]),
            "loss.cls": task.phase_losses["backbone"]["cls"],
            "head.weight": torch.cat([head.weight for head in method.raw_heads]),
            "head.bias": torch.cat([head.bias for head in method.raw_heads]),
            "test_features": stored("test", 0, 72).features(method.network),
            "means": method.gaussians.means,
            "covs": covariances(method.gaussians),
        }
        scores = method.score(test)
        if t == 0:
            ours["scores"] = scores
        else:
            assert (scores - numbers[f"task{t}.scores_mean"]).norm() < 2 * numbers[f"task{t}.scores_std"].norm()
            assert abs((scores.argmax(1) == test.labels).float().mean() - numbers[f"task{t}.accuracy_mean"]) <= 0.08
            task = StoredTask(t)
            align_on_fixed_replay(method, task, numbers["replay.noise"], monkeypatch)
            ours |= {f"fixed.head.{name}": value for name, value in method.aligned_head.state_dict().items()}
            ours |= {"fixed.loss.cls": task.phase_losses["head"]["cls"], "fixed.scores": method.score(test)}
            ours["scores_unaligned"] = test.features(method.network) @ ours["head.weight"].T + ours["head.bias"]
        for key in numbers:
            if key.startswith(f"task{t}.") and not key.endswith(("_mean", "_std")):
                assert_close(ours[key.removeprefix(f"task{t}.")], numbers[key], 2e-4)
