"""Data that was saved carelessly is read rightly, or refused with its cause."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from data_support import offered, read, read_file
from support import picture, write_images

from benchmarks.errors import DataError
from harness import UsageError
from harness.spec.name_files import read_names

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


def write_pair(head, line, images):
    for split in ("train", "test"):
        paths = [path.relative_to(images) for path in sorted(images.glob(f"{split}/*/*"))]
        lines = [line.format(path=path, half=number % 2, label=path.parent.name) for number, path in enumerate(paths)]
        Path("data", f"{split}.csv").write_text("\n".join([head, *lines]))


def test_a_side_column_never_replaces_the_class_folders(images):
    shutil.copytree(images, "data")
    write_pair("path,camera", "{path},camera{half}", images)
    assert read(images).digest in [choice.digest for choice in offered(match="'camera'")]


def test_a_training_list_with_rows_of_other_splits_is_asked_about():
    lines = [f"{n}.png,{label},{['train', 'val'][n % 2]}" for n, label in save("{n}.png").items()]
    Path("data/train.csv").write_text("\n".join(["path,label,split", *lines[:9]]))
    Path("data/test.csv").write_text("\n".join(["path,label", *(line.rpartition(",")[0] for line in lines[9:])]))
    assert len(offered(match="the column 'split' of train.csv")[0].train) == 9


def test_validation_images_do_not_give_way_to_a_dummy_or_stand_in_for_an_archive(images):
    shutil.copytree(images / "train", "data/train")
    shutil.copytree(images / "test", "data/val")
    Path("data/test.zip").write_text("")
    assert offered(match="unless test.zip has labelled ones")[0].digest == read(images).digest
    Path("data/test.zip").unlink()
    Path("data/test/class0").mkdir(parents=True)
    picture(9, 9).save("data/test/class0/unknown.png")
    assert read(images).digest in [choice.digest for choice in offered(match="looks like a placeholder")]


@pytest.mark.parametrize("label", ["cat fox", '"[0, 1]"', "cat|dog"])
def test_an_image_has_one_label(label):
    write_table("file,label", [f"{n}.png,{name if n else label}" for n, name in save("{n}.png").items()])
    with pytest.raises(DataError, match="several labels"):
        read()


def test_decimal_grades_could_be_the_classes():
    write_table("file,grade,sex", [f"{n}.png,{n % 3 / 2},{'mf'[n % 2]}" for n in save("{n}.png")])
    assert [len(choice.class_names) for choice in offered()] == [3, 2]


def test_masks_and_variants_can_be_left_out():
    save("{label}/images/{n}.png")
    save("{label}/masks/m{n}.png")
    assert any(all("/images/" in sample.name for sample in choice.train) for choice in offered())


@pytest.mark.parametrize("text", ["cat 2\ndog 0\nfox 1", "1. cat\n2. dog\n3. fox", "00,cat\n01,dog\n02,fox"])
def test_numbered_names_are_not_read_as_a_plain_list(text):
    Path("names.txt").write_text(text)
    with pytest.raises(UsageError, match="are numbered"):
        read_names(Path("names.txt"), ["0", "1", "2"])


@pytest.mark.parametrize("text", ["0 - cat\n1 - dog\n2 - fox", "'cat',\n'dog',\n'fox',"])
def test_marks_around_names_are_no_part_of_them(text):
    Path("names.txt").write_text(text)
    assert list(read_names(Path("names.txt"), ["0", "1", "2"]).values()) == NAMES


def test_a_plain_list_of_flags_never_replaces_the_class_folders():
    lines = [f"{label}/{n}.png {n % 2}" for n, label in save("{label}/{n}.png").items()]
    Path("data/train_test_split.txt").write_text("\n".join(lines))
    assert NAMES in [choice.class_names for choice in offered()]


def test_a_flag_after_a_space_does_not_join_the_label():
    lines = [f"{n}.png {label} {n % 2}" for n, label in save("{n}.png").items()]
    Path("data/labels.txt").write_text("\n".join(lines))
    with pytest.raises(DataError, match="all end in 0 or 1"):
        read()


def test_a_split_by_ids_is_not_passed_over():
    write_table("id,is_train", [f"{n},{n % 2}" for n in save("{label}/img_{n}.png")])
    with pytest.raises(DataError, match=r"no split, unless labels\.csv holds one"):
        read()
