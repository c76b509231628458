"""InfLoRA against its authors' code, with the tolerances that the golden note gives."""

import torch
from golden_support import StoredTask, assert_close, backbone, golden, layer, stored

from methods.inflora import InfLoRA, InfLoRASettings


def test_inflora():
    settings = InfLoRASettings(epochs=4, batch_size=20, lr=0.01, rank=4, threshold=0.994)
    numbers, method = golden("inflora"), InfLoRA(settings, backbone(), 12)
    method.total_tasks = 3
    for t in range(3):
        task = StoredTask(t)
        method.begin_task(task.classes)
        method.heads[t].load_state_dict(layer(numbers, f"init.head{t}"))
        method.learn(task)
        moments = method.input_moments(task)
        if t == 2:  # no task follows, so `learn` leaves this out
            method.use_up_directions(task, moments)

        down, up = method.lora.down[:, 0], method.lora.up
        signs = down.gather(2, down.abs().argmax(2, keepdim=True)).sign()
        ours = {
            "down": signs * down,
            "key_up": signs.mT * up[:, 0],
            "value_up": signs.mT * up[:, 1],
            "loss.cls": task.phase_losses["lora"]["cls"],
            "key_delta": method.lora.change()[:, 0],
            "value_delta": method.lora.change()[:, 1],
            "head.weight": torch.cat([head.weight for head in method.heads]),
            "head.bias": torch.cat([head.bias for head in method.heads]),
            "moment_after": moments[[0, -1]],
            "free_projector": method.free,
            "used_dimensions": 48 - method.free_counts(),
            "test_features": stored("test", 0, 72).features(method.lora),
            "scores": method.score(stored("test", 0, 24 * (t + 1))),
        }
        assert torch.equal(ours["used_dimensions"], numbers[f"task{t}.used_dimensions"])
        for key in numbers:
            if key.startswith(f"task{t}."):
                assert_close(ours[key.removeprefix(f"task{t}.")], numbers[key], 3e-4)
