"""Takes one method through a data set's tasks. It touches no file."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmarks.feature_files import FeatureFiles
from benchmarks.scenarios import TaskData, TaskSequence
from harness.engine.content import content_digest
from harness.engine.features import FeatureCache, sums_of_weights
from harness.engine.images import Lease, RuleError, ScoredSet
from harness.engine.loader import Loader
from harness.engine.plain_values import plain_values, set_plain_values, unsaved_values
from harness.engine.progress import Progress
from harness.engine.randomness import generators_kept, seed_globals, stream_seed
from harness.engine.task import RunningTask
from harness.engine.unsaved_state import Holdings, attributes
from harness.spec.identity import Wording
from methods import Backbone, Method, Settings
from methods.core.errors import NonFiniteError, SetupError
from methods.core.interface import Monitor
from methods.core.mistakes import described
from methods.vit.backbone import ALTERED

SCORING_CHUNK = 4096


class StateChanged(RuleError):
    """A method that changes while it scores could learn from the test images."""


class UnsavedState(RuleError):
    """A method holds something that its checkpoint would miss."""


class Scored(NamedTuple):
    scores: Tensor
    labels: Tensor
    passes_per_image: float
    rows: np.ndarray
    """The positions of the scored images in `sequence.test`."""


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
        self.learned_values: dict[str, str] = {}
        """The plain attributes that `learn` has changed, which the checkpoint keeps beside the method's state."""
        self.tasks_done = 0
        self.new_cache: Callable[..., FeatureCache] = partial(FeatureCache, loader=loader, backbone=backbone, kept=kept)
        self.test_features = self.new_cache(sequence.test)
        self.trained_parameters = 0
        """How many parameters the last task trained."""
        self._frozen_sums = sums_of_weights(backbone)
        self._kind, self._settings, self._wording = method, settings, wording
        self._class_names = [wording.names[name] if wording else name for name in sequence.class_names]
        self.method = self._new_method()

    def _new_method(self) -> Method:
        seed_globals(stream_seed(self._seed, -1, "init"))
        method = self._kind(self._settings, self.backbone, len(self.sequence.class_of_label))
        if not hasattr(method, "tasks"):
            raise SetupError(
                f"{self._kind.__name__}.__init__ must begin with super().__init__(settings, backbone, total_classes)"
            )
        method.total_tasks = len(self.sequence.tasks)
        if self._wording:
            method.templates = tuple(self._wording.templates)
        return method.to(self.backbone.device)

    def learn_next_task(self, monitor: Monitor, progress: Progress | None = None) -> dict[str, float]:
        """Learn the next task, and return what the method reported. `progress` serves the task's scoring too."""
        index, data = self.tasks_done, self._begin_task()
        exemplars = [self.sequence.train[row] for row in self.memory]
        cache = self.new_cache([*data.train, *exemplars])
        cache.progress = self.test_features.progress = progress
        self._before_learning = Holdings(self.method)
        values_before, self._unsaved_before = plain_values(self.method), unsaved_values(self.method)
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
            with task.trained_parameters.counting(self.method):
                self.method.learn(task)
        self.trained_parameters = task.trained_parameters.count
        if sums_of_weights(self.backbone) != self._frozen_sums:
            raise SetupError(ALTERED)
        self._settle()
        self.learned_values = {
            place: value
            for place, value in plain_values(self.method).items()
            if place in self.learned_values or value != values_before.get(place)
        }
        first_row = sum(len(earlier.train) for earlier in self.sequence.tasks[:index])
        self.memory += [first_row + row for row in task.kept]
        return task.reported

    def require_complete_state(self) -> None:
        """Refuse a method whose checkpoint would miss something that the last task made or changed."""
        before, now = self._before_learning, Holdings(self.method)
        changed = now.changed_since(before)
        values = dict(unsaved_values(self.method).items() - self._unsaved_before.items())
        if not changed and not values and now.layout == before.layout:
            return
        # Its own state() and restore() may cover them, which only a trial can show.
        other = self._restored_copy()
        if lost := sorted(place.lstrip(".") for place, _ in values.items() - unsaved_values(other).items()):
            raise UnsavedState(
                f"after task {self.tasks_done}, the checkpoint would miss self.{lost[0]}. Keep it in a plain dict, "
                "list or set of numbers and text, without NaN, or add it in state() and restore()"
            )
        restored = Holdings(other)
        if missed := [place for place in changed if not now.is_repeated_in(restored, place)]:
            raise UnsavedState(
                f"after task {self.tasks_done}, the checkpoint would miss the tensors in {', '.join(missed)}. "
                "Keep them in a buffer (self.register_buffer) or an nn.ModuleList, or add them in state() and "
                "restore(). What later tasks and scoring do not need belongs in a local variable"
            )

    def _restored_copy(self) -> Method:
        other = copy.copy(self)
        with generators_kept():
            other.method, other.tasks_done = self._new_method(), 0
            state = {name: _detached_copy(value) for name, value in self.method.state().items()}
            try:
                other.restore(self.tasks_done, state, self.memory, self.learned_values)
            except RuntimeError as error:
                raise UnsavedState(
                    f"after task {self.tasks_done}, the checkpoint could not be restored. Create and widen modules in "
                    f"grow(classes), which also runs before restore, and not in learn.\n{error}"
                ) from error
        return other.method

    def restore(self, tasks_done: int, state: dict[str, Any], memory: Sequence[int], values: dict[str, str]) -> None:
        for _ in range(tasks_done):
            self._begin_task()
        device = self.backbone.device
        self.method.restore(
            {name: item.to(device) if isinstance(item, Tensor) else item for name, item in state.items()}
        )
        self.method.to(device)
        set_plain_values(self.method, values)
        self._settle()
        self.memory, self.learned_values = list(memory), values

    def score_seen_classes(self) -> Scored:
        """Score the test images of the tasks so far, in an order that says nothing of their classes."""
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
        """Return the scores of these rows of `sequence.test`, on the CPU, with a column for each class."""
        chunks = (self._score(rows[at : at + SCORING_CHUNK]) for at in range(0, len(rows), SCORING_CHUNK))
        return torch.cat([class_scores(scores, self.sequence) for scores in chunks])

    def _score(self, rows: np.ndarray) -> Tensor:
        with Lease(self.test_features) as lease, torch.no_grad():
            scores = self.method.score(ScoredSet(lease, rows))
        expected = [len(rows), self.sequence.tasks[self.tasks_done - 1].labels.stop]
        if not isinstance(scores, Tensor) or list(scores.shape) != expected:
            raise RuleError(
                f"task {self.tasks_done}: scores must be [images, seen classes], {expected}; got {described(scores)}. "
                "Return a tensor with a column for each class of all tasks so far, as in logits[:, : self.seen_classes]"
            )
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
        """Make each buffer contiguous, since a checkpoint keeps no strides and they decide the rounding of products."""
        for buffer in self.method.eval().buffers():
            if buffer.layout == torch.strided and not buffer.is_contiguous():
                buffer.data = buffer.contiguous()

    def _names(self, data: TaskData) -> list[str]:
        return [self._class_names[position] for position in data.classes]


def class_scores(scores: Tensor, sequence: TaskSequence) -> Tensor:
    """Turn scores for labels into scores for classes. Over domains, a class takes the best score of its labels."""
    if not sequence.is_by_domain:
        return scores
    classes = torch.tensor(sequence.class_of_label[: scores.shape[1]], device=scores.device).expand_as(scores)
    unlearned = scores.new_full((scores.shape[0], len(sequence.class_names)), -torch.inf)
    return unlearned.scatter_reduce(1, classes, scores, "amax")


def _held_by(method: Method) -> dict[str, str]:
    """Return a digest of each of the method's attributes, saved or not, and of its classes' variables."""
    held: dict[str, Any] = {}
    for kind in reversed(type(method).__mro__):
        held |= {name: value for name, value in vars(kind).items() if not (callable(value) or name.startswith("__"))}
    held |= attributes(method)
    return {name: content_digest(value) for name, value in held.items()}


def _detached_copy(value: Any) -> Any:
    return value.detach().clone() if isinstance(value, Tensor) else copy.deepcopy(value)
