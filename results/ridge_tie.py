"""How RanPAC's parity run ends over many projections and hold-out splits. Usage: python -m results.ridge_tie DRAWS

The adapter is seed 1's. Each draw is solved our way, and by the authors' procedure of plain LU solves in float32.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

import harness
from harness.inputs.benches import find_bench
from harness.inspection.finished import revive
from harness.planning.resources import Resources
from harness.terminal import say
from methods.parts.ridge import RIDGE_CANDIDATES, best_ridge, float32_noise_floor, holdout_errors, solve_ridge

_WIDTH = 2000
_Rows = tuple[Tensor, Tensor]


def tuned_features() -> tuple[_Rows, _Rows, range]:
    """Seed 1's features and labels of the training and the test images, and the last task's classes."""
    bench, resources = str(Path(__file__).with_name("grocery40.yaml")), Resources(None, say)
    protocol = {"profile": "cpu", "recipe": "imagenet-a", "set": {"projection_dim": _WIDTH}}
    stored = resources.data(find_bench(bench), None).dataset
    with tempfile.TemporaryDirectory() as out:
        record = harness.run("ranpac", bench, device="cpu", out=out, **protocol)
        dataset = stored.in_order(record["class_order"])
        samples = [*dataset.train, *dataset.test]
        learner = revive(Path(out, record["run"]), samples, resources.pixels(stored), resources, None, "cpu")
    features = learner.test_features.features(learner.method.adapter, np.arange(len(samples)))
    labels, cut = torch.tensor([sample.label for sample in samples]), len(dataset.train)
    return (features[:cut], labels[:cut]), (features[cut:], labels[cut:]), learner.course.tasks[-1]


def our_solution(hidden: Tensor, targets: Tensor, last_task: Tensor) -> tuple[float, Tensor]:
    hidden, targets = hidden.double(), targets.double()
    gram = hidden.T @ hidden
    ridge = best_ridge(holdout_errors(hidden[last_task], targets[last_task]), float32_noise_floor(gram))
    return ridge, solve_ridge(gram, hidden.T @ targets, ridge).float()


def plain_solution(hidden: Tensor, targets: Tensor, last_task: Tensor) -> tuple[float, Tensor]:
    fit, held = last_task.tensor_split([len(last_task) * 4 // 5])
    gram, correlations, identity = hidden[fit].T @ hidden[fit], hidden[fit].T @ targets[fit], torch.eye(_WIDTH)

    def error(ridge: float) -> float:
        return F.mse_loss(
            hidden[held] @ torch.linalg.solve(gram + ridge * identity, correlations), targets[held]
        ).item()

    ridge = min(RIDGE_CANDIDATES, key=error)
    return ridge, torch.linalg.solve(hidden.T @ hidden + ridge * identity, hidden.T @ targets)


def main(draws: int) -> None:
    (features, labels), (test_features, test_labels), last_classes = tuned_features()
    targets, last_task = F.one_hot(labels).float(), (labels >= last_classes.start).nonzero()[:, 0]
    outcomes: dict[str, list[tuple[float, float]]] = {"Ours": [], "Plain float32": []}
    torch.manual_seed(0)
    for _ in range(draws):
        projection, shuffled = torch.randn(features.shape[1], _WIDTH), last_task[torch.randperm(len(last_task))]
        hidden, test_hidden = (features @ projection).relu(), (test_features @ projection).relu()
        for found, solve in zip(outcomes.values(), (our_solution, plain_solution), strict=True):
            ridge, weights = solve(hidden, targets, shuffled)
            predictions = (test_hidden @ weights).argmax(1)
            found.append((ridge, 100 * (predictions == test_labels).double().mean().item()))
    for name, found in outcomes.items():
        print(f"{name}: A_B {fmean(accuracy for _, accuracy in found):.2f}")
        for ridge, count in sorted(Counter(ridge for ridge, _ in found).items()):
            scores = [accuracy for chosen, accuracy in found if chosen == ridge]
            spread = f"from {min(scores):.2f} to {max(scores):.2f}"
            print(f"  ridge {ridge:.0e} in {count} draws: A_B {fmean(scores):.2f}, {spread}")
    print(f"Same ridge in {sum(a[0] == b[0] for a, b in zip(*outcomes.values(), strict=True))} of {draws} draws")


if __name__ == "__main__":
    main(int(sys.argv[1]))
