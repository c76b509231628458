"""Data that was saved carelessly is read rightly, or refused with its cause."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from data_support import offered, read, read_file
from support import picture, write_images

from benchmarks.errors import DataError
from harness import UsageError

NAMES = ["cat", "dog", "fox"]


def save(place):
    """Save twelve images, and return the class of each by its number."""
    labels = {number: NAMES[number % 3] for number in range(12)}
    for number, label in labels.items():
        path = Path("data", place.format(n=number, label=label, half=number // 6))
        path.parent.mkdir(parents=True, exist_ok=True)
        picture(number % 3, number).save(path)
    return labels


def write_table(head, lines, encoding="utf-8"):
    Path("data/labels.csv").write_text("\n".join([head, *lines]), encoding)


@pytest.mark.parametrize("place", ["part{half}/img_{n}.png", "{label}/{n:05}.png", "images/{n:05}.png"])
def test_a_table_whose_ids_were_mangled_is_not_passed_over(place):
    write_table("id,label", [f"{number},{label}" for number, label in save(place).items()])
    with pytest.raises(DataError, match=r"labels\.csv.*no column of it names the images"):
        read()


def test_a_legend_is_a_stray_file():
    save("{label}/img_{n}.png")
    write_table("id,label", [f"{number},{name}" for number, name in enumerate(NAMES)])
    assert read().class_names == NAMES


def test_the_index_of_pandas_is_not_taken_for_the_paths():
    labels = save("images/{n}.png")
    write_table(",id,label", [f"{row},{11 - row}.0,{labels[11 - row]}" for row in range(12)])
    with pytest.raises(DataError, match="no column of it names the images"):
        read()


def test_a_numbered_test_folder_is_no_class():
    with pytest.raises(DataError, match="'test1' could be a class or a split"):
        read(write_images(Path("a"), ["train", "test1"]) / "train")


def test_inside_the_splits_a_class_may_have_a_splits_name():
    assert read(write_images(Path("a"), ["invalid", "valid"])).class_names == ["invalid", "valid"]


def test_a_list_in_another_encoding_does_not_garble_its_labels():
    write_table("file,label", [f"{n}.png,Bär {label}" for n, label in save("{n}.png").items()], "cp1252")
    with pytest.raises(DataError, match="save the list as UTF-8"):
        read()


def test_photos_and_thumbnails_are_not_two_classes():
    write_table("file,label", [f"a{n}.png,{label}" for n, label in save("images/a{n}.png").items()])
    shutil.copytree("data/images", "data/thumbs")
    with pytest.raises(DataError, match=r"labels\.csv gives other labels"):
        read()


def test_a_preview_does_not_make_a_group_of_classes_a_class():
    save("group{half}/{label}{half}/{n}.png")
    for half in (0, 1):
        picture(9, half).save(f"data/group{half}/preview.png")
    assert offered(match="class_depth")


def test_archives_that_were_left_packed_are_named():
    root = write_images(Path("a"), NAMES)
    shutil.make_archive("a/train/fox", "zip", root / "train/fox")
    assert read(root).class_names == NAMES
    for split in ("train", "test"):
        shutil.make_archive(f"packed/{split}", "zip", root / split)
        shutil.rmtree(root / split / "fox")
    with pytest.raises(DataError, match=r"train/fox\.zip lies among the class folders"):
        read(root)
    with pytest.raises(DataError, match=r"unpack 'test\.zip', 'train\.zip' first"):
        read("packed")


def test_a_column_for_each_class_is_refused():
    rows = [f"{n}.png,{int(n % 2 == 0)},{n % 2}" for n in save("{n}.png")]
    write_table("filename,cat,dog", rows)
    with pytest.raises(DataError, match="a column for each class"):
        read()


def test_empty_columns_do_not_count_against_the_limit():
    write_table("file,label" + "," * 60, [f"{n}.png,{label}" + "," * 60 for n, label in save("{n}.png").items()])
    assert read().class_names == NAMES


def test_splits_whose_names_run_into_another_word(images):
    for split in ("train", "test"):
        shutil.copytree(images / split, f"a/{split}data")
    assert read("a").digest == read(images).digest


@pytest.mark.parametrize("keys", [("X{}", "y{}"), ("{}X", "{}Y")])
def test_arrays_whose_names_have_no_separator(keys):
    arrays = {}
    for split, count in (("train", 9), ("test", 6)):
        arrays[keys[0].format(split)] = np.random.default_rng(count).integers(0, 256, (count, 5, 5), np.uint8)
        arrays[keys[1].format(split)] = np.arange(count) % 3
    np.savez("data.npz", **arrays)
    assert (len(read("data.npz").train), len(read("data.npz").test)) == (9, 6)


def test_a_splits_values_may_be_typed_in_another_case():
    write_table("file,label,held", [f"{n}.png,{label},{n > 8}" for n, label in save("{n}.png").items()])
    assert len(read(split_column="held", train_rows="false", test_rows="true").test) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name: My Pets", "with no space"),
        ("name: a\ntrain: {class}/*.png", "needs quotes"),
        ("name: a\nsplit_column: fold\ntrain_rows: [0, 1]\ntest_rows: [1]", "1 is in both"),
    ],
)
def test_slips_in_a_benchmark_file(text, cause):
    with pytest.raises(UsageError, match=cause):
        read_file(text)


def test_data_info_names_a_wrong_path_and_a_wrong_domain(cli):
    Path("mine.yaml").write_text("name: mine\npath: dta")
    status, _, err = cli("data", "info", "mine.yaml")
    assert (status, "dta" in err) == (2, True)
    save("{label}/{half}/{n}.png")
    status, _, err = cli("data", "info", "data", "--domains", "0,1")
    assert (status, "unknown domain" in err) == (2, True)
