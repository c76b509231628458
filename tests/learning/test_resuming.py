"""A run that is stopped within a task resumes there, and equals the unbroken run."""

import json
import signal
from functools import partial
from pathlib import Path

import pytest
import torch
from support import flags, result_of, saved_tensors, start, write_method

import harness
from harness.checking.contract import Skipped
from harness.checking.resuming import try_resuming
from harness.engine import features
from harness.engine.learner import Learner
from harness.engine.monitor import unwatched
from harness.engine.progress import Progress
from harness.spec.settings import find_method
from harness.sweep.estimating import miniature
from harness.sweep.estimating.miniature import miniature_learner, small_settings
from methods.core.registry import registered_names

pytestmark = pytest.mark.slow


def outcome_of_check(method, **options):
    entry = find_method(str(method))
    fewer = {"head_epochs": 2} if "head_epochs" in entry.method.Settings.__struct_fields__ else {}
    return try_resuming(partial(miniature_learner, entry, small_settings(entry, fewer), **options))


@pytest.fixture
def shallow(monkeypatch):
    """Five blocks are the fewest that the prompt methods take."""
    monkeypatch.setitem(miniature.ARCHITECTURE, "depth", 5)


@pytest.mark.parametrize("method", registered_names())
def test_every_method_resumes_within_a_task(method, shallow):
    outcome = outcome_of_check(method)
    if method == "mg_clip":  # its trial keeps a list of what each epoch found
        assert (type(outcome), "the phase 'trial' starts again" in outcome) == (Skipped, True)
    else:
        assert outcome is None


def test_the_loss_scale_of_fp16_resumes_too(shallow):
    assert outcome_of_check("finetune", dtype=torch.float16) is None


TRAINS = """
def learn(self, task):
    super().learn(task)
    shift = torch.nn.Parameter(torch.zeros(48))
    {before}
    def loss(pixels, labels):
        {step}
        return (self.backbone(pixels) * ({target} - shift)).square().mean()
    batches = task.images.batches(8)
    train(task, "shift", groups=[Group(shift, 0.1)], batches=batches, loss=loss, epochs=3, {more})
    self.prototypes += shift.detach() + {target}
"""
OWN_OPTIMISER = """
class Counting(torch.optim.SGD):
    steps = 0
    def step(self):
        self.steps += 1
        self.param_groups[0]["lr"] /= self.steps
        super().step()
"""


def training(before="pass", step="pass", target="1", more="", top=""):
    body = TRAINS.format(before=before, step=step, target=target, more=more)
    return write_method("mine.py", body, top=f"import itertools, random, numpy\n{top}")


SAVED = {
    "a moving average": {
        "before": "mean = torch.ones(48)",
        "step": "mean.lerp_(shift.detach(), 0.3)",
        "target": "mean",
    },
    "an expanded view": {
        "before": "one = torch.ones(1); wide = one.expand(48)",
        "step": "one.mul_(0.9)",
        "target": "wide",
    },
    "a tensor of the file": {
        "top": "SIZE = torch.ones(())",
        "before": "SIZE.fill_(1)",
        "step": "SIZE.mul_(0.9)",
        "target": "SIZE",
    },
    "a generator": {"before": "noise = task.generator('noise')", "target": "torch.rand(48, generator=noise)"},
    "the global generators": {"target": "(random.random() + numpy.random.rand() + torch.rand(48))"},
    "a second stream": {"target": "next(iter(task.images.batches(2, stream='other')))[0].mean()"},
    "reports and notes": {"step": "task.report('mean', pixels.mean()); task.note(f'{float(pixels.mean()):.3f}')"},
    "a gradient that adds up": {
        "before": "other = torch.ones(48, requires_grad=True)",
        "step": "(other * pixels.mean()).sum().backward()",
        "more": "after_update=lambda: shift.add_(other.grad)",
    },
    "Adam by step": {"more": "optimizer=adam, schedule_by='step'"},
}
NOT_SAVED = {
    "a list": {"before": "seen = []", "step": "seen.append(1)", "target": "len(seen)"},
    "a counter": {"before": "count = 0", "step": "nonlocal count; count += 1", "target": "count"},
    "a global": {"top": "STEPS = [0]", "before": "STEPS[0] = 0", "step": "STEPS[0] += 1", "target": "STEPS[0]"},
    "a replaced tensor": {"before": "box = [torch.ones(48)]", "step": "box[0] = 0.9 * box[0]", "target": "box[0]"},
    "a running generator": {"before": "numbers = (n for n in itertools.count())", "target": "next(numbers)"},
    "NumPy's generator": {"before": "noise = numpy.random.default_rng(0)", "target": "noise.random()"},
    "an optimiser's attribute": {"top": OWN_OPTIMISER, "more": "optimizer=Counting"},
}


@pytest.mark.parametrize("kind", SAVED)
def test_what_an_epoch_changes_is_saved(kind, shallow):
    assert outcome_of_check(training(**SAVED[kind])) is None


@pytest.mark.parametrize("kind", NOT_SAVED)
def test_a_phase_that_changes_what_cannot_be_saved_starts_again(kind, shallow):
    outcome = outcome_of_check(training(**NOT_SAVED[kind]))
    assert (type(outcome), "the phase 'shift' starts again" in outcome) == (Skipped, True)


def test_the_check_fails_a_method_whose_training_changes_what_no_one_can_see(shallow, monkeypatch):
    monkeypatch.setenv("STEPS", "")
    method = training("os.environ['STEPS'] = ''", "os.environ['STEPS'] += 'x'", "len(os.environ['STEPS'])")
    assert "it learns differently" in outcome_of_check(method)


def test_a_save_is_not_used_if_the_phase_starts_from_other_tensors(shallow, tmp_path):
    entry = find_method(str(training("noise = torch.tensor(random.SystemRandom().random())", target="noise")))
    said = []
    for _ in range(2):
        learner = miniature_learner(entry, small_settings(entry, {}))
        monitor = unwatched(learner.backbone.device)
        learner.learn_next_task(monitor, Progress(tmp_path, 0, 0, monitor, said.append))
    assert (said, len(list(tmp_path.glob("progress/*")))) == ([], 2)


class Epochs(harness.Listener):
    def __init__(self):
        self.heard = []

    def epoch_ended(self, *details):
        self.heard.append(details)


@pytest.fixture
def stop_after(monkeypatch):
    """Return a function that makes the run stop once it has saved this many times."""

    def arrange(saves, kind="phase"):
        write, names = Progress.write, []

        def write_and_stop(progress, name, content):
            write(progress, name, content)
            names.extend([name] * (kind in name))
            if len(names) == saves:
                monkeypatch.setattr(Progress, "write", write)
                raise KeyboardInterrupt

        monkeypatch.setattr(Progress, "write", write_and_stop)

    return arrange


@pytest.fixture
def options(small):
    return small | {"split": "B0I3", "epochs": 3, "set": {"head_epochs": 2, "head_samples": 8}}


def test_a_stopped_run_resumes_with_its_curves_its_listeners_and_its_time(options, stop_after, capsys):
    unbroken = harness.run("ssiat", **options, out="unbroken", listeners=[all_epochs := Epochs()])
    stop_after(7)
    with pytest.raises(KeyboardInterrupt):
        harness.run("ssiat", **options, save_every=0)
    (adapter,) = [path for path in Path("runs").glob("*/progress/*") if "phase-1" in path.name]
    saved = torch.load(adapter)
    saved["monitor"]["seconds"] = 1000.0
    torch.save(saved, adapter)
    capsys.readouterr()
    resumed = harness.run("ssiat", **options, listeners=[heard := Epochs()])
    said = capsys.readouterr().err
    assert "Resuming the phase 'adapter' after epoch 3" in said
    assert "Resuming the phase 'head' after epoch 1" in said
    assert (result_of(resumed), heard.heard) == (result_of(unbroken), all_epochs.heard)
    assert saved_tensors(f"runs/{resumed['run']}") == saved_tensors(f"unbroken/{resumed['run']}")
    assert resumed["trained_parameters"] == unbroken["trained_parameters"]
    assert 1000 < resumed["seconds_by_phase"]["train adapter"] < 1100
    assert not list(Path("runs").glob("*/progress"))


def test_a_short_task_writes_nothing_by_default(options, stop_after):
    stop_after(1)
    assert len(harness.run("ssiat", **options)["accuracy"]) == 2


@pytest.mark.parametrize("how", ["damage", "fresh"])
def test_a_damaged_or_unwanted_save_is_not_used(options, stop_after, capsys, how):
    options |= {"split": "B0I6"}
    unbroken = harness.run("ssiat", **options, out="unbroken")
    stop_after(2)
    with pytest.raises(KeyboardInterrupt):
        harness.run("ssiat", **options, save_every=0)
    if how == "damage":
        (path,) = Path("runs").glob("*/progress/*")
        content = bytearray(path.read_bytes())
        content[len(content) // 2 : len(content) // 2 + 200] = bytes(range(200))
        path.write_bytes(content)
    assert result_of(harness.run("ssiat", **options, fresh=how == "fresh")) == result_of(unbroken)
    assert "Resuming" not in capsys.readouterr().err


@pytest.fixture
def short_batches(monkeypatch):
    """A pass has batches of two images, and can be saved after every second one."""
    monkeypatch.setattr(features, "_CPU_TOKENS_PER_BATCH", 1)
    monkeypatch.setattr(features, "_BATCHES_PER_WRITE", 2)


def test_a_long_pass_under_an_adapter_resumes(small, short_batches, stop_after, capsys):
    options = small | {"split": "B0I6"}
    unbroken = harness.run("finetune", **options, out="unbroken")
    stop_after(2, "pass")
    with pytest.raises(KeyboardInterrupt):
        harness.run("finetune", **options, save_every=0)
    resumed = harness.run("finetune", **options)
    assert "Resuming a pass for features after 10 of 18 images" in capsys.readouterr().err
    assert result_of(resumed) == result_of(unbroken)
    assert resumed["passes_per_test_image"] == 1


GATHERS = """
class Gathers(Attachment):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(()))
    def hooks(self):
        return [Hooks(after=lambda tokens: tokens + 0 * {effect})] + [Hooks()] * 11
"""


@pytest.mark.parametrize(
    ("effect", "is_saved"), [("self.total.add_(1)", False), ("torch.rand(())", False), ("1", True)]
)
def test_a_pass_that_changes_something_is_not_saved(short_batches, tmp_path, effect, is_saved):
    body = "def learn(self, task):\n    task.images.features(Gathers())"
    entry = find_method(str(write_method("mine.py", body, top=GATHERS.format(effect=effect))))
    learner = miniature_learner(entry, small_settings(entry, {}))
    monitor = unwatched(learner.backbone.device)
    learner.learn_next_task(monitor, Progress(tmp_path, 0, 0, monitor))
    assert bool(list(tmp_path.glob("progress/*"))) == is_saved


KILLED = """
def margin_loss(self, features, labels):
    if "DIE" in os.environ and len(self.tasks) == 2 and list(Path("runs").glob("*/progress/task-2-*")):
        os.kill(os.getpid(), signal.SIGKILL)
    return super().margin_loss(features, labels)
"""


def test_a_users_method_that_is_killed_resumes_in_another_process(small, cli):
    method = write_method("mine.py", KILLED, "methods.rsiat.RSIAT", "from pathlib import Path")
    command = ["run", "--method", method, *flags(small | {"epochs": 3}), "--set", "head_epochs=1", "--json"]
    process = start(*command, "--save-every", 0, env={"DIE": "1"})
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    resumed, unbroken = cli(*command), cli(*command, "--out", "unbroken")
    assert "Resuming the phase 'adapter' after epoch 1" in resumed.err
    assert result_of(record := json.loads(resumed.out)) == result_of(json.loads(unbroken.out))
    assert saved_tensors(f"runs/{record['run']}") == saved_tensors(f"unbroken/{record['run']}")


COUNTING = """
def __init__(self, *given):
    super().__init__(*given)
    self._cur_task, self.best, self.sizes = -1, float("inf"), {}
    self.head = torch.nn.Linear(2, 2)

def learn(self, task):
    super().learn(task)
    self._cur_task += 1
    self.best, self.sizes[task.index] = -self.best, (len(task.images), "images")
    task.report("counter", self._cur_task)
    task.report("trainable", float(self.head.weight.requires_grad))
    self.head.requires_grad_(False)
"""


def test_plain_values_and_frozen_parameters_survive_a_resume_and_a_load(small, monkeypatch):
    method, learn = write_method("counting.py", COUNTING), Learner.learn_next_task
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "learn_next_task", lambda self, *to: learn(self, *to) if self.tasks_done < 2 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            harness.run(method, **small)
    record = harness.run(method, **small)
    assert record["reported"] == {"counter": [0, 1, 2], "trainable": [1, 0, 0]}
    loaded = harness.load(record).method
    assert (loaded._cur_task, loaded.best) == (2, -float("inf"))
    assert loaded.sizes == dict.fromkeys(range(3), (10, "images"))


@pytest.mark.parametrize("value", ["collections.Counter(a=task.index)", "[task.classes]", "[task.index, float('nan')]"])
def test_data_that_the_checkpoint_would_lose_is_refused(small, value):
    body = f"def learn(self, task):\n    super().learn(task)\n    self.kept = {value}"
    with pytest.raises(harness.RunError, match=r"would miss self\.kept"):
        harness.run(write_method("mine.py", body, top="import collections"), **small)
