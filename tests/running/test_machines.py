"""Old drivers, small memories, shared folders, plain terminals and the compiler's limit."""

import errno
import io
import os
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from support import ROOT, flags, result_of, wait_for, write_method

import harness
from harness import terminal
from harness.checking.real_files import compare_loader
from harness.engine import compiling
from harness.engine.checkpoint import load_checkpoint
from harness.engine.guards import locked
from harness.spec import devices

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("cause", "advice"),
    [
        ("The NVIDIA driver on your system is too old (found version 12020). Please update", "CUDA 12.6"),
        ("CUDA error: no kernel image is available for execution on the device\nFor debugging", "CUDA 12.6"),
        ("CUDA error: CUDA-capable device(s) is/are busy or unavailable", "Choose another GPU"),
    ],
)
def test_a_gpu_that_cannot_compute_is_not_passed_over_in_silence(cli, small, monkeypatch, cause, advice):
    def fail(*arguments, **options):
        raise RuntimeError(cause)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", fail)
    status, _, err = cli("run", "--method", "simplecil", *flags(small))
    assert (status, cause[:40] in err, advice in err, "--device cpu" in err) == (2, True, True, True)


def test_a_grid_tries_its_gpus_before_it_prepares_data(cli, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    status, _, err = cli("grid", "demo")
    assert (status, "cuda:0 is absent" in err) == (2, True)
    assert not Path("data-dir").exists()


@pytest.mark.parametrize(("capability", "precision"), [((7, 0), "fp32"), ((7, 5), "fp32"), ((8, 0), "bf16")])
def test_auto_never_means_fp16(monkeypatch, capability, precision):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert devices.choose_precision("auto", torch.device("cuda")) == precision


@pytest.mark.parametrize("error", ["torch.OutOfMemoryError('CUDA out of memory')", "MemoryError()"])
def test_running_out_of_memory_names_the_way_out_which_resumes(cli, small, monkeypatch, error):
    body = f"def learn(self, task):\n    if task.index and 'FULL' in os.environ: raise {error}\n    super().learn(task)"
    command = ["run", "--method", write_method("mine.py", body), *flags(small)]
    monkeypatch.setenv("FULL", "1")
    status, _, err = cli(*command)
    assert (status, "ran out of memory. Add --save-memory" in err, "Traceback" in err) == (1, True, False)
    assert "even with --save-memory" in cli(*command, "--save-memory").err
    monkeypatch.delenv("FULL")
    assert "Resuming after task 1" in cli(*command, "--save-memory").err


def test_a_checkpoint_is_as_readable_as_its_record_and_a_closed_one_is_not_called_damaged(small, monkeypatch):
    record = harness.run("simplecil", **small)
    checkpoint = Path("runs", record["run"], "checkpoint.safetensors")
    assert checkpoint.stat().st_mode == checkpoint.with_name("record.json").stat().st_mode

    def refuse(*arguments):
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(harness.RunError, match=r"Permission denied.*chmod") as raised:
        patch.setattr(Path, "open", refuse)
        load_checkpoint(checkpoint, record["hash"])
    assert "delete" not in str(raised.value)


def test_waiting_for_a_lock_names_its_file(tmp_path):
    said = []

    def enter():
        with locked(tmp_path, said.append):
            said.append("entered")

    with FileLock(tmp_path / ".lock"):
        (waiting := threading.Thread(target=enter)).start()
        assert str(tmp_path / ".lock") in wait_for(lambda: said)[0]
    waiting.join()
    assert said[1:] == ["entered"]


@pytest.mark.parametrize(("encoding", "shown"), [("latin-1", b"A 9 \xb1 1+ \\u732b"), ("ascii", b"A 9 ~ 1+ \\u732b")])
def test_a_terminal_without_our_symbols_gets_look_alikes(monkeypatch, encoding, shown):
    monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(io.BytesIO(), encoding))
    terminal.suit_any_encoding()
    terminal.say("Ā 9 ± 1† 猫")
    assert sys.stderr.buffer.getvalue() == shown + b"\n"


def test_a_run_ends_well_on_a_latin_1_terminal(cli, small, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "latin-1"))
    assert cli("run", "--method", "simplecil", *flags(small)).status == 0
    assert b"A_B" in sys.stdout.buffer.getvalue()


def test_compile_keeps_compiling_from_run_to_run_and_says_when_it_stops(small, monkeypatch, capsys):
    graphs = []
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=lambda graph, _: graphs.append(1) or graph))
    options = small | {"split": "B0I3", "compile": True, "set": {"head_epochs": 1}}
    first, count = harness.run("rsiat", **options), len(graphs)
    assert result_of(harness.run("rsiat", **options, fresh=True)) == result_of(first)
    assert len(graphs) == 2 * count > 0
    harness.run("mos", **options)
    assert "uncompiled" not in capsys.readouterr().err
    monkeypatch.setattr(compiling, "MOST_VARIANTS", 1)
    harness.run("rsiat", **options, fresh=True)
    assert "ran uncompiled" in capsys.readouterr().err


def planned_by_make(*arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    command = ["make", "--dry-run", "--always-make", "-C", ROOT, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def test_make_keeps_a_users_words_whole():
    planned = planned_by_make("table1", "BENCHES=my images,cub", "ONLY=it's $5")
    assert "--bench 'my images' --bench 'cub'" in planned
    assert r"--only 'it'\''s $5'" in planned


def test_make_takes_torch_from_another_index_before_all_else():
    installs = [line for line in planned_by_make("install", "TORCH_INDEX=file:///cpu").splitlines() if " pip " in line]
    assert installs[0].endswith("--index-url 'file:///cpu' torch torchvision")
    assert "--index-url" not in installs[1] + planned_by_make("install")


def test_the_threaded_loader_reads_real_files_from_one_archive():
    assert compare_loader(torch.device("cpu"))["passed"]
