"""Takes one method through a data set's tasks. It touches no file."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmarks.feature_files import FeatureFiles
from benchmarks.scenarios import TaskData, TaskSequence
from harness.engine.content import content_digest
from harness.engine.features import FeatureCache
from harness.engine.images import ImageSet, Lease, RuleError
from harness.engine.loader import Loader
from harness.engine.randomness import seed_globals, stream_seed
from harness.engine.task import RunningTask
from harness.spec.identity import Wording
from methods import Backbone, Method, Settings
from methods.core.errors import NonFiniteError, SetupError
from methods.core.interface import Monitor
from methods.vit.backbone import ALTERED

SCORING_CHUNK = 4096


class StateChanged(RuleError):
    """A method that changes while it scores could learn from the test images."""


class Scored(NamedTuple):
    scores: Tensor
    labels: Tensor
    passes_per_image: float
    rows: np.ndarray
    """Of `sequence.test`."""


class Learner:
    def __init__(
        self,
        method: type[Method],
        settings: Settings,
        backbone: Backbone,
        sequence: TaskSequence,
        loader: Loader,
        seed: int,
        cuda_graphs: bool = False,
        kept: FeatureFiles | None = None,
        wording: Wording | None = None,
    ) -> None:
        self.backbone, self.sequence = backbone, sequence
        self._seed, self._cuda_graphs = seed, cuda_graphs
        self.budget = method.exemplars_per_class(settings)
        self.memory: list[int] = []
        """The exemplars, as rows of `sequence.train`."""
        self.tasks_done = 0
        self.new_cache: Callable[..., FeatureCache] = partial(FeatureCache, loader=loader, backbone=backbone, kept=kept)
        self.test_features = self.new_cache(sequence.test)
        self._frozen_sums = _sums_of_weights(backbone)
        seed_globals(stream_seed(seed, -1, "init"))
        self.method = method(settings, backbone, len(sequence.class_of_label)).to(backbone.device)
        self.method.total_tasks = len(sequence.tasks)
        self._class_names = [wording.names[name] if wording else name for name in sequence.class_names]
        if wording:
            self.method.templates = tuple(wording.templates)

    def learn_next_task(self, monitor: Monitor) -> dict[str, float]:
        """Returns what the method reported."""
        index, data = self.tasks_done, self._begin_task()
        exemplars = [self.sequence.train[row] for row in self.memory]
        cache = self.new_cache([*data.train, *exemplars])
        with Lease(cache) as lease:
            task = RunningTask(
                index,
                data,
                self._names(data),
                lease,
                budget=self.budget,
                seed_of=partial(stream_seed, self._seed, index),
                monitor=monitor,
                cuda_graphs=self._cuda_graphs,
            )
            self.method.learn(task)
        if _sums_of_weights(self.backbone) != self._frozen_sums:
            raise SetupError(ALTERED)
        self._settle()
        first_row = sum(len(earlier.train) for earlier in self.sequence.tasks[:index])
        self.memory += [first_row + row for row in task.kept]
        return task.reported

    def restore(self, tasks_done: int, state: dict[str, Any], memory: Sequence[int]) -> None:
        for _ in range(tasks_done):
            self._begin_task()
        device = self.backbone.device
        self.method.restore(
            {name: item.to(device) if isinstance(item, Tensor) else item for name, item in state.items()}
        )
        self.method.to(device)
        self._settle()
        self.memory = list(memory)

    def score_seen_classes(self) -> Scored:
        """In an order that says nothing of the classes."""
        seen = sum(task < self.tasks_done for task in self.sequence.task_of_test)
        rows = np.random.RandomState(self.tasks_done).permutation(seen)
        labels = torch.tensor([self.sequence.test[row].label for row in rows])
        cache, counter = self.test_features, self.backbone.passes
        direct_before = counter.images - cache.computed
        before, scores, after = _held_by(self.method), self.score(rows), _held_by(self.method)
        if changed := [name for name in before | after if before.get(name) != after.get(name)]:
            raise StateChanged(
                f"scoring after task {self.tasks_done} changed {', '.join(changed[:4])}, so the method could learn "
                "from the test images. Change the method's state in `learn` alone"
            )
        cache.drop_unused()
        passes = cache.take_requests() + counter.images - cache.computed - direct_before
        return Scored(scores, labels, passes / len(rows), rows)

    def score(self, rows: np.ndarray) -> Tensor:
        """These rows of `sequence.test`, on the CPU, with a column for each class."""
        chunks = (self._score(rows[at : at + SCORING_CHUNK]) for at in range(0, len(rows), SCORING_CHUNK))
        return torch.cat([class_scores(scores, self.sequence) for scores in chunks])

    def _score(self, rows: np.ndarray) -> Tensor:
        with Lease(self.test_features) as lease, torch.no_grad():
            scores = self.method.score(ImageSet(lease, rows))
        expected = [len(rows), self.sequence.tasks[self.tasks_done - 1].labels.stop]
        if not isinstance(scores, Tensor) or list(scores.shape) != expected:
            found = f"shape {list(scores.shape)}" if isinstance(scores, Tensor) else type(scores).__name__
            raise RuleError(f"task {self.tasks_done}: scores must be [images, seen classes], {expected}; got {found}")
        if not scores.isfinite().all():
            raise NonFiniteError(f"task {self.tasks_done}: the method's scores are not all finite")
        return scores.cpu().double()

    def _begin_task(self) -> TaskData:
        data = self.sequence.tasks[self.tasks_done]
        seed_globals(stream_seed(self._seed, self.tasks_done, "init"))
        self.method.begin_task(data.labels, self._names(data))
        self.tasks_done += 1
        return data

    def _settle(self) -> None:
        """A checkpoint keeps no strides, and they decide the rounding of products."""
        for buffer in self.method.eval().buffers():
            if buffer.layout == torch.strided and not buffer.is_contiguous():
                buffer.data = buffer.contiguous()

    def _names(self, data: TaskData) -> list[str]:
        return [self._class_names[position] for position in data.classes]


def class_scores(scores: Tensor, sequence: TaskSequence) -> Tensor:
    """From a method's scores for its labels. Over domains a class may have several labels, and takes their best."""
    if not sequence.is_by_domain:
        return scores
    classes = torch.tensor(sequence.class_of_label[: scores.shape[1]], device=scores.device).expand_as(scores)
    unlearned = scores.new_full((scores.shape[0], len(sequence.class_names)), -torch.inf)
    return unlearned.scatter_reduce(1, classes, scores, "amax")


def _held_by(method: Method) -> dict[str, str]:
    """A digest of each of its attributes, saved or not."""
    held = {name: value for kind in type(method).__mro__[::-1] for name, value in vars(kind).items()}
    held = {name: value for name, value in held.items() if not (callable(value) or name.startswith("__"))}
    held |= vars(method)
    held |= held.pop("_parameters") | held.pop("_buffers") | held.pop("_modules")
    return {name: content_digest(value) for name, value in held.items()}


def _sums_of_weights(backbone: Backbone) -> list[int]:
    """Of their bits, so that the sums are exact."""
    return torch.stack([weight.view(torch.int32).sum() for weight in backbone.vit.parameters()]).tolist()
