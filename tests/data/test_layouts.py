"""Folders and archives as people have them."""

import io
import json
import os
import shutil
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import data_support
import pytest
from data_support import findings_of, offered
from support import flags, picture, write_images

from benchmarks.dataset import read_dataset
from benchmarks.errors import DataError
from benchmarks.findings import Kind
from benchmarks.scenarios import for_validation, untested_classes
from benchmarks.sources import archives, base
from benchmarks.store import PixelStore


def read(path, **choices):
    dataset = data_support.read(path, **choices)
    PixelStore(dataset, Path("cache"))
    return dataset


@pytest.fixture
def copy(images):
    return Path(shutil.copytree(images, "my data é"))


def add_clutter(root):
    for name in ("train/class0/._0.png", "train/class1/Thumbs.db", "train/notes.txt", "test/.DS_Store", "README"):
        (root / name).write_text("not an image")
    for folder in ("__MACOSX/train/class0", "train/.ipynb_checkpoints", "train/class2/.ipynb_checkpoints"):
        (root / folder).mkdir(parents=True)
        picture(9, 9).save(root / folder / "0-checkpoint.png")
    return root


def rename(root):
    for path in list(root.rglob("*.png")):
        path.rename(path.with_name(f"photo {999 - int(path.stem)}.PNG"))
    (root / "train").rename(root / "Train")
    (root / "test").rename(root / "val")
    return root


def link(root):
    (root / "train/class3").rename("elsewhere")
    (root / "train/class3").symlink_to(Path("elsewhere").resolve())
    (root / "test/class0/100.png").rename("one.png")
    (root / "test/class0/100.png").symlink_to(Path("one.png").resolve())
    (root / "train/class1/loop").symlink_to(root.resolve())
    return root


def wrap(root):
    Path("outer/inner").mkdir(parents=True)
    root.rename("outer/inner/data")
    return "outer"


def windows_zip(root):
    with zipfile.ZipFile("windows.ZIP", "w") as archive:
        for path in sorted(root.rglob("*.png"), reverse=True):
            archive.writestr(str(path).replace("/", "\\"), path.read_bytes())
    return "windows.ZIP"


def packed(kind):
    return lambda root: shutil.make_archive("packed", kind, ".", add_clutter(root))


@pytest.mark.parametrize(
    "change", [add_clutter, rename, link, wrap, windows_zip, *map(packed, ["zip", "tar", "gztar"])]
)
def test_ordinary_variations_give_the_clean_data(images, copy, change):
    assert read(change(copy)).digest == read(images).digest


def test_labels_follow_a_plain_string_sort():
    assert read(write_images(Path("a"), ["4", "10", "303", "b", "Z"])).class_names == ["10", "303", "4", "Z", "b"]


def test_accents_are_the_same_in_either_unicode_form():
    composed, decomposed = (["a", unicodedata.normalize(form, "é")] for form in ("NFC", "NFD"))
    assert read(write_images(Path("a"), composed)).digest == read(write_images(Path("b"), decomposed)).digest


def truncate(path, keep=0.5):
    content = Path(path).read_bytes()
    Path(path).write_bytes(content[: int(keep * len(content))])


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda root: (root / "train/class1/2.png").write_text("hello"), "class1/2.png"),
        (lambda root: truncate(root / "test/class4/101.png"), "class4/101.png"),
        (lambda root: (root / "train/class1/phone.HEIC").write_bytes(b"\0" * 99), "phone.HEIC"),
        (lambda root: (root / "train/class1/gone.jpg").symlink_to("nowhere"), "gone.jpg"),
        (lambda root: (root / "test/class5").rename(root / "test/stranger"), "'stranger'"),
        (lambda root: (root / "train/hollow").mkdir(), "'hollow'.*no training image"),
        (lambda root: shutil.copytree(root / "train", root / "TRAIN"), '(?s)"TRAIN".*"train"'),
        (
            lambda root: shutil.rmtree(root / "test") or shutil.copytree(root / "train", root / "test"),
            "every test image",
        ),
        (lambda root: picture(0, 0, (1, 300)).save(root / "train/class0/thin.png"), "thin.png.*aspect"),
    ],
)
def test_faults_are_named(copy, spoil, named):
    spoil(copy)
    with pytest.raises(DataError, match=named):
        read(copy)


def test_a_wrapper_inside_the_splits_is_not_one_class():
    assert read(write_images(Path("a"), ["images/cat", "images/dog"])).class_names == ["cat", "dog"]
    with pytest.raises(DataError, match="only the class 'cat'"):
        read(write_images(Path("b"), ["cat"]))


def test_two_roots_are_named(images):
    shutil.copytree(images, "both/a")
    shutil.copytree(images, "both/deeper/b")
    assert [dataset.train[0].name.split("/train")[0] for dataset in offered("both")] == ["a", "deeper/b"]


def test_one_folder_of_classes_gets_a_stated_stratified_split():
    root = write_images(Path("a"), classes=3, train=10)
    picture(7, 0).save(write_images(Path("a"), ["solo"], 1, 0) / "train/solo/0.png")
    dataset = read(root / "train")
    assert [sample.label for sample in dataset.test] == [0, 0, 1, 1, 2, 2]
    assert not {sample.digest for sample in dataset.train} & {sample.digest for sample in dataset.test}
    assert "seed 0" in findings_of(dataset)[Kind.DRAWN_SPLIT]
    assert untested_classes(dataset) == ["solo"]
    assert read(shutil.make_archive("b", "zip", root, "train")).digest == dataset.digest


def test_a_class_may_be_called_train():
    dataset = read(write_images(Path("a"), ["bus", "car", "train", "tram"]) / "train")
    assert dataset.class_names == ["bus", "car", "train", "tram"]


def test_validation_holds_out_training_images_and_drops_the_test_set(images):
    whole = read(images)
    held = for_validation(whole, 0.4)
    assert sorted(held.train + held.test) == whole.train
    assert len(held.test) == 12


def test_the_official_cub_split_is_followed():
    root = write_images(Path("source"), ["001.A", "002.B"], 4, 0)
    Path("CUB").mkdir()
    (root / "train").rename("CUB/images")
    paths = sorted(str(path.relative_to("CUB/images")) for path in Path("CUB/images").rglob("*.png"))
    Path("CUB/images.txt").write_text("".join(f"{n} {path}\r\n" for n, path in enumerate(paths)))
    Path("CUB/train_test_split.txt").write_text("".join(f"{n} {n % 2}\n" for n in range(8)))
    assert sorted(sample.name for sample in read("CUB").test) == [f"images/{path}" for path in paths[::2]]
    assert read("CUB").notes[0] == "the split is that of train_test_split.txt"


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_a_truncated_archive_is_refused(images, kind):
    path = shutil.make_archive("cut", kind, images)
    truncate(path)
    with pytest.raises(DataError, match="not a whole"):
        read(path)


def test_a_tar_cut_between_members_is_refused(images):
    path = shutil.make_archive("cut", "tar", images)
    with tarfile.open(path) as archive:
        os.truncate(path, archive.getmembers()[-2].offset)
    with pytest.raises(DataError, match="not a whole"):
        read(path)


@pytest.mark.parametrize("name", ["../evil.png", "/evil.png", "train/../../evil.png", "C:\\evil.png", "..\\evil.png"])
def test_members_outside_the_folder_are_refused(name):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr(name, b"x")
    with tarfile.open("a.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    for path in ("a.zip", "a.tar"):
        with pytest.raises(DataError, match="outside"):
            read(path)


def test_a_tar_link_to_the_outside_is_refused():
    member = tarfile.TarInfo("train/a/0.png")
    member.type, member.linkname = tarfile.SYMTYPE, "../../../secret.png"
    with tarfile.open("a.tar", "w") as archive:
        archive.addfile(member)
    with pytest.raises(DataError, match="not a file in the archive"):
        read("a.tar")


@pytest.mark.parametrize(
    ("module", "limit"), [(archives, "MAX_ARCHIVE_BYTES"), (base, "MAX_FILES"), (base, "MAX_DEPTH")]
)
def test_limits(images, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(DataError, match="limit"):
        read(shutil.make_archive("a", "zip", images))


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train_images", "test_images"),
        ("train2017", "val2017"),
        ("Training", "Testing"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("TrainSet", "test-data"),
    ],
)
def test_split_folders_by_other_names(images, train, test):
    shutil.copytree(images / "train", f"a/{train}")
    shutil.copytree(images / "test", f"a/{test}")
    assert read("a").digest == read(images).digest


@pytest.mark.parametrize(
    "names", [["train_images", "test_images"], ["train2017", "val2017", "test2017", "unlabeled2017"]]
)
def test_split_folders_without_classes_are_not_learned_as_classes(names):
    with pytest.raises(DataError, match="it has no classes to learn"):
        read(write_images(Path("a"), names) / "train")
    assert read("a/train", class_depth=1).class_names == sorted(names)


def test_classes_may_have_the_words_of_splits_in_their_names():
    names = ["bullet_train", "cat", "test_tube", "train_station"]
    assert read(write_images(Path("a"), names) / "train").class_names == names


def test_a_test_folder_wins_over_a_validation_folder_unless_that_is_chosen(images, copy):
    (copy / "test").rename(copy / "testing")
    shutil.copytree(write_images(Path("other"), train=0, test=1) / "test", copy / "validation")
    assert read(copy).digest == read(images).digest
    assert findings_of(read(copy))[Kind.LEFT_OUT].endswith("test images: 6, such as validation/class0/100.png")
    chosen = read(copy, train="train", test="validation")
    assert (len(chosen.test), chosen.notes[0]) == (6, "the data's validation images are the test images")


def test_images_in_both_splits_are_counted(copy):
    shutil.copy(copy / "train/class0/0.png", copy / "test/class1")
    assert findings_of(read(copy)) == {Kind.LEAK: "test images that are also training images: 1 of 19"}


def test_classes_at_several_depths_need_a_choice():
    nested = write_images(Path("a"), ["Fruit/Apple/Gala", "Fruit/Apple/Pink", "Fruit/Kiwi", "Packages/Milk/Oat"])
    assert [len(dataset.class_names) for dataset in offered(nested)] == [2, 4, 3]
    clean = write_images(Path("b"), ["Gala", "Pink", "Kiwi", "Oat"])
    assert read(nested, class_depth="last").digest == read(clean).digest
    assert read(nested, class_depth=2).class_names == ["Apple", "Kiwi", "Milk"]
    assert read(nested, class_depth=1).class_names == ["Fruit", "Packages"]


def test_folders_that_could_be_domains_are_never_taken_for_the_classes():
    root = write_images(Path("a"), ["photo/cat", "photo/dog", "sketch/cat", "sketch/dog"])
    names = [dataset.class_names for dataset in offered(root)]
    assert names == [["photo", "sketch"], ["photo/cat", "photo/dog", "sketch/cat", "sketch/dog"], ["cat", "dog"]]
    by_domain = read(root, domains=["sketch", "photo"])
    assert {(s.domain, by_domain.class_names[s.label]) for s in by_domain.test} == {
        (domain, name) for domain in ("photo", "sketch") for name in ("cat", "dog")
    }


def test_subfolders_that_cannot_be_classes_are_pooled(images, copy):
    for path in list(copy.rglob("*.png")):
        film = path.with_name(f"{path.parent.name}-film{int(path.stem) // 2}")
        film.mkdir(exist_ok=True)
        path.rename(film / path.name)
    assert read(copy, class_depth=1).digest == read(copy).digest == read(images).digest


def test_splits_inside_the_class_folders(images):
    for folder in images.glob("*/*"):
        shutil.copytree(folder, Path("a", folder.name, folder.parent.name))
    assert read("a").digest == read(images).digest


@pytest.mark.parametrize("pack", [lambda root: root, packed("zip"), packed("gztar")])
def test_images_are_known_by_content_where_the_suffix_does_not_tell(images, copy, pack):
    (copy / "train/class0/0.png").rename(copy / "train/class0/0")
    (copy / "train/class1/0.png").rename(copy / "train/class1/0.png?width=44")
    shutil.copy(copy / "train/class2/0.png", copy / "train/class2/0.png.bak")
    (copy / "train/class3/scan.dcm").write_bytes(bytes(128) + b"DICM")
    dataset = read(pack(copy))
    assert dataset.digest == read(images).digest
    assert "scan.dcm" in findings_of(dataset)[Kind.LEFT_OUT]
    assert any(name.endswith("0.png.bak") for name in dataset.ledger.strays)


@pytest.mark.parametrize("suffix", ["jp2", "tga", "pnm", "pcx"])
def test_rarer_formats(suffix):
    assert len(read(write_images(Path("a"), 2, 2, 1, suffix)).train) == 4


@pytest.mark.parametrize("spoil_a_header", [True, False])
def test_all_unreadable_images_are_named_at_once(copy, spoil_a_header):
    spoilt = ["train/class0/0.png", "train/class5/4.png", "test/class2/101.png"]
    for name in spoilt:
        truncate(copy / name)
    if spoil_a_header:
        (copy / spoilt[0]).write_text("hello")
    with pytest.raises(DataError, match="3 images") as error:
        read(copy)
    assert all(name in str(error.value) for name in spoilt)


def test_very_many_unreadable_images_are_listed_in_a_file(copy):
    for path in copy.rglob("*.png"):
        path.write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(DataError, match="48 images") as error:
        read(copy)
    assert len(Path(str(error.value).split()[-1]).read_text().splitlines()) == 48


def test_a_latin1_class_folder_reaches_the_record(copy, small, cli):
    for split in ("train", "test"):
        (copy / split / "class0").rename(copy / split / os.fsdecode(b"caf\xe9"))
    status, out, _ = cli("run", "--method", "simplecil", *flags(small | {"bench": copy}), "--json")
    assert (status, "caf\\xe9" in json.loads(out)["class_names"]) == (0, True)
    assert read(shutil.make_archive("a", "tar", copy)).digest == read(copy).digest


@pytest.mark.parametrize(("raw", "name"), [(b"caf\xe9s", "caf\\xe9s"), ("café".encode(), "café")])
def test_a_zip_whose_names_do_not_say_their_encoding(raw, name):
    path = Path(shutil.make_archive("a", "zip", write_images(Path("a"), ["XXXXX", "tea"])))
    path.write_bytes(path.read_bytes().replace(b"XXXXX", raw))
    assert read(path).class_names == [name, "tea"]


def test_classes_may_lack_training_images_when_a_run_is_extended(copy):
    shutil.rmtree(copy / "train/class0")
    dataset = read_dataset(str(copy), Path("cache"), untrained_ok=True)
    assert (len(dataset.class_names), len(dataset.train), len(dataset.test)) == (6, 25, 18)
    shutil.rmtree(copy / "train")
    dataset = read_dataset(str(copy), Path("cache"), untrained_ok=True)
    assert (len(dataset.class_names), len(dataset.train), len(dataset.test)) == (6, 0, 18)
