"""`harness check`: what every method must keep to, tried on a miniature."""

import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from benchmarks.dataset import Sample
from harness.engine.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from harness.engine.content import content_digest
from harness.engine.features import FeatureCache
from harness.engine.history import History
from harness.engine.learner import Learner, StateChanged
from harness.engine.monitor import unwatched
from harness.errors import RunError
from harness.sweep.estimating.miniature import IMAGE_SIZE, tiny_vit
from methods import Backbone
from methods.core.errors import NonFiniteError, SetupError
from methods.vit.backbone import ALTERED, Encoder

SCORES = "scores are finite and cover the seen classes"
BATCH = "an image's scores don't depend on its batch or its order"
STATE = "scoring changes no state"
BACKBONE = "the frozen backbone is untouched"
RESTORE = "a restored method equals the saved one"
SEED = "one seed gives one result"
CACHE = "cached features equal fresh ones"
GRADIENTS = "every trained parameter gets a gradient"
SAVE_MEMORY = "--save-memory gives the same result"
RULES = (SCORES, BATCH, STATE, BACKBONE, RESTORE, SEED, CACHE, GRADIENTS, SAVE_MEMORY)


class Skipped(str):
    """Why a rule could not be tried. It is false, so that `any(outcomes.values())` still means a failure."""

    def __bool__(self) -> bool:
        return False


NOT_CHECKED = Skipped("not checked until the other failure is mended")


def check_contract(new_learner: Callable[..., Learner]) -> dict[str, str | None]:
    """Return, for each rule, how it was broken, or None. `new_learner` may be given `save_memory`."""
    with tempfile.TemporaryDirectory() as folder:
        check = _Check(new_learner, Path(folder))
        with check.under(SCORES):
            check.first_run()
        if not check.first_run_ended:
            return {rule: check.broken.get(rule, NOT_CHECKED) for rule in RULES}
        with check.under(SEED):
            check.second_run()
        with check.under(RESTORE):
            check.restored_runs()
        with check.under(SAVE_MEMORY):
            check.run_saving_memory()
    return {rule: check.broken.get(rule) for rule in RULES}


def finish(learner: Learner) -> list[Tensor]:
    """Learn the remaining tasks, and return the scores after each."""
    scores = []
    while learner.tasks_done < len(learner.sequence.tasks):
        learner.learn_next_task(unwatched(learner.backbone.device))
        scores.append(learner.score_seen_classes().scores)
    return scores


def save(learner: Learner, path: Path) -> None:
    history = History(memory=learner.memory, learned_values=learner.learned_values)
    save_checkpoint(path, Checkpoint("", learner.method.state(), history))


def restore(learner: Learner, path: Path, tasks_done: int) -> Learner:
    _, state, history = load_checkpoint(path, "")
    learner.restore(tasks_done, state, history.memory, history.learned_values)
    return learner


class _Check:
    def __init__(self, new_learner: Callable[..., Learner], folder: Path) -> None:
        self._new_learner, self._folder = new_learner, folder
        self._scores: list[Tensor] = []
        self._scoring_repeats, self.first_run_ended = True, False
        self.broken: dict[str, str] = {}

    @contextmanager
    def under(self, rule: str) -> Iterator[None]:
        try:
            yield
        except (RunError, NonFiniteError) as error:
            self.broken.setdefault(STATE if isinstance(error, StateChanged) else rule, str(error))
        except SetupError as error:
            self.broken.setdefault(BACKBONE if error.args == (ALTERED,) else rule, str(error))
        except Exception:
            self.broken.setdefault(rule, traceback.format_exc().rstrip())

    def first_run(self) -> None:
        learner = self._new_learner()
        for task in range(1, len(learner.sequence.tasks) + 1):
            learner.learn_next_task(monitor := unwatched(learner.backbone.device))
            if monitor.idle:
                self.broken.setdefault(GRADIENTS, f"in task {task}, {monitor.idle[0]}")
            self._scores.append(learner.score_seen_classes().scores)
            with self.under(RESTORE):
                learner.require_complete_state()
                save(learner, self._folder / str(task))
            with self.under(BATCH):
                self._check_batches(learner, task)
        if _backbone_digest(learner.backbone) != _backbone_digest(Backbone(tiny_vit())):
            self.broken[BACKBONE] = "its weights or layers changed; a method that tunes them takes backbone.copy()"
        elif {id(p) for p in learner.method.parameters()} & {id(p) for p in learner.backbone.vit.parameters()}:
            self.broken[BACKBONE] = "its weights are among the method's own; keep the backbone, not backbone.vit"
        self.first_run_ended = True

    def _check_batches(self, learner: Learner, task: int) -> None:
        if not torch.equal(learner.score_seen_classes().scores, self._scores[-1]):
            self._scoring_repeats = False
            self.broken.setdefault(SEED, f"after task {task}, scoring the same images twice gave different scores")
            self.broken.setdefault(BATCH, NOT_CHECKED)
            return
        rows = np.arange(len(learner.sequence.test))
        together = learner.score(rows)
        known = together.isfinite()  # over domains, a class may be yet to come
        others = {
            "in reverse order": learner.score(rows[::-1].copy()).flip(0),
            "one at a time": torch.cat([learner.score(rows[row : row + 1]) for row in rows]),
            "in pairs": torch.cat([learner.score(rows[row : row + 2]) for row in rows[::2]]),
        }
        for how, scores in others.items():
            if (gap := (scores - together)[known].abs().max()) > 1e-4 * together[known].abs().max():
                self.broken.setdefault(BATCH, f"after task {task}, scoring {how} moved a score by {gap:.3g}")

    def second_run(self) -> None:
        learner = self._new_learner()
        learner.new_cache = partial(_WatchedCache, learner=learner, broken=self.broken)
        learner.test_features = learner.new_cache(learner.sequence.test)
        for task, (first, second) in enumerate(zip(self._scores, finish(learner), strict=True), 1):
            if not torch.equal(first, second):
                self.broken.setdefault(
                    SEED, f"two runs differ after task {task}; draw from task.generator(name) or the global generators"
                )

    def restored_runs(self) -> None:
        if CACHE in self.broken or not self._scoring_repeats:
            self.broken.setdefault(RESTORE, NOT_CHECKED)
        hint = "keep all state in parameters and buffers, or add it in state() and restore()"
        for task, saved in enumerate(self._scores, 1):
            if RESTORE in self.broken:
                return
            learner = restore(self._new_learner(), self._folder / str(task), task)
            if not torch.equal(learner.score_seen_classes().scores, saved):
                self.broken[RESTORE] = f"restored after task {task}, it scores differently; {hint}"
            elif SEED not in self.broken and not all(map(torch.equal, finish(learner), self._scores[task:])):
                self.broken[RESTORE] = f"restored after task {task}, it goes on to learn differently; {hint}"

    def run_saving_memory(self) -> None:
        if SEED in self.broken:
            self.broken[SAVE_MEMORY] = NOT_CHECKED
        elif not all(map(torch.equal, finish(self._new_learner(save_memory=True)), self._scores)):
            self.broken[SAVE_MEMORY] = (
                "the scores differ. With it, each hook runs again in the backward pass, so a hook must change nothing, "
                "and draw only from the global generator"
            )


class _WatchedCache(FeatureCache):
    """Computes anew whatever the method asks for, and compares it with what an equal encoder gave first."""

    def __init__(self, samples: Sequence[Sample], learner: Learner, broken: dict[str, str]) -> None:
        super().__init__(samples, learner.test_features.loader, learner.backbone)
        self._broken, self._first = broken, dict[tuple[str, int], Tensor]()

    def features(self, encoder: Encoder, rows: np.ndarray) -> Tensor:
        held, served = content_digest(encoder), super().features(encoder, rows)
        with torch.random.fork_rng([]):
            fresh = FeatureCache(self.samples, self.loader, self.backbone).features(encoder, rows)
        for row, cached, now in zip(rows, served, fresh, strict=True):
            first = self._first.setdefault((held, row), cached.clone())
            if (gap := (first - now).abs().max()) > 1e-4 * now.abs().max():
                self._broken.setdefault(
                    CACHE,
                    f"the cached features of {type(encoder).__name__} differ from fresh ones by {gap:.3g}. It reads "
                    "something that it does not hold, such as a global; make that an attribute or a buffer",
                )
        return served


def _backbone_digest(backbone: Backbone) -> str:
    pixels = torch.linspace(0, 1, 3 * IMAGE_SIZE**2).view(1, 3, IMAGE_SIZE, IMAGE_SIZE)
    trainable = [parameter.requires_grad for parameter in backbone.vit.parameters()]
    return content_digest([dict(backbone.vit.state_dict()), repr(backbone.vit), trainable, backbone(pixels)])
