"""Kills, clashes, damage and numbers that are not finite."""

import errno
import json
import signal
from pathlib import Path

import pytest
import safetensors.torch
from support import flags, result_of, saved_tensors, start, write_method

import harness

pytestmark = pytest.mark.slow

KILLER = """
import safetensors.torch
def save_half(tensors, path, metadata):
    path.write_bytes(safetensors.torch.save(tensors, metadata)[:500])
    os.kill(os.getpid(), signal.SIGKILL)
"""
DYING = """
def margin_loss(self, features, labels):
    when = os.environ.get("DIE")
    if when == "training" and len(self.tasks) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    if when == "saving" and len(self.tasks) == 3:
        safetensors.torch.save_file = save_half
    if when == "interrupt" and len(self.tasks) == 3:
        signal.raise_signal(signal.SIGINT)
    return super().margin_loss(features, labels)
"""


@pytest.fixture
def dying():
    return write_method("dying.py", DYING, "methods.rsiat.RSIAT", KILLER)


def test_sigkill_in_training_and_while_saving_then_two_at_once(small, dying):
    command = ["run", "--method", dying, *flags(small), "--json"]
    for when in ("training", "saving"):
        process = start(*command, env={"DIE": when})
        process.communicate()
        assert process.returncode == -signal.SIGKILL
    outputs = [process.communicate() for process in [start(*command), start(*command)]]
    first, second = (json.loads(out) for out, _ in outputs)
    assert sum("Resuming after task 2" in err for _, err in outputs) == 1
    unbroken = harness.run(dying, **small, out="unbroken")
    assert result_of(first) == result_of(second) == result_of(unbroken)
    assert saved_tensors(f"runs/{first['run']}") == saved_tensors(f"unbroken/{first['run']}")
    assert not list(Path("runs").glob("*/*.partial"))


@pytest.fixture
def interrupted(cli, small, dying, monkeypatch):
    command = ["run", "--method", dying, *flags(small)]
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setenv("DIE", "interrupt")
    status, _, err = cli(*command)
    monkeypatch.delenv("DIE")
    signal.signal(signal.SIGINT, handler)
    assert (status, "same command to resume" in err) == (130, True)
    return command, next(Path("runs").glob("*/checkpoint.safetensors"))


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-9] + b"123456789", lambda data: b""])
def test_a_damaged_checkpoint_is_named_and_left(cli, interrupted, damage):
    command, checkpoint = interrupted
    checkpoint.write_bytes(content := damage(checkpoint.read_bytes()))
    status, _, err = cli(*command)
    assert status == 1
    assert f"{checkpoint} is damaged" in err
    assert checkpoint.read_bytes() == content


def test_a_full_disk_keeps_the_last_checkpoint(cli, interrupted, monkeypatch):
    command, checkpoint = interrupted
    before = checkpoint.read_bytes()

    def fail(tensors, path, metadata):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(safetensors.torch, "save_file", fail)
        status, _, err = cli(*command)
    assert (status, "No space left" in err, checkpoint.read_bytes()) == (1, True, before)
    assert "Resuming after task 2" in cli(*command).err


def test_a_damaged_record_is_written_again_without_training(cli, small):
    record = harness.run("ssiat", **small)
    Path("runs", record["run"], "record.json").write_text('{"form')
    status, out, err = cli("run", "--method", "ssiat", *flags(small), "--json")
    assert (status, "epoch" in err) == (0, False)
    assert result_of(json.loads(out)) == result_of(record)


def test_a_newer_record_is_not_overwritten(small):
    path = Path("runs", harness.run("simplecil", **small)["run"], "record.json")
    path.write_text('{"format": 99}')
    with pytest.raises(harness.UsageError, match="newer release"):
        harness.run("simplecil", **small)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("def margin_loss(s, f, y): return super().margin_loss(f, y) / (len(s.tasks) < 2)", "loss term 'cls' is inf"),
        ("def score(s, images): return super().score(images) / (len(s.tasks) < 2)", "scores are not all finite"),
    ],
)
def test_what_is_not_finite_never_becomes_a_result(cli, small, body, expected):
    status, out, err = cli("run", "--method", write_method("mine.py", body, "methods.rsiat.RSIAT"), *flags(small))
    assert (status, out) == (1, "")
    assert err.splitlines()[-1].startswith("harness: task 2")
    assert expected in err
    assert not list(Path("runs").glob("*/record.json"))
