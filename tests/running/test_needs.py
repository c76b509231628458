"""The dry run's work, disk and memory, and the time left, against what runs really take."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from support import flags, write_method

import harness
from harness.checking.contract import finish
from harness.engine import run_log
from harness.spec.options import Options
from harness.spec.plan import Planner
from harness.spec.settings import find_method, recipes_of
from harness.sweep.estimating.estimate import Estimator, TaskSize, total_work
from harness.sweep.estimating.miniature import miniature_learner, synthetic_sequence
from harness.sweep.estimating.rehearsal import rehearse
from harness.sweep.estimating.workloads import vit_like
from methods import Adapter, Backbone
from methods.core.registry import registered_names

pytestmark = pytest.mark.slow

# Their passes depend on the images, on the exemplars, or on which task is the last.
ROUGH = {"foster": 0.2, "mg_clip": 0.1, "hide_prompt": 0.1} | dict.fromkeys(
    ("mos", "s_iprompts", "tagfex", "inflora"), 0.03
)
TASKS = [TaskSize(range(start, start + 2), 10, 6) for start in (0, 2, 4)]


@pytest.fixture
def small(small, request, clip):
    method = getattr(request.node, "callspec", None) and request.node.callspec.params.get("method")
    return small | {"backbone": clip} if method and find_method(str(method)).method.reads_text else small


def plan_of(method, small, **changes):
    options = small | {name: str(small[name]) for name in ("bench", "backbone")} | changes
    return Planner(torch.device("cpu")).plan(Options(method=str(method), **options))


def footprint_of(method, small, **changes):
    return Estimator().footprint(plan_of(method, small, **changes), TASKS)


@pytest.mark.parametrize(
    "method", [name if name == "ease" else pytest.param(name, marks=pytest.mark.slow) for name in registered_names()]
)
def test_the_rehearsal_foretells_the_passes_of_a_longer_run(method, small):
    plan = plan_of(method, small, epochs=3, set=recipes_of(find_method(method)).check)
    sizes = [TaskSize(range(start, start + 3), 12, 6) for start in range(0, 18, 3)]
    learning, scoring, _ = total_work(plan, rehearse(plan, len(sizes)), sizes)
    learner = miniature_learner(plan.entry, plan.settings, synthetic_sequence([3] * 6, train=4, test=2))
    finish(learner)
    assert learning + scoring == pytest.approx(learner.backbone.passes.work, rel=ROUGH.get(method, 1e-6))


def test_steps_on_a_head_alone_are_counted_for_all_their_epochs(small):
    plan = plan_of("ssiat", small, set={"head_epochs": 30})
    assert total_work(plan, rehearse(plan, 3), TASKS)[2] == 30 * (4 + 6)


@pytest.mark.parametrize(("method", "given"), [("ssiat", {"head_epochs": 0}), ("ranpac", {"projection_dim": 64})])
def test_the_checkpoints_size_is_known_beforehand(small, method, given):
    assert footprint_of(method, small, set=given).checkpoint == harness.run(method, **small, set=given)["kept_bytes"]


@pytest.mark.parametrize("method", registered_names())
def test_every_method_can_be_sized(method, small):
    twelve_blocks = {} if find_method(method).method.reads_text else {"backbone": "vit_tiny_patch16_224.augreg_in21k"}
    assert footprint_of(method, small, **twelve_blocks)


def test_the_dry_run_names_a_method_that_it_cannot_size_and_the_cause(cli, small):
    write_method("mine.py", "def grow(self, classes): torch.rand(1).item()")
    Path("grid.yaml").write_text(f"benches: [{small['bench']}]\nrows: {{Mine: {{method: mine.py}}}}\n")
    options = {name: small[name] for name in ("backbone", "image_size", "precision")}
    status, out, _ = cli("grid", "grid.yaml", *flags(options), "--dry-run")
    assert (status, "Estimate:" in out, "Mine could not be sized: RuntimeError" in out) == (0, True, True)


def test_the_time_left_follows_the_latest_pace(monkeypatch):
    clock = SimpleNamespace(now=100)
    monkeypatch.setattr(run_log, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    monkeypatch.setattr(run_log, "duration", lambda seconds: f"{seconds:g} s")
    lines = run_log.RunLog(Path("log"), quiet=True)
    lines.start([100, 50, 50])
    lines.begin_task(0)
    clock.now += 10
    lines.show("training", phase_left=30)
    for task, seconds in enumerate((40, 5, 5)):
        clock.now += seconds
        lines.end_task("done")
        lines.begin_task(task + 1)
    assert Path("log").read_text().splitlines() == [
        "task 1/3: training, about 70 s left at this pace",
        "task 1/3: done, about 50 s left at this pace",
        "task 2/3: done, about 5 s left at this pace",
        "task 3/3: done",
    ]


@pytest.mark.parametrize("method", ["ssiat", "slca"])
def test_one_more_image_in_the_batch_costs_about_what_autograd_keeps_of_it(method, small):
    name = "vit_tiny_patch16_224.augreg_in21k"
    backbone, kept = Backbone(vit_like(name, 224)), []
    network = backbone.copy() if method == "slca" else partial(backbone, attachment=Adapter(backbone, 16))

    def saved_bytes(images):
        kept.clear()
        with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t):
            network(torch.rand(images, 3, 224, 224))
        return sum({t.untyped_storage().data_ptr(): t.untyped_storage().nbytes() for t in kept}.values())

    estimator = Estimator()
    plans = (plan_of(method, small, backbone=name, image_size=224, set={"batch_size": n}) for n in (48, 49))
    fewer, more = (estimator.footprint(plan, TASKS).gpu_memory for plan in plans)
    assert more - fewer == pytest.approx(saved_bytes(2) - saved_bytes(1), rel=0.1)


def test_the_dry_run_names_disk_memory_and_gpu_memory_with_no_data_at_hand(cli, small):
    options = {name: small[name] for name in ("backbone", "image_size", "epochs", "precision")}
    out = " ".join(cli("grid", "table1", *flags(options), "--only", "RanPAC", "--dry-run").out.split())
    # Six Gram matrices of 10,000 × 10,000 doubles, and 1,050 classes with a double and a float for each row.
    assert "4.9 GB of checkpoints" in out
    assert all(words in out for words in ("of downloads", "Memory: about", "GPU memory: about", "RanPAC on Omni"))
