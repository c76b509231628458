"""SD-LoRA against its authors' code, with the tolerances that the golden note gives."""

import torch
from golden_support import StoredTask, assert_close, backbone, golden, stored

from methods.sd_lora import SDLoRA, SDLoRASettings


def test_sd_lora():
    settings = SDLoRASettings(epochs=4, batch_size=20, first_lr=0.1, lr=0.06, milestones=(2, 3), milestone_factor=0.5)
    numbers, method = golden("sd-lora"), SDLoRA(settings, backbone(), 12)
    lora, places = method.lora, list(enumerate(("query", "value")))
    for t in range(3):
        task = StoredTask(t)
        method.begin_task(task.classes)
        method.heads[t].weight.data.copy_(numbers[f"init.head{t}.weight"])
        for place, name in places:
            lora.down.data[:, place] = numbers[f"init.task{t}.{name}_down"]
        method.learn(task)

        ours = {f"{name}_{side}": getattr(lora, side)[:, place] for place, name in places for side in ("down", "up")}
        ours |= {
            "loss.cls": task.phase_losses["lora"]["cls"],
            "magnitudes": lora.magnitudes,
            "head.weight": torch.cat([head.weight for head in method.heads]),
            "head.bias": torch.cat([head.bias for head in method.heads]),
            "test_features": stored("test", 0, 72).features(lora),
            "scores": method.score(stored("test", 0, 24 * (t + 1))),
        }
        assert {f"task{t}.{key}" for key in ours} == {key for key in numbers if key.startswith(f"task{t}.")}
        for key, value in ours.items():
            assert_close(value, numbers[f"task{t}.{key}"], 1e-4)
