"""Folders and archives as people have them."""

import io
import os
import shutil
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import pytest
from support import picture, write_images

from benchmarks import layout
from benchmarks.dataset import read_dataset
from benchmarks.errors import DataError
from benchmarks.sources import archives, base
from benchmarks.store import PixelStore


def read(path):
    dataset = read_dataset(str(Path(path).resolve()), Path("cache"))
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
        (lambda root: shutil.copytree(root / "train", root / "TRAIN"), "both TRAIN and train"),
        (lambda root: (root / "test").rename(root / "testing"), "cannot tell whether"),
        (lambda root: picture(0, 0, (1, 300)).save(root / "train/class0/thin.png"), "thin.png.*aspect"),
    ],
)
def test_faults_are_named(copy, spoil, named):
    spoil(copy)
    with pytest.raises(DataError, match=named):
        read(copy)


def test_a_wrapper_inside_the_splits_is_not_one_class():
    with pytest.raises(DataError, match="only the class 'images'"):
        read(write_images(Path("a"), ["images/cat", "images/dog"]))


def test_two_roots_are_named(images):
    shutil.copytree(images, "both/a")
    shutil.copytree(images, "both/deeper/b")
    with pytest.raises(DataError, match=r"'a/', 'deeper/b/'"):
        read("both")


def test_one_folder_of_classes_gets_a_stated_stratified_split():
    root = write_images(Path("a"), classes=3, train=10)
    picture(7, 0).save(write_images(Path("a"), ["solo"], 1, 0) / "train/solo/0.png")
    dataset = read(root / "train")
    assert [sample.label for sample in dataset.test] == [0, 0, 1, 1, 2, 2]
    assert not {sample.digest for sample in dataset.train} & {sample.digest for sample in dataset.test}
    assert "seed 0" in dataset.notes[0]
    assert dataset.untested_classes() == ["solo"]
    assert read(shutil.make_archive("b", "zip", root, "train")).digest == dataset.digest


def test_a_class_may_be_called_train():
    dataset = read(write_images(Path("a"), ["bus", "car", "train", "tram"]) / "train")
    assert dataset.class_names == ["bus", "car", "train", "tram"]


def test_validation_holds_out_training_images_and_drops_the_test_set(images):
    whole = read(images)
    held = whole.for_validation(0.4)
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
    assert layout.find_layout(read("CUB").source).notes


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
