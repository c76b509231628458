"""Listeners, TensorBoard, and Weights & Biases in its offline mode."""

import json
import random
import sys
from collections import defaultdict
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from support import flags, result_of, write_method

import harness
from harness.engine import runner
from harness.engine.listening import Listener
from harness.spec.options import Options, Places

pytestmark = pytest.mark.slow

STOPS_IN_TASK_TWO = """
def learn(self, task):
    super().learn(task)
    task.report("drawn", torch.rand(1).item() + random.random())
    if task.index == 1 and os.environ.pop("STOP", None):
        raise KeyboardInterrupt
"""


@pytest.fixture
def method():
    return write_method("mine.py", STOPS_IN_TASK_TWO, "methods.ssiat.SSIAT", "import random")


@pytest.fixture
def options(small):
    return small | {"epochs": 2, "set": {"head_epochs": 1}}


def run_with(listeners, method, options, out="runs"):
    paths = {name: str(options[name]) for name in ("bench", "backbone")}
    return runner.run(Options(method=str(method), **options | paths), Places(out=out), listeners=listeners).to_dict()


def interrupt(monkeypatch, run):
    monkeypatch.setenv("STOP", "1")
    with pytest.raises(KeyboardInterrupt):
        run()


def losses_of(record):
    curves = defaultdict(list)
    for curve in record["loss_curves"]:
        for term, values in curve["terms"].items():
            curves[f"loss/{curve['phase']}/{term}"] += values
    return curves


class Diary(Listener):
    def start(self, run):
        self.run, self.events = run, []

    def epoch_ended(self, *event):
        self.events.append(event)

    def task_ended(self, *event):
        self.events.append(event)

    def close(self, finished):
        self.finished = finished


def test_a_listener_hears_the_same_of_an_unbroken_a_resumed_and_a_finished_run(method, options, monkeypatch):
    unbroken, stopped, resumed, late = diaries = [Diary() for _ in range(4)]
    record = run_with([unbroken], method, options, "unbroken")
    interrupt(monkeypatch, lambda: run_with([stopped], method, options))
    run_with([resumed], method, options)
    run_with([late], method, options)
    assert unbroken.events == resumed.events == late.events
    assert [(diary.run.tasks_done, diary.finished) for diary in diaries] == [
        (0, True),
        (0, False),
        (1, True),
        (3, True),
    ]
    assert [event[:3] for event in unbroken.events[:2]] == [(1, "adapter", 1), (1, "adapter", 2)]
    task, scores = unbroken.events[-1]
    assert (task, scores["accuracy"], scores["average_accuracy"]) == (
        3,
        record["last_accuracy"],
        record["average_accuracy"],
    )
    assert scores["reported/drawn"] == record["reported"]["drawn"][-1]


def test_a_listener_can_neither_fail_a_run_nor_change_it(method, options, capsys):
    class Drawing(Listener):
        def epoch_ended(self, task, phase, epoch, losses):
            losses["total"] = torch.rand(1) + random.random()

    class Failing(Listener):
        def task_ended(self, task, scores):
            raise ConnectionError("planted")

    heard = run_with([Failing(), Drawing()], method, options)
    assert capsys.readouterr().err.count("goes on without Failing, which failed: ConnectionError('planted')") == 1
    assert result_of(heard) == result_of(harness.run(method, **options, out="alone"))


def scalars_in(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    reader = EventAccumulator(str(folder / "tensorboard"), purge_orphaned_data=False).Reload()
    return {tag: [(event.step, event.value) for event in reader.Scalars(tag)] for tag in reader.Tags()["scalars"]}


def test_tensorboards_reader_gets_back_the_record_of_a_resumed_run(method, options, monkeypatch):
    pytest.importorskip("tensorboard")
    interrupt(monkeypatch, lambda: harness.run(method, **options, track="TensorBoard"))
    record = harness.run(method, **options, track="tensorboard")
    assert harness.run(method, **options)["run"] == record["run"]
    scalars = scalars_in(Path("runs", record["run"]))
    expected = losses_of(record) | {name: record[name] for name in ("accuracy", "top5_accuracy")}
    assert set(scalars) == {*expected, "average_accuracy", *(f"reported/{name}" for name in record["reported"])}
    for tag, values in expected.items():
        assert scalars[tag] == [(step, pytest.approx(value, rel=1e-6)) for step, value in enumerate(values, 1)]


def test_a_grid_sends_its_finished_runs_to_a_new_tracker(cli, small):
    pytest.importorskip("tensorboard")
    record = harness.run("simplecil", **small)
    Path("grid.yaml").write_text(f"benches: [{small.pop('bench')}]\nrows: {{A: {{method: simplecil}}}}")
    assert "0 are to do" in cli("grid", "grid.yaml", *flags(small), "--track", "tensorboard", "--no-figures").err
    assert scalars_in(Path("runs", record["run"]))["accuracy"][-1] == (3, pytest.approx(record["last_accuracy"]))


def test_a_grid_sends_a_run_whose_tracker_failed_and_then_no_more(cli, small, monkeypatch):
    wandb, sent = pytest.importorskip("wandb"), Mock(step=0)
    monkeypatch.setattr(wandb, "init", Mock(side_effect=[ConnectionError(), sent]))
    record = harness.run("simplecil", **small, track="wandb")
    Path("grid.yaml").write_text(f"benches: [{small.pop('bench')}]\nrows: {{A: {{method: simplecil}}}}")
    for _ in range(2):
        assert cli("grid", "grid.yaml", *flags(small), "--track", "wandb", "--no-figures").status == 0
    assert [call.args[0]["accuracy"] for call in sent.log.call_args_list] == record["accuracy"]
    assert wandb.init.call_count == 2


def test_an_unknown_or_absent_tracker_is_refused_before_any_training(cli, small, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    for track, cause in (("tensorbord", "Did you mean 'tensorboard'"), ("wandb", "pip install wandb")):
        for command in (["run", "--method", "simplecil", *flags(small)], ["grid", "demo"]):
            status, _, err = cli(*command, "--track", track)
            assert (status, cause in err) == (2, True)
    assert not Path("runs").exists()


def history_in(file):
    """A .wandb file is a LevelDB log of protocol buffers. Ours fit in its first block, so none is split."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, rows = file.read_bytes()[7:], []
    assert len(data) < 2**15
    while data:
        end = 7 + int.from_bytes(data[4:6], "little")
        if items := Record.FromString(data[7:end]).history.item:
            rows.append({item.key or item.nested_key[0]: json.loads(item.value_json) for item in items})
        data = data[end:]
    return rows


def test_wandb_offline_gets_the_whole_curve_under_one_id(method, options, monkeypatch, tmp_path):
    settings = {"MODE": "offline", "ERROR_REPORTING": "false", "X_DISABLE_STATS": "true", "X_DISABLE_META": "true"}
    settings |= {f"{name}_DIR": str(tmp_path / "home") for name in ("CACHE", "CONFIG", "DATA")}
    for name, value in settings.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    wandb = pytest.importorskip("wandb")
    interrupt(monkeypatch, lambda: harness.run(method, **options, track="wandb"))
    record = harness.run(method, **options, track="wandb")
    wandb.teardown()
    files = sorted(Path("runs", record["run"]).glob("wandb/offline-run-*/*.wandb"))
    assert len({file.name for file in files}) == 1
    rows = history_in(files[-1])
    for name, values in (losses_of(record) | {"accuracy": record["accuracy"]}).items():
        assert [row[name] for row in rows if name in row] == values
