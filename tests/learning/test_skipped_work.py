"""TUNA, MiN and CaRE make just the backbone passes that they need, in each of their forms."""

import pytest

from harness.engine.monitor import unwatched
from harness.spec.settings import find_method, recipes_of
from harness.sweep.estimating.miniature import miniature_learner, small_settings, synthetic_sequence


@pytest.mark.parametrize(
    ("method", "preset", "changes", "training_passes", "test_passes"),
    [
        ("tuna", None, {}, [5, 5, 5], [1, 3, 5]),
        ("tuna", None, {"orth_weight": 1e-3}, [5, 5, 5], [1, 4, 9]),
        ("tuna", "paper", {}, [5, 5, 5], [1, 5, 8]),
        ("min", None, {}, [9, 5, 9], [1, 1, 3]),
        ("min", "paper", {}, [9, 9, 9], [1, 2, 3]),
        ("care", None, {}, [5, 6, 6], [1, 4, 12]),
        ("care", "paper", {"two_phases": False}, [5, 5, 5], [1, 2, 3]),
    ],
)
def test_passes(method, preset, changes, training_passes, test_passes):
    """Each task has two test images, and `test_passes` counts in twos."""
    entry = find_method(method)
    settings = small_settings(entry, recipes_of(entry).presets.get(preset, {}) | changes)
    learner = miniature_learner(entry, settings, synthetic_sequence((2, 2, 2), train=2, test=1))
    counter = learner.backbone.passes
    for training, expected in zip(training_passes, test_passes, strict=True):
        before = counter.work
        learner.learn_next_task(unwatched(learner.backbone.device))
        learned = counter.work
        learner.score_seen_classes()
        assert learned - before == 4 * training
        assert counter.work - learned == 2 * expected
