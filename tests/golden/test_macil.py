"""MACIL against its authors' code, with the tolerances that the golden note gives."""

import torch
from golden_support import StoredTask, assert_close, backbone, covariances, golden, stored

from methods.macil import MACIL, MACILSettings


def test_macil():
    settings = MACILSettings(first_epochs=3, epochs=4, batch_size=20, rank=4)
    numbers, method = golden("macil"), MACIL(settings, backbone(), 12)
    lora, places = method.lora, list(enumerate(("key", "value")))
    for t in range(3):
        task, old_means = StoredTask(t), method.gaussians.means.clone()
        method.begin_task(task.classes)
        method.head_rows[t].data.copy_(numbers[f"init.head{t}"])
        for place, name in places:
            lora.down.data[:, place] = numbers[f"init.task{t}.{name}_down"]
        factors = method.metric_factors(task)
        method.adapt(task)
        ours = {"head": torch.cat(list(method.head_rows))}
        if t > 0:
            method.align_head(task)

        ours |= {f"{name}_{side}": getattr(lora, side)[:, place] for place, name in places for side in ("down", "up")}
        ours |= {f"loss.{term}": values for term, values in task.phase_losses["lora"].items()}
        ours |= {
            "precisions": factors @ factors.mT - 1e-6 * torch.eye(48),
            "drift": method.gaussians.means[:-4] - old_means,
            "means": method.gaussians.means,
            "covs": covariances(method.gaussians),
            "loss.align": task.phase_losses["head"]["cls"],
            "head_aligned": torch.cat(list(method.head_rows)),
            "test_features": stored("test", 0, 72).features(lora),
            "test_patch_tokens": backbone().class_and_patch_tokens(stored("test", 0, 8).images, lora)[1],
            "scores": method.score(stored("test", 0, 24 * (t + 1))),
        }
        for key in numbers:
            if key.startswith(f"task{t}.") and not key.endswith(("_mean", "_std")):
                assert_close(ours[key.removeprefix(f"task{t}.")], numbers[key], 2e-4)
