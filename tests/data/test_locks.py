"""Locks on file systems that have no flock."""

import errno
import fcntl
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import harness
from benchmarks import locks
from benchmarks.locks import holding

KILLED_HOLDER = """
import os, filelock
lease = filelock.SoftFileLease("lock.lease", lease_duration=0.3)
lease.acquire()
os._exit(0)
"""


@pytest.fixture(autouse=True, params=[errno.ENOLCK, errno.ENOSYS])
def no_flock(request, monkeypatch):
    def refuse(*arguments):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.3)


def test_a_run_starts_and_caches_its_images_past_an_old_lock_file(small, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 60)
    Path("data-dir/cache/data").mkdir(parents=True)
    Path("data-dir/cache/data/lock").write_text("12345\nanother-node\n")
    assert len(harness.run("simplecil", **small)["accuracy"]) == 3
    assert len(list(Path("data-dir").rglob("*.pixels-*"))) == 1


def test_holders_take_turns_and_the_one_who_waits_says_so(monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 60)
    events, said = [], []

    def work(_):
        with holding(Path("lock"), said.append):
            events.append("in")
            while not said:
                time.sleep(0.01)
            events.append("out")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(2)))
    assert events == ["in", "out"] * 2
    assert "lock.lease" in said[0]


def test_the_lock_of_a_job_killed_on_another_node_lapses():
    subprocess.run([sys.executable, "-c", KILLED_HOLDER], check=True)
    lease, said = Path("lock.lease"), []
    lease.write_text(lease.read_text().replace(os.uname().nodename, "another-node"))
    with holding(Path("lock"), said.append):
        assert "Waiting" in said[0]
