"""S-iPrompts against its authors' code, and what those numbers cannot show."""

import torch
from domain_task import DomainTask, by_class, held_out
from golden_support import assert_close, backbone, golden, layer

from methods.s_iprompts import SiPrompts, SiPromptsSettings, cluster_centres

SETTINGS = SiPromptsSettings(
    batch_size=20, first_epochs=8, first_lr=0.06, first_weight_decay=0.05, epochs=7, lr=0.08, weight_decay=0.02
)


def test_golden():
    numbers, method = golden("s-iprompts"), SiPrompts(SETTINGS, backbone(), 12)
    for t in range(3):
        task, test = DomainTask(method, t), held_out(t + 1)
        method.begin_task(task.classes)
        method.prompts[t].tokens.data.copy_(numbers[f"init.task{t}.prompt"])
        method.heads[t].load_state_dict(layer(numbers, f"init.task{t}.head"))
        method.learn(task)

        clustered, distances, scores = method.crop_features(task), method.distances(test), by_class(method.score(test))
        under_each = torch.stack([test.features(prompt) for prompt in method.prompts], 1)
        ours = {
            "losses": task.phases[0].losses["cls"],
            "prompt": method.prompts[t].tokens,
            "head.weight": method.heads[t].weight,
            "head.bias": method.heads[t].bias,
            "clustered_features": clustered,
            "centres": method.centres[t],
            "inertia": torch.cdist(clustered, method.centres[t]).amin(1).square().sum(0, keepdim=True),
            "test.distances": distances,
            "test.domain": distances.argmin(1),
            "test.features": under_each[torch.arange(len(test)), distances.argmin(1)],
            "test.scores": scores,
            "test.predictions": scores.argmax(1),
        }
        assert {f"task{t}.{name}" for name in ours} == {key for key in numbers if key.startswith(f"task{t}.")}
        for name, value in ours.items():
            assert_close(value, numbers[f"task{t}.{name}"], 1e-3 if torch.as_tensor(value).is_floating_point() else 0)


def test_a_domain_with_fewer_distinct_images_than_centres_keeps_them_all():
    rows = torch.eye(3)[[0, 1, 1, 2]]
    centres = cluster_centres(rows, 5)
    assert centres.shape == (5, 3)
    assert_close(centres.unique(dim=0), rows.unique(dim=0), 1e-6)


@torch.no_grad()
def test_a_tie_goes_to_the_first_domain_and_the_other_labels_rank_last():
    torch.manual_seed(0)
    method = SiPrompts(SETTINGS, backbone(), 7)
    for classes in (range(3), range(3, 7)):
        method.begin_task(classes)
    method.centres = torch.randn(5, 48).expand(2, -1, -1)
    method.heads[0].bias -= 1000
    scores = method.score(held_out(1))
    assert (scores[:, :3].amin(1) > scores[:, 3:].amax(1)).all()


def test_prompts_and_heads_start_uniform():
    torch.manual_seed(0)
    method = SiPrompts(SETTINGS, backbone(), 300)
    method.begin_task(range(300))
    assert all(0.98 < parameter.abs().max() * 48**0.5 <= 1 for parameter in method.parameters())
