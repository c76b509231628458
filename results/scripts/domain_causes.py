"""Where DUCT and S-iPrompts lose accuracy on PACS. Usage: python -m results.scripts.domain_causes RUNS

It scores their last checkpoints again: with each test image's domain given, with SimpleCIL's nearest means in place of
their own heads, and with both.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harness.engine.images import ImageSet, Lease
from harness.spec.job import Job
from harness.spec.plan import Planner
from harness.spec.resources import Resources
from harness.sweep.definition import load_grid
from harness.sweep.file import Overrides
from harness.sweep.survey import Surveyor
from harness.terminal import silence
from harness.use.restoring import open_run
from methods import class_means, cosines
from methods.s_iprompts import SiPrompts

GRID = Path(__file__).parents[1] / "grids/pacs-domains.yaml"
CPU = torch.device("cpu")


@torch.no_grad()
def accuracies(job: Job, resources: Resources) -> list[float]:
    run, sequence = open_run(job.folder, resources, None), job.sequence
    learner = run.learner(run.backbone(CPU), [*sequence.test, *sequence.train], resources.pixels(job.data.dataset))
    method, lease, tests = learner.method, Lease(learner.test_features), len(sequence.test)
    test, train = ImageSet(lease, np.arange(tests)), ImageSet(lease, tests + np.arange(len(sequence.train)))
    domains, classes = torch.tensor(sequence.task_of_test), torch.tensor(sequence.class_of_label)

    def accuracy(scores: torch.Tensor) -> float:
        hits = classes[scores.argmax(1)] == torch.tensor([sample.label for sample in sequence.test])
        return 100 * hits.double().mean().item()

    labels, task_of = torch.tensor([sample.label for sample in sequence.train]), method.task_of_class()

    def within(scores: torch.Tensor, chosen: torch.Tensor) -> torch.Tensor:
        return scores.masked_fill(task_of != chosen[:, None], -torch.inf)

    def nearest(encoder: Any, block: range) -> torch.Tensor:
        rows = (block.start <= labels) & (labels < block.stop)
        return cosines(test.features(encoder), class_means(train.subset(rows).features(encoder), labels[rows], block))

    own = method.score(test)
    if isinstance(method, SiPrompts):
        means = torch.cat([nearest(*pair) for pair in zip(method.prompts, method.tasks, strict=True)], 1)
        given, unaided = method.score_in(test, domains), within(means, method.distances(test).argmin(1))
    else:
        means = unaided = nearest(getattr(method, "merged", None), range(len(classes)))
        given = within(own, domains)
    return [accuracy(scores) for scores in (own, given, unaided, within(means, domains))]


if __name__ == "__main__":
    resources = Resources(None, silence)
    cells = load_grid(str(GRID), Overrides()).select(["SimpleCIL by domain", "DUCT", "S-iPrompts"])
    print("| A_B (%) | As it is | Domain given | Nearest means on its features | Both |\n|---|--:|--:|--:|--:|")
    for item in Surveyor(Planner(CPU), resources, sys.argv[1]).survey(cells, fetch=False):
        figures = [f"{value:.2f}" for value in accuracies(item.job, resources)]
        print(f"| {item.cell.row} | {' | '.join(figures)} |", flush=True)
