"""Fetching from a server on loopback, and adding data that is already here."""

import hashlib
import io
import os
import pickle
import shutil
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import requests
from msgspec.structs import replace
from support import write_images

import harness
from benchmarks import fetch
from benchmarks.dataset import read_dataset
from benchmarks.errors import DataError
from benchmarks.library import Library
from benchmarks.spec import Counts, Download
from benchmarks.store import PixelStore
from harness.spec.benches import find_bench, shipped_specs


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")[0])
        server.starts.append(start)
        start = start if server.resumes else 0
        body = server.body[start:]
        server.outages -= 1
        if start and server.busy_resumes:
            server.busy_resumes -= 1
            return self.send_error(503)
        if self.path.startswith("/gone"):
            return self.send_error(404)
        if self.path.startswith("/page"):
            start, body = 0, b"<!DOCTYPE html><p>Try again later"
        self.send_response(503 if server.outages >= 0 else server.status or (206 if start else 200))
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"one"')
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(server.body) - 1}/{len(server.body)}")
        self.end_headers()
        server.drops -= 1
        self.wfile.write(body[: len(body) * 3 // 4] if server.drops >= 0 else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(images, monkeypatch):
    """Stands in for CUB's host, with an archive of its layout."""
    shutil.copytree(images, "source/cub")
    Path("source/cub/padding").write_bytes(np.random.default_rng(0).bytes(2_000_000))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body = Path(shutil.make_archive("served", "zip", "source")).read_bytes()
        server.starts, server.drops, server.status = [], 0, None
        server.outages, server.resumes, server.busy_resumes = 0, True, 0
        monkeypatch.setattr(fetch, "FIRST_WAIT_SECONDS", 0)
        server.url = f"http://127.0.0.1:{server.server_port}/cub.zip"
        download = Download("cub.zip", server.url, md5=hashlib.md5(server.body).hexdigest())
        spec = replace(shipped_specs()["cub"], download=download, counts=Counts(6, 30, 18), split="B0I2")
        monkeypatch.setitem(shipped_specs(), "cub", spec)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def kept_files():
    return sorted(path.name for path in Path("data-dir").iterdir() if path.suffix != ".lock" and path.name != "cache")


def test_a_run_fetches_on_first_use_and_shows_the_terms(server, small, capsys):
    record = harness.run("simplecil", **small | {"bench": "CUB"})
    assert (record["bench"], record["published_split"], record["published"]) == ("cub", "checksum", None)
    assert "non-commercial" in capsys.readouterr().err
    harness.run("simplecil", **small | {"bench": "cub200", "seed": 2})
    assert server.starts == [0]
    assert kept_files() == ["cub.zip"]


def test_several_at_once_fetch_once(server):
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(lambda _: Library().obtain(shipped_specs()["cub"], "cub", print), range(4)))
    assert Path(paths.pop()).read_bytes() == server.body
    assert (paths, server.starts) == (set(), [0])


def test_a_dropped_connection_resumes(server, cli):
    server.drops = 1
    assert cli("data", "fetch", "cub").status == 0
    assert server.starts[0] == 0 < server.starts[-1]


def test_a_later_command_resumes_too(server, cli, monkeypatch):
    monkeypatch.setattr(fetch, "RETRIES", 0)
    server.drops = 1
    assert "to resume" in cli("data", "fetch", "cub").err
    assert cli("data", "fetch", "cub").status == 0
    assert server.starts[-1] > 0


def link_to(monkeypatch, *urls):
    spec = shipped_specs()["cub"]
    download = replace(spec.download, url=urls[0], mirrors=urls[1:])
    monkeypatch.setitem(shipped_specs(), "cub", replace(spec, download=download))


def test_a_busy_answer_to_a_resume_loses_no_byte(server, cli):
    server.drops, server.busy_resumes = 1, 2
    status, _, err = cli("data", "fetch", "cub")
    assert (status, "starts again" in err) == (0, False)
    assert len({start for start in server.starts if start}) == 1
    assert server.starts[-1] > 0


def test_a_busy_page_in_place_of_the_archive_leaves_the_part(server, cli, monkeypatch):
    monkeypatch.setattr(fetch, "RETRIES", 0)
    server.drops = 1
    cli("data", "fetch", "cub")
    link_to(monkeypatch, server.url.replace("cub.zip", "page"))
    assert "not an archive.\nRun the command again to resume" in cli("data", "fetch", "cub").err
    link_to(monkeypatch, server.url)
    assert (cli("data", "fetch", "cub").status, server.starts[-1] > 0) == (0, True)


def test_drives_429_is_retried(server, cli, monkeypatch):
    statuses = [429] * 3

    def answer(adapter, request, **options):
        response = requests.Response()
        response.status_code, response.url, response.request = statuses.pop() if statuses else 200, request.url, request
        response.raw = io.BytesIO(server.body if response.ok else b"<html>Too many requests</html>")
        if response.ok:
            response.headers["Content-Disposition"] = 'attachment; filename="cub.zip"'
        return response

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", answer)
    link_to(monkeypatch, "https://drive.google.com/file/d/abc/view")
    assert cli("data", "fetch", "cub").status == 0
    assert Path("data-dir/cub.zip").read_bytes() == server.body


def test_mirrors_are_tried_in_turn_under_one_checksum(server, cli, monkeypatch):
    gone, page = (server.url.replace("cub.zip", name) for name in ("gone", "page"))
    link_to(monkeypatch, gone, page)
    status, _, err = cli("data", "fetch", "cub")
    assert (status, f"{gone}: 404" in err, f"{page}: it is a web page" in err) == (2, True, True)
    link_to(monkeypatch, gone, page, server.url)
    assert cli("data", "fetch", "cub").status == 0
    assert (Path("data-dir/cub.zip").read_bytes(), kept_files()) == (server.body, ["cub.zip"])


def test_a_server_that_cannot_resume_sends_it_all_again(server, cli):
    server.drops, server.resumes = 1, False
    assert cli("data", "fetch", "cub").status == 0
    assert Path("data-dir/cub.zip").read_bytes() == server.body


def test_an_interrupt_at_the_last_byte_loses_nothing(server, cli):
    def interrupt(message):
        if "100%" in message:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Library().obtain(shipped_specs()["cub"], "cub", interrupt)
    assert cli("data", "fetch", "cub").status == 0
    assert (server.starts, kept_files()) == ([0], ["cub.zip"])


@pytest.mark.parametrize(("outages", "status", "requests"), [(2, 0, 3), (99, 2, 4)])
def test_a_busy_server_is_asked_again_a_few_times(server, cli, outages, status, requests):
    server.outages = outages
    assert (cli("data", "fetch", "cub").status, len(server.starts)) == (status, requests)


def test_a_matching_checksum_wins_over_our_counts(server, cli, monkeypatch):
    monkeypatch.setitem(shipped_specs(), "cub", replace(shipped_specs()["cub"], counts=Counts(6, 31, 17)))
    cli("data", "fetch", "cub")
    assert "yes, by its checksum" in cli("data", "info", "cub").out


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"body": b"<!DOCTYPE html><p>Quota exceeded"}, "web page"),
        ({"body": b"PK something else"}, "its md5 is"),
        ({"status": 403}, "403"),
    ],
)
def test_a_refusal_gives_the_link_and_the_next_command(server, cli, change, cause):
    vars(server).update(change)
    status, _, err = cli("data", "fetch", "cub")
    assert status == 2
    assert cause in err
    assert server.url in err
    assert "harness data add cub ~/Downloads/cub.zip" in err
    assert kept_files() == []


def test_a_download_past_the_limit_is_refused(server, cli, monkeypatch):
    monkeypatch.setattr(fetch, "MAX_ARCHIVE_BYTES", 1000)
    assert "limit" in cli("data", "fetch", "cub").err
    assert kept_files() == []


def test_a_web_page_saved_as_the_archive_is_refused_and_left(server, cli):
    Path("data-dir").mkdir()
    Path("data-dir/cub.zip").write_text("<html>Sign in</html>")
    for command in (["fetch", "cub"], ["add", "cub", "data-dir/cub.zip"]):
        status, _, err = cli("data", *command)
        assert (status, "web page" in err) == (2, True)
    assert kept_files() == ["cub.zip"]


def test_an_added_archive_is_known_by_its_checksum_and_not_copied(server, cli):
    Path("download (1).bin").write_bytes(server.body)
    assert "yes, by its checksum" in cli("data", "add", "cub", "download (1).bin").out
    assert cli("data", "fetch", "cub").status == 0
    assert (server.starts, kept_files()) == ([], ["added"])


@pytest.mark.parametrize("inside", ["vtab-cil/vtab", "vtab", "datasets/vtab"])
def test_a_toolboxs_data_folder(cli, images, inside):
    write_images(Path("toolbox/cub"), 2)
    shutil.copytree(images, f"toolbox/{inside}")
    before = sorted(Path("toolbox").rglob("*"))
    out = cli("data", "add", "vtab", "toolbox").out
    assert "6 classes" in out
    assert "Published split: no" in out
    assert sorted(Path("toolbox").rglob("*")) == before
    shutil.rmtree("toolbox")
    assert "which is gone" in cli("data", "fetch", "vtab").err


def test_info_flags_tiny_classes_and_shared_images(cli):
    root = write_images(Path("own"), 3)
    (root / "train/class1/0.png").unlink()
    shutil.rmtree(root / "test/class2")
    shutil.copy(root / "train/class0/1.png", root / "test/class0/again.png")
    out = cli("data", "info", "own").out
    for expected in ("class1 (4)", "no test image: 1: class2", "test/class0/again.png = train/class0/1.png", "B0I2"):
        assert expected in out


def tar_of(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return read_dataset(str(Path(path).resolve()), Path("cache"))


def test_both_official_forms_of_cifar_give_the_same_images():
    pixels, labels, names = (
        np.random.default_rng(0).integers(0, 256, (6, 3072), np.uint8),
        [1, 0] * 3,
        ["apple", "worm"],
    )
    parts = {"train": slice(4), "test": slice(4, 6)}
    rows = np.column_stack([np.zeros(6), labels, pixels]).astype(np.uint8)
    binary = {f"{name}.bin": rows[part].tobytes() for name, part in parts.items()}
    binary["fine_label_names.txt"] = b"apple\nworm\n\n"
    python = {name: {"data": pixels[part], "fine_labels": labels[part]} for name, part in parts.items()}
    python["meta"] = {"fine_label_names": names}
    first = tar_of("b.tar.gz", {f"cifar-100-binary/{name}": content for name, content in binary.items()})
    second = tar_of("p.tar.gz", {f"cifar-100-python/{name}": pickle.dumps(value, 2) for name, value in python.items()})
    assert first.digest == second.digest
    assert np.array_equal(PixelStore(first, Path("cache")).read(first.test[1])[:, :, 0].ravel(), pixels[4, :1024])


def test_a_cifar_pickle_cannot_run_code():
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("made",)

    with pytest.raises(DataError, match="not an array"):
        tar_of("p.tar.gz", dict.fromkeys(["train", "test", "meta"], pickle.dumps(Payload())))
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("typed", "name", "split"),
    [
        ("CIFAR-100", "cifar100", "B0I10"),
        ("imagenetr", "imagenet-r", "B0I20"),
        ("in-r", "imagenet-r", "B0I20"),
        ("ImageNet_A", "imagenet-a", "B0I20"),
        ("omni", "omnibenchmark", "B0I30"),
        ("cub200", "cub", "B0I10"),
        ("VTAB", "vtab", "B0I10"),
    ],
)
def test_spellings_and_published_splits(typed, name, split):
    spec = find_bench(typed).spec
    assert (spec.name, spec.split, spec.shuffle_classes) == (name, split, name != "vtab")


def test_a_benchmark_of_ones_own_is_a_yaml_file(small, images):
    Path("specs").mkdir()
    shutil.copytree(images, "specs/pictures")
    Path("specs/mine.yml").write_text("name: mine\npath: pictures\nsplit: B0-Inc3\nshuffle_classes: no\n")
    record = harness.run("simplecil", **small | {"bench": "specs/mine.yml", "split": None})
    assert (record["bench"], record["task_sizes"], record["class_order"]) == ("mine", [3, 3], [0, 1, 2, 3, 4, 5])


def test_adding_data_for_one_file_leaves_another_of_that_name_alone(cli, images):
    for folder in ("one", "two"):
        write_images(Path(folder, "pictures"), 2)
        Path(folder, "leaves.yaml").write_text("name: leaves\npath: pictures\n")
    cli("data", "add", "one/leaves.yaml", images)
    assert "6 classes" in cli("data", "info", "one/leaves.yaml").out
    assert "2 classes" in cli("data", "info", "two/leaves.yaml").out
