"""The cache of decoded images never changes a pixel, stays under its limit, and can be cleaned."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from support import picture, result_of, write_images

import harness
from benchmarks import cache
from benchmarks import store as store_module
from benchmarks.dataset import read_dataset
from benchmarks.decode import decode
from benchmarks.store import PixelStore
from harness.spec.benches import find_bench
from harness.spec.resources import Resources

CACHE = Path("data-dir/cache")
ONE_IMAGE = 36 * 44 * 3 + 4


def dataset_at(path):
    return read_dataset(str(Path(path).resolve()), CACHE)


def pixels_in(store, dataset):
    return [store.read(sample).tobytes() for sample in dataset.train + dataset.test]


def all_pixels(path):
    dataset = dataset_at(path)
    return pixels_in(PixelStore(dataset, CACHE), dataset)


def cached_images():
    return sorted(path.stat().st_size / ONE_IMAGE for path in CACHE.rglob("*.pixels-*"))


@pytest.fixture
def decoded(monkeypatch):
    calls = []
    monkeypatch.setattr(store_module, "decode", lambda *arguments: calls.append(1) or decode(*arguments))
    return calls


@pytest.fixture
def room_for(monkeypatch):
    return lambda images: monkeypatch.setenv("HARNESS_CACHE_GB", str(images * ONE_IMAGE / 1e9))


def test_images_are_decoded_once_and_a_part_of_them_uses_the_same_cache(images, decoded):
    assert all_pixels(images) == all_pixels(images)
    PixelStore(dataset_at(images).capped(2), CACHE)
    assert (len(decoded), cached_images()) == (48, [48])


def test_an_image_is_checked_once(images, monkeypatch):
    dataset = dataset_at(images)
    store = PixelStore(dataset, CACHE)
    first = pixels_in(store, dataset)
    monkeypatch.setattr(store_module, "_checksum", None)
    assert pixels_in(store, dataset) == first


def test_a_changed_image_is_noticed_even_with_its_old_size_and_time(images):
    path = Path(shutil.copytree(images, "copy"), "train/class0/extra.bmp")
    picture(0, 50).save(path)
    before, status = all_pixels("copy"), path.stat()
    picture(0, 51).save(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert set(all_pixels("copy")) - set(before) == {np.array(picture(0, 51)).tobytes()}
    assert cached_images() == [49]


DAMAGE = [lambda data: data[:100], lambda data: bytes(len(data) // 2) + data[len(data) // 2 :]]


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("files", ["*.pixels-*", "*.json"])
def test_a_damaged_cache_changes_nothing(images, damage, files):
    first = all_pixels(images)
    for path in CACHE.rglob(files):
        path.write_bytes(damage(path.read_bytes()))
    assert all_pixels(images) == first


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_during_a_run_changes_nothing(images, damage):
    first, dataset = all_pixels(images), dataset_at(images)
    (path,) = cache.capped_files(CACHE)
    os.utime(path, (0, 0))
    store = PixelStore(dataset, CACHE)
    assert pixels_in(store, dataset) == first
    path.write_bytes(damage(path.read_bytes()))
    assert pixels_in(store, dataset) == first


@pytest.mark.parametrize(("file", "digit"), [("index-*", r"(?<=\[3)6(?=, 44)"), ("contents-*", r"(?<=: )0(?=,)")])
def test_one_wrong_digit_in_an_index_changes_nothing(images, file, digit):
    first = all_pixels(images)
    (path,) = CACHE.rglob(file)
    text, count = re.subn(digit, "7", path.read_text(), count=1)
    path.write_text(text)
    assert (count, all_pixels(images)) == (1, first)


@pytest.mark.parametrize("room", [0, 20])
def test_past_the_limit_the_pixels_are_the_same_and_memory_is_bounded(images, monkeypatch, room_for, decoded, room):
    first = all_pixels(images)
    shutil.rmtree(CACHE)
    room_for(room)
    monkeypatch.setattr(store_module, "MEMORY_BUDGET", 10 * ONE_IMAGE)
    assert all_pixels(images) == first
    decoded.clear()
    PixelStore(dataset_at(images), CACHE)
    assert (len(decoded), cached_images()) == (10, [room])
    room_for(48)
    assert (all_pixels(images), cached_images()) == (first, [48])


@pytest.mark.slow
def test_a_run_is_the_same_without_the_cache(small, monkeypatch, room_for):
    cached = harness.run("ssiat", **small)
    shutil.rmtree(CACHE)
    room_for(0)
    monkeypatch.setattr(store_module, "MEMORY_BUDGET", 0)
    assert result_of(harness.run("ssiat", **small, out="again")) == result_of(cached)


def test_at_most_half_of_the_free_disk_is_taken(images, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: type("Usage", (), {"free": 10 * ONE_IMAGE}))
    all_pixels(images)
    assert cached_images() == [5]


def test_a_cache_that_cannot_be_written_changes_nothing(images):
    first = all_pixels(images)
    shutil.rmtree(CACHE)
    CACHE.write_text("")
    assert all_pixels(images) == first


def test_the_limit_is_shared_and_only_idle_data_gives_way(images, room_for):
    room_for(60)
    all_pixels(images)
    all_pixels(write_images(Path("other"), 4))
    assert cached_images() == [12, 48]
    os.utime(dataset_at(images).cache_folder(CACHE) / cache.CONTENTS, (0, 0))
    all_pixels("other")
    assert cached_images() == [32]


def test_a_limit_that_is_no_number_is_named(cli, images, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE_GB", "ten")
    assert "HARNESS_CACHE_GB must be a number" in cli("data", "info", images).err


def test_the_disk_that_benchmarks_need(images):
    def needed(*names):
        return Resources(None, print).disk_needed(find_bench(str(name)) for name in names)

    assert needed(images, images) == (0, 48 * ONE_IMAGE, 0, False)
    all_pixels(images)
    assert needed(images) == (0, 0, 0, False)
    assert needed("cifar100") == (168_513_733, 60_000 * 3072, 0, True)
    assert 0 < needed("cub", "omnibenchmark").cache <= 10**10


def test_clean_removes_caches_and_finished_checkpoints_and_nothing_else(cli, small):
    finished = Path("runs", harness.run("simplecil", **small)["run"])
    unfinished, damaged, busy = (Path(shutil.copytree(finished, f"runs/{name}")) for name in "abc")
    (unfinished / "record.json").unlink()
    (damaged / "record.json").write_text("{")
    write_images(CACHE / "data/mine", 2)

    def files():
        return {path for path in Path().rglob("*") if path.is_file() and "lock" not in path.name}

    before = files()
    assert "Would remove" in cli("clean", "--caches", "--checkpoints", "--dry-run").out
    assert files() == before
    assert "2 finished runs" in cli("clean").out
    assert {path.suffix for path in files() if path.is_relative_to(CACHE)} == {".png"}
    assert all(path.is_relative_to(CACHE) and path.suffix != ".png" for path in before - files())
    before = files()
    with FileLock(busy / ".lock"):
        assert "another process" in cli("clean", "--checkpoints").out
    assert before - files() == {finished / "checkpoint.safetensors"}
    assert Path("runs", harness.run("simplecil", **small)["run"]) == finished
    assert not (finished / "checkpoint.safetensors").exists()
