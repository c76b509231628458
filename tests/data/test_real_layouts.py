"""Small copies of well-known data sets, laid out as their downloads are."""

import hashlib
import io
import json
import shutil
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from data_support import findings_of, offered, read, read_file
from msgspec.structs import replace
from pyarrow import parquet
from support import ROOT, picture

from benchmarks.dataset import read_dataset
from benchmarks.errors import DataError
from benchmarks.findings import Kind
from benchmarks.layout import read_table
from benchmarks.library import Library
from benchmarks.sources.base import Source
from benchmarks.store import PixelStore
from harness.spec.benches import find_bench, shipped_specs
from harness.spec.resources import Resources


def save(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    picture(0, int(hashlib.sha256(str(path).encode()).hexdigest(), 16), (8, 8)).save(path, "PNG")


def write(path, lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def contents(dataset):
    """The number of images by split, domain and class."""
    parts = {"train": dataset.train, "test": dataset.test}
    return Counter((split, s.domain, dataset.class_names[s.label]) for split, part in parts.items() for s in part)


def even(names, train, test, domains=("",)):
    sizes = {"train": train, "test": test}
    return Counter({(split, domain, name): sizes[split] for split in sizes for domain in domains for name in names})


def shipped(name, path):
    return read_dataset(str(Path(path).resolve()), Path("cache"), shipped_specs()[name])


DOMAINS = shipped_specs()["domainnet"].domains


@pytest.fixture
def domainnet():
    """Painting has no t-shirt to train on, one class is called train, and some images are in no list."""
    names = ["axe", "The_Mona_Lisa", "train", "t-shirt"]
    for domain in DOMAINS:
        for split, numbers in (("train", (1, 2)), ("test", (3,)), ("", (4,))):
            rows = [
                (f"{domain}/{name}/{domain}_{label + 1:03}_{n:06}.jpg", label)
                for label, name in enumerate(names)
                for n in numbers
                if (split, domain, name) != ("train", "painting", "t-shirt")
            ]
            for path, _ in rows:
                save(f"data/{path}")
            if split:
                write(f"data/{domain}_{split}.txt", (f"{path} {label}" for path, label in rows))
    return even(names, 2, 1, DOMAINS) - Counter({("train", "painting", "t-shirt"): 2})


def test_domainnet(domainnet):
    assert contents(shipped("domainnet", "data")) == contents(read(domains=["real"])) == domainnet
    pooled = read_file("name: all\npath: data\ntrain: '*_train.txt'\ntest: '*_test.txt'")
    assert (pooled.digest, {sample.domain for sample in pooled.train}) == (read(domains=["real"]).digest, {""})
    assert domainnet in [contents(dataset) for dataset in offered()]


def test_domainnet_is_fetched_as_several_files_and_read_unopened(domainnet, monkeypatch):
    for domain in DOMAINS:
        shutil.make_archive(f"data/{domain}", "zip", "data", domain)
    spec, md5 = shipped_specs()["domainnet"], lambda path: hashlib.md5(path.read_bytes()).hexdigest()
    spec = replace(spec, download=tuple(replace(item, md5=md5(Path("data", item.filename))) for item in spec.downloads))

    def copy(download, target, *rest):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path("data", download.filename), target)

    monkeypatch.setattr("benchmarks.library.fetch", copy)
    library = Library()
    dataset = read_dataset(library.obtain(spec, "domainnet", print), library.cache_dir, spec)
    assert (contents(dataset), library.match(spec, dataset)) == (domainnet, "checksum")
    assert PixelStore(dataset, library.cache_dir).read(dataset.test[0]).shape == (8, 8, 3)
    assert shipped("domainnet", "data").digest == dataset.digest
    Path("data-dir/domainnet/real_test.txt").write_text("")
    with pytest.raises(DataError, match=r"real_test\.txt is not the published file"):
        library.obtain(spec, "domainnet", print)
    Path("data-dir/domainnet/real_test.txt").unlink()
    assert not library.is_ready(spec)


@pytest.mark.slow
def test_lists_as_long_as_domainnets_are_read_in_seconds():
    source, lists = Source("memory"), {f"{d}_{split}.txt": [] for d in DOMAINS for split in ("train", "test")}
    for number in range(586_575):
        domain, label = DOMAINS[number % 6], number // 6 % 345
        source.add(path := f"{domain}/class{label}/{domain}_{number:06}.jpg", "stamp", io.BytesIO)
        lists[f"{domain}_{'train' if number < 409_832 else 'test'}.txt"].append(f"{path} {label}\n")
    for name, lines in lists.items():
        source.add(name, "stamp", partial(io.BytesIO, "".join(lines).encode()))
    start = time.process_time()
    assert read_table(source, shipped_specs()["domainnet"]).counts == shipped_specs()["domainnet"].counts
    assert time.process_time() - start < 40


def test_a_dry_run_sizes_domainnet_while_it_is_absent():
    disk = Resources(None, print).disk_needed([find_bench("DomainNet")])
    assert (disk.downloads, disk.guessed, Path("data-dir/domainnet").exists()) == (17_539_000_000, True, False)


def test_office_home_gets_our_split_in_each_domain_and_class(cli):
    domains, names = shipped_specs()["office-home"].domains, ["Alarm_Clock", "Bed"]
    for path in (f"{domain}/{name}/{n:05}.jpg" for domain in domains for name in names for n in range(5)):
        save(f"OfficeHomeDataset_10072016/{path}")
    archive = shutil.make_archive("home", "zip", ".", "OfficeHomeDataset_10072016")
    dataset = shipped("office-home", archive)
    assert (contents(dataset), dataset.split_here) == (even(names, 4, 1, domains), True)
    assert read(archive, domains=["Art"]).test == dataset.test
    assert dataset.test in [choice.test for choice in offered(archive)]
    out = cli("data", "add", "office-home", "OfficeHomeDataset_10072016").out
    for expected in ("The split is ours", "Domain Real World: 8 training and 2 test", "Published split: this data has"):
        assert expected in out


def test_core50_tests_on_three_recordings_of_their_own():
    for recording, thing, frame in ((s, o, n) for s in range(1, 12) for o in (1, 2, 10) for n in range(2)):
        save(f"data/core50_128x128/s{recording}/o{thing}/C_{recording:02}_{thing:02}_{frame:03}.png")
    names, dataset = ["o1", "o10", "o2"], shipped("core50", "data")
    expected = even(names, 2, 0, shipped_specs()["core50"].domains) + even(names, 0, 2, ["s3", "s7", "s10"])
    assert contents(dataset) == contents(shipped("core50", "data/core50_128x128")) == expected
    own = "name: c\npath: data/core50_128x128\ntrain: ['s[1245689]/{class}/*.png', s11]\ntest: ['s[37]', s10]"
    assert read_file(own).digest == dataset.digest


@pytest.mark.parametrize("name", ["domainnet", "office-home", "core50"])
def test_published_orders_have_each_domain_once(name):
    spec = shipped_specs()[name]
    assert {tuple(sorted(order)) for order in spec.domain_orders} == {tuple(sorted(set(spec.domains)))}
    assert spec.domain_orders[0] == spec.domains


def test_sun397():
    classes = ["a/abbey", "a/apartment_building/outdoor", "b/bar", "c/church/indoor", "c/church/outdoor"]
    for part, numbers in (("Training", (0, 1)), ("Testing", (2,))):
        write(f"Partitions/{part}_01.txt", (f"/{name}/sun_{n}.jpg" for name in classes for n in numbers))
    for path in (f"SUN397/{name}/sun_{n}.jpg" for name in classes for n in range(4)):
        save(path)
    write("SUN397/ClassName.txt", (f"/{name}" for name in classes))
    file = "name: sun\npath: SUN397\ntrain: Partitions/Training_01.txt\ntest: Partitions/Testing_01.txt\n"
    assert contents(read_file(file + "class_depth: last")) == even(classes, 2, 1)
    with pytest.raises(DataError, match='class_depth: "last"'):
        read_file(file)


def test_oxford_pets():
    breeds = {"Abyssinian": "1 1 1", "american_bulldog": "2 2 1", "american_pit_bull_terrier": "3 2 2"}
    for part, numbers in (("trainval", (1, 10)), ("test", (100,)), ("list", (1, 10, 100))):
        lines = [f"{name}_{n} {ids}" for name, ids in breeds.items() for n in numbers]
        write(f"pets/annotations/{part}.txt", ["#Image CLASS-ID SPECIES BREED ID"] * (part == "list") + lines)
    for stem in (f"{name}_{n}" for name in breeds for n in (1, 10, 100)):
        save(f"pets/images/{stem}.jpg")
        save(f"pets/annotations/trimaps/{stem}.png")
    Path("pets/images/Abyssinian_100.mat").write_bytes(b"MATLAB")
    lists = "train: pets/annotations/trainval.txt\ntest: pets/annotations/test.txt\nlabel_column: 2"
    assert contents(read_file(f"name: pets\npath: pets/images\n{lists}")) == even("123", 2, 1)
    assert read_file("name: pets\npath: pets\ntrain: images/{class}_*.jpg").class_names == list(breeds)
    with pytest.raises(DataError, match="set `path` to the folder of images"):
        read_file(f"name: pets\npath: pets\n{lists}")


def test_food101():
    names = ["apple_pie", "baby_back_ribs", "baklava"]
    for split, numbers in (("train", (1005649, 1014775)), ("test", (1011328,))):
        by_class = {name: [f"{name}/{n + len(name)}" for n in numbers] for name in names}
        write(f"data/food-101/meta/{split}.txt", paths := [path for own in by_class.values() for path in own])
        write(f"data/food-101/meta/{split}.json", [json.dumps(by_class)])
        for path in paths:
            save(f"data/food-101/images/{path}.jpg")
    write("data/food-101/meta/classes.txt", names)
    write("data/food-101/meta/labels.txt", ["Apple pie", "Baby back ribs", "Baklava"])
    assert contents(read()) == even(names, 2, 1)


def test_kaggles_imagenet():
    root, ids = "data/ILSVRC/Data/CLS-LOC", ["n01440764", "n01443537", "n01484850"]
    train = [(f"{wnid}_{n}", wnid) for wnid in ids for n in range(2)]
    val = [(f"ILSVRC2012_val_{n:08}", wnid) for n, wnid in enumerate(ids[::-1], 1)]
    for name, rows in (("train", train), ("val", val)):
        lines = (f"{image},{wnid} 85 1 499 {n} {wnid} 1 2 3 4 " for n, (image, wnid) in enumerate(rows))
        write(f"data/LOC_{name}_solution.csv", ["ImageId,PredictionString", *lines])
        for image, wnid in rows:
            save(f"{root}/{name}/{wnid * (name == 'train')}/{image}.JPEG")
    save(f"{root}/test/ILSVRC2012_test_00000001.JPEG")
    write("data/ILSVRC/ImageSets/CLS-LOC/train_cls.txt", (f"{w}/{i} {n}" for n, (i, w) in enumerate(train, 1)))
    write("data/ILSVRC/ImageSets/CLS-LOC/val.txt", (f"{image} {n}" for n, (image, _) in enumerate(val, 1)))
    file = "name: in1k\npath: data\ntrain: ILSVRC/Data/CLS-LOC/train\ntest: LOC_val_solution.csv\nlabel_word: 1"
    dataset = read_file(file)
    assert (contents(dataset), dataset.test[0].name) == (even(ids, 2, 1), f"{root[5:]}/val/{val[2][0]}.JPEG")
    with pytest.raises(DataError):
        read()


def write_parquet(path, files, class_names=None, **columns):
    names = sorted({file.parent.name for file in files})
    table = {"image": [{"bytes": file.read_bytes(), "path": None} for file in files]}
    table |= {"label": [names.index(file.parent.name) for file in files]} | columns
    features = {"label": {"names": class_names or [f"class{n}" for n in range(6)], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.table(table, metadata=metadata), path, row_group_size=4)


@pytest.mark.parametrize("name", ["data/{}-0000{}-of-00002.parquet", "default/{}/000{}.parquet"])
def test_the_hubs_parquet_shards(images, name):
    train, test = (sorted(images.glob(f"{split}/*/*")) for split in ("train", "test"))
    for shard in (0, 1):
        write_parquet(Path("hub", name.format("train", shard)), train[shard::2])
        write_parquet(Path("hub", name.format("validation", shard)), test[shard::2])
        write_parquet(Path("hub", name.format("test", shard)), train[:3], label=[-1] * 3)
    dataset = read("hub")
    assert dataset.digest == read(shutil.make_archive("a", "zip", "hub")).digest == read(images).digest
    stored, plain = (PixelStore(data, Path("cache")).read(data.test[7]) for data in (dataset, read(images)))
    assert np.array_equal(stored, plain)


@pytest.mark.slow
def test_a_large_parquet_file_is_read_inside_a_tar(images):
    files = sorted(images.glob("train/*/*"))
    write_parquet("hub/one.parquet", files, padding=[[bytes(np.random.bytes(1_200_000)).hex()] for _ in files])
    assert Path("hub/one.parquet").stat().st_size > 32e6
    assert read(shutil.make_archive("a", "tar", "hub")).digest == read(images / "train").digest


def test_a_parquet_files_columns_are_chosen_like_any_tables(images, monkeypatch):
    files = sorted(images.glob("train/*/*"))
    write_parquet("one.parquet", files, coarse_label=["a"] * 10 + ["b"] * 20)
    assert read("one.parquet").digest == read(images / "train").digest
    assert "coarse_label" in findings_of(read("one.parquet"))[Kind.DRAWN_SPLIT]
    assert read("one.parquet", label_column="coarse_label").class_names == ["a", "b"]
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(DataError, match=r"cil-harness\[parquet\]"):
        read("one.parquet")


@pytest.mark.parametrize("shape", [(6, 5), (6, 5, 3)])
@pytest.mark.parametrize("keys", [("{}_images", "{}_labels"), ("x_{}", "y_{}")])
def test_arrays_as_medmnist_has_them(shape, keys):
    random, arrays = np.random.default_rng(0), {}
    for split, count in (("train", 24), ("val", 5), ("test", 12)):
        arrays[keys[0].format(split)] = random.integers(0, 256, (count, *shape), np.uint8)
        arrays[keys[1].format(split)] = np.arange(count)[:, None] % 12
    np.savez_compressed("pathmnist.npz", **arrays)
    dataset = read("pathmnist.npz")
    assert contents(dataset) == even([f"{label:02}" for label in range(12)], 2, 1)
    pixels = PixelStore(dataset, Path("cache")).read(dataset.test[10])
    assert np.array_equal(pixels[..., 0], np.atleast_3d(arrays[keys[0].format("test")][10])[..., 0])


@pytest.mark.parametrize(
    ("shape", "kind", "labels", "cause"),
    [
        ((4, 8, 8), float, (4,), "save uint8"),
        ((4, 8, 8, 8), np.uint8, (4,), "save uint8 of shape"),
        ((4, 8, 8), np.uint8, (4, 14), "one label for each image"),
    ],
)
def test_arrays_that_are_not_labelled_images(shape, kind, labels, cause):
    np.savez("a.npz", images=np.zeros(shape, kind), labels=np.zeros(labels, int))
    with pytest.raises(DataError, match=cause):
        read("a.npz")


def test_other_formats_are_told_what_to_become():
    Path("svhn.mat").write_bytes(b"MATLAB 5.0" * 99)
    for number in range(3):
        save(f"shard/{number:06}.jpg")
        write(f"shard/{number:06}.cls", [number])
    Path("shards").mkdir()
    for path in ("svhn.mat", shutil.make_archive("shards/train-000000", "tar", "shard"), "shards"):
        with pytest.raises(DataError, match=r"Turn any other format, such as \.mat.*WebDataset, into folders"):
            read(path)


def read_example(name, folder):
    """With the lists that are in lists/."""
    shutil.copytree("lists", Path("index_list", folder))
    return read_file((ROOT / f"examples/few-shot/{name}.yaml").read_text() + "path: data")


def listed(dataset):
    return [sorted(sample.name for sample in session) for session in dataset.sessions]


def test_session_lists_of_cifars_rows():
    rows = np.random.default_rng(0).integers(0, 256, (15, 3074), np.uint8)
    rows[:, 1] = np.arange(15) % 3
    write("data/fine_label_names.txt", ["apple", "bed", "cup"])
    Path("data/train.bin").write_bytes(rows[:12].tobytes())
    Path("data/test.bin").write_bytes(rows[12:].tobytes())
    write("lists/session_1.txt", [0, 1, 3])
    write("lists/session_2.txt", [11, 2])
    file = "name: few\npath: data\nsessions: lists"
    first, second = listed(read_example("cifar100", "cifar100"))
    assert first == ["train/apple/0.ppm", "train/apple/3.ppm", "train/bed/1.ppm"]
    assert second == ["train/cup/11.ppm", "train/cup/2.ppm"]
    write("lists/session_3.txt", [12])
    with pytest.raises(DataError, match=r"session_3\.txt has lines that do not name one training image each: '12'"):
        read_file(file)
    with pytest.raises(DataError, match="must be the folder of session_1"):
        read_file(file + "/session_1.txt")


def test_session_lists_of_cubs_paths():
    paths = [f"{name}/{name[4:]}_{n}.jpg" for name in ("001.Albatross", "101.White_Pelican") for n in range(4)]
    for path in paths:
        save(f"data/images/{path}")
    write("data/images.txt", (f"{n} {path}" for n, path in enumerate(paths, 1)))
    write("data/image_class_labels.txt", (f"{n + 1} {n // 4 + 1}" for n in range(8)))
    write("data/train_test_split.txt", (f"{n} {n % 2}" for n in range(1, 9)))
    write("lists/session_1.txt", (f"CUB_200_2011/images/{path}\r" for path in paths[:4:2]))
    write("lists/session_2.txt", [f"CUB_200_2011/images/{paths[6]}", ""])
    sessions = listed(read_example("cub", "cub200"))
    assert sessions == [[f"images/{paths[0]}", f"images/{paths[2]}"], [f"images/{paths[6]}"]]


def test_session_lists_of_mini_imagenets_names():
    ids = ["n01532829", "n03544143"]
    for split, numbers in (("train", (1, 2, 3)), ("test", (4,))):
        write(f"data/split/{split}.csv", ["filename,label", *(f"{w}{n:08}.jpg,{w}" for w in ids for n in numbers)])
        for path in (f"data/images/{w}{n:08}.jpg" for w in ids for n in numbers):
            save(path)
    for k, wnid in enumerate(ids, 1):
        write(f"lists/session_{k}.txt", [f"MINI-ImageNet/train/{wnid}/{wnid}00000002.jpg"])
    assert listed(read_example("mini-imagenet", "mini_imagenet")) == [[f"images/{w}00000002.jpg"] for w in ids]


def test_a_parquet_file_in_the_hubs_cache_is_a_link_to_a_blob(images, cli):
    write_parquet(Path("blobs/0a1b2c"), sorted(images.glob("train/*/*")))
    Path("train.parquet").symlink_to("blobs/0a1b2c")
    assert "6 classes" in cli("data", "info", "train.parquet").out


def test_two_classes_of_a_parquet_file_with_one_name_stay_apart(images):
    write_parquet("one.parquet", sorted(images.glob("train/class[012]/*")), ["crane", "crane", "fox"])
    assert read("one.parquet").class_names == ["crane (0)", "crane (1)", "fox"]
