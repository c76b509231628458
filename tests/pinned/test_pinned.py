"""Each method's losses and scores on a tiny stream. `make pins` adds those of a new method or a new version."""

import json
from pathlib import Path

import pytest

from harness.engine.history import History
from harness.engine.monitor import RunMonitor
from harness.spec.settings import find_method
from harness.sweep.estimating.miniature import miniature_learner, small_settings, synthetic_sequence
from methods.core.registry import registered_names

PINS = Path(__file__).with_name("pins.json")


def measure(entry):
    fewer = {"head_epochs": 2} if "head_epochs" in entry.method.Settings.__struct_fields__ else {}
    sequence = synthetic_sequence([7] if entry.method.all_at_once else [3, 2, 2])
    learner, history = miniature_learner(entry, small_settings(entry, fewer), sequence), History()
    for task in range(len(learner.sequence.tasks)):
        monitor = RunMonitor(learner.backbone.device, history)
        monitor.begin_task(task)
        learner.learn_next_task(monitor)
    losses = [loss for curve in history.loss_curves for loss in curve.terms.get("total", [])]
    scores = learner.score_seen_classes().scores[:2].flatten().tolist()
    return {"version": entry.version, "losses": losses, "scores": [float(f"{score:.6g}") for score in scores]}


@pytest.mark.parametrize("method", registered_names())
def test_results_change_only_with_the_version(method):
    entry, pinned = find_method(method), json.loads(PINS.read_text()).get(method, {})
    assert pinned.get("version") == entry.version, "run `make pins`"
    measured = measure(entry)
    # Another CPU or torch rounds differently.
    for key in ("losses", "scores"):
        assert measured[key] == pytest.approx(pinned[key], rel=1e-3, abs=1e-4), "raise `version`, then `make pins`"


def test_no_two_methods_have_the_same_pin():
    pins = json.loads(PINS.read_text()).values()
    assert len({tuple(pin["scores"]) for pin in pins}) == len(pins)


if __name__ == "__main__":
    pins = json.loads(PINS.read_text())
    for name in registered_names():
        if pins.get(name, {}).get("version") != find_method(name).version:
            pins[name] = measure(find_method(name))
    PINS.write_text("{\n" + ",\n".join(f' "{name}": {json.dumps(pins[name])}' for name in sorted(pins)) + "\n}\n")
