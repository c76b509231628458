"""TUNA, MiN and CaRE make just the backbone passes that they declare, in each of their forms."""

import pytest

from harness.checking.miniature import miniature_learner, small_settings, synthetic_sequence
from harness.engine.monitor import unwatched
from harness.planning.settings import find_method, recipes_of


@pytest.mark.parametrize(
    ("method", "preset", "changes", "test_passes"),
    [
        ("tuna", None, {}, [1, 3, 5]),
        ("tuna", None, {"orth_weight": 1e-3}, [1, 4, 9]),
        ("tuna", "paper", {}, [1, 5, 8]),
        ("min", None, {}, [1, 1, 3]),
        ("min", "paper", {}, [1, 2, 3]),
        ("care", None, {}, [1, 4, 12]),
        ("care", "paper", {"two_phases": False}, [1, 2, 3]),
    ],
)
def test_passes_are_as_declared(method, preset, changes, test_passes, monkeypatch):
    """Each task has two test images, and `test_passes` counts in twos."""
    monkeypatch.setattr("harness.engine.features._CPU_TOKENS_PER_BATCH", 0)  # batches of two, so none is padded
    entry = find_method(method)
    settings = small_settings(entry, recipes_of(entry).presets.get(preset, {}) | changes)
    learner = miniature_learner(entry, settings, synthetic_sequence((2, 2, 2), train=2, test=1))
    counter = learner.backbone.passes
    for index, expected in enumerate(test_passes):
        work, before = entry.method.work(settings, index), counter.work
        learner.learn_next_task(unwatched(learner.backbone.device))
        learned = counter.work
        learner.score_seen_classes()
        assert learned - before == 4 * work.passes_per_training_image
        assert counter.work - learned == 2 * expected
        assert work.passes_per_new_test_image + index * work.passes_per_old_test_image == expected
