"""`make table1` and `make ablation` on an empty machine, against a loopback server that is also the hub.

It works on a copy of the product whose benchmarks point at that server, and whose recipes are cut short.
"""

import csv
import hashlib
import io
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import ROOT, picture, wait_for

pytestmark = pytest.mark.slow
BACKBONE = "rehearsal/tiny-vit"
# Each zip's top folder, and the name of its nth class.
LAYOUTS = {
    "cub": ("cub/", lambda n: f"{n + 1:03}.Some_Bird"),
    "imagenet-a": ("imagenet-a/", lambda n: f"n{1498041 + n:08}"),
    "imagenet-r": ("", lambda n: f"n{1443537 + n:08}"),
    "omnibenchmark": ("omnibenchmark/", lambda n: str(n + 4)),
    "vtab": ("vtab/", lambda n: str(n + 10)),
}
SPLITS = {"train": (0, 1), "test": (2,)}


def zip_of(name, classes):
    top, class_name = LAYOUTS[name]
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for label in range(classes):
            for split, numbers in SPLITS.items():
                for number in numbers:
                    picture(label, number).save(image := io.BytesIO(), "JPEG")
                    archive.writestr(f"{top}{split}/{class_name(label)}/{number}.jpg", image.getvalue())
        if name == "vtab":
            archive.writestr("vtab/orders", "the five domains")
    return content.getvalue()


def cifar_of(classes):
    def row(label, number):
        return bytes([0, label]) + np.asarray(picture(label, number, (32, 32))).transpose(2, 0, 1).tobytes()

    files = {f"{split}.bin": b"".join(row(c, n) for c in range(classes) for n in SPLITS[split]) for split in SPLITS}
    files["fine_label_names.txt"] = "".join(f"thing_{label:02}\n" for label in range(classes)).encode()
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(f"cifar-100-binary/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        body = self.server.files.get(self.path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        return body

    def do_GET(self):
        self.server.fetched[self.path] += 1
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(backbone):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.fetched = f"http://127.0.0.1:{server.server_port}", Counter()
        server.files = {f"/{BACKBONE}/resolve/main/{file.name}": file.read_bytes() for file in backbone.iterdir()}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def serve_benchmarks(server):
    for path in Path("benchmarks/specs").glob("*.yaml"):
        spec = yaml.safe_load(path.read_bytes())
        if "download" in spec and "domains" not in spec:
            classes, filename = spec["counts"]["classes"], spec["download"]["filename"]
            archive = cifar_of(classes) if spec["name"] == "cifar100" else zip_of(spec["name"], classes)
            server.files[f"/{filename}"] = archive
            checksum = hashlib.sha256(archive).hexdigest()
            spec["download"] = {"filename": filename, "url": f"{server.url}/{filename}", "sha256": checksum}
            path.write_text(json.dumps(spec))


def shorten_recipes():
    shorter = {"ranpac": {"projection_dim": 128}, "mos": {"head_epochs": 1}}
    shorter |= {name: {"head_epochs": 1, "head_samples": 8} for name in ("ssiat", "rsiat")}
    for name, settings in shorter.items():
        path = Path(f"methods/{name}.yaml")
        file = yaml.safe_load(path.read_bytes())
        for recipe in file["recipes"].values():
            recipe["settings"] |= settings
        path.write_text(json.dumps(file))


@pytest.fixture
def make(server):
    for package in ("benchmarks", "methods", "harness"):
        shutil.copytree(ROOT / package, package, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("Makefile", "setup.cfg"):
        shutil.copy(ROOT / file, file)
    serve_benchmarks(server)
    shorten_recipes()
    python = Path(".venv/bin/python")
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    Path(".venv/.installed").touch()
    environment = {name: os.environ[name] for name in ("PATH", "OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES")}
    environment |= {"HOME": str(Path("home").resolve()), "HF_ENDPOINT": server.url, "HF_HUB_DISABLE_TELEMETRY": "1"}

    def start(target):
        options = [f"BACKBONE={BACKBONE}", "DEVICES=cpu,cpu", "ARGS=--image-size 32 --epochs 1 --precision fp32"]
        with Path(f"{target}.log").open("w") as log:
            command = ["make", target, *options]
            return subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)

    return start


def finished_runs():
    return {path: path.stat().st_mtime_ns for path in Path("runs").glob("*/record.json")}


def test_the_main_table_and_the_ablation_from_an_empty_machine_with_a_kill_in_the_middle(make, server):
    def is_halfway():
        # A run of SimpleCIL is so short that it may end before its worker learns of the kill.
        started = [path for path in Path("runs").glob("*/checkpoint.safetensors") if "simplecil" not in str(path)]
        under_way = any(not path.with_name("record.json").exists() for path in started)
        return killed.poll() is not None or (under_way and len(finished_runs()) >= 3)

    killed = make("table1")
    try:
        wait_for(is_halfway, 900)
        assert killed.poll() is None, Path("table1.log").read_text()
    finally:
        if killed.poll() is None:
            os.killpg(killed.pid, signal.SIGKILL)
    killed.wait()
    before = finished_runs()

    for target, cells in (("table1", 36), ("ablation", 14)):
        assert make(target).wait() == 0, Path(f"{target}.log").read_text()
        (report,) = Path("runs/reports").glob(f"{target}-*")
        assert str(report) in Path(f"{target}.log").read_text()
        assert [row["n"] for row in csv.DictReader((report / "average.csv").read_text().splitlines())] == ["1"] * cells
        assert all((report / file).stat().st_size for file in ("report.md", "accuracy.tex", "accuracy_by_task.png"))

    assert before.items() < finished_runs().items()
    assert any("Resuming after task" in log.read_text() for log in Path("runs").glob("*/log.txt"))
    assert {path: server.fetched[path] for path in server.files} == dict.fromkeys(server.files, 1)
    records = [json.loads(path.read_bytes()) for path in finished_runs()]
    assert len(records) == 36 + 14 - 2
    assert {record["bench"]: record["task_sizes"] for record in records} == {
        "cifar100": [10] * 10,
        "cub": [10] * 20,
        "imagenet-a": [20] * 10,
        "imagenet-r": [20] * 10,
        "omnibenchmark": [30] * 10,
        "vtab": [10] * 5,
    }
