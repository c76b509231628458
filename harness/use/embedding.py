"""`harness tsne`: a picture of the features that a finished run scores with."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from torch.nn import functional as F

from benchmarks.dataset import Dataset
from benchmarks.scenarios import with_classes
from harness.errors import UsageError
from harness.reports.style import colour, save_figure, styled
from harness.spec.benches import find_bench, shipped_spec
from harness.use.restoring import FinishedRun

_IMAGES_PER_CLASS = 100


@styled()
def _data_of(run: FinishedRun, bench: str | None) -> Dataset:
    record, resources = run.record, run.resources
    names, description = record.context.class_names, record.description
    if bench is None and not shipped_spec(description.bench):
        raise UsageError(f"a record holds no paths, so say where {description.bench} is with --bench")
    dataset = resources.data(
        find_bench(bench or description.bench).over(tuple(record.identity.domains)), _IMAGES_PER_CLASS
    ).dataset
    if dataset.class_names != sorted(names):
        raise UsageError(f"{bench or description.bench} does not have this run's classes; give its data as --bench")
    return dataset


def draw_tsne(run: FinishedRun, bench: str | None, classes: int, device: torch.device) -> list[Path]:
    if not 2 <= classes <= 20:
        raise UsageError(f"--classes must be from 2 to 20, not {classes}")
    record, resources, dataset = run.record, run.resources, _data_of(run, bench)
    names, description = record.context.class_names, record.description
    shown = np.unique(np.linspace(0, len(run.class_names) - 1, classes).round().astype(int)).tolist()
    samples = [sample for sample in with_classes(dataset, names).test if sample.label in shown]
    if len(samples) < 5:
        raise UsageError(f"t-SNE needs at least 5 test images, and these classes have {len(samples)}")

    learner = run.learner(run.backbone(device), samples, resources.pixels(dataset))
    scores = learner.score(np.arange(len(samples)))
    spaces = learner.test_features.asked_of_all()
    features = torch.cat([F.normalize(space.cpu().float().flatten(1), dim=1) for space in spaces or [scores]], 1)
    points = TSNE(perplexity=min(30, (len(samples) - 1) / 3), random_state=0).fit_transform(features.numpy())

    figure: Any = Figure((6.0, 4.2), layout="constrained")
    plot, sample_labels = figure.subplots(), np.array([sample.label for sample in samples])
    task_ends = np.cumsum(record.identity.task_sizes)
    for index, label in enumerate(shown):
        task = 1 + int((task_ends <= label).sum())
        legend = names[label] if record.identity.domains else f"{names[label]} (task {task})"
        plot.scatter(*points[sample_labels == label].T, s=10, color=colour(index), label=legend)
    title = f"{description.full_title} on {description.bench_title}: t-SNE of test {'features' if spaces else 'scores'}"
    plot.set(title=title, xticks=[], yticks=[])
    figure.legend(plot.collections, [points.get_label() for points in plot.collections], loc="outside right center")
    return save_figure(figure, run.folder / "tsne")
