"""Splits and labels that are given as lists."""

import json
import shutil
from pathlib import Path

import pytest
from data_support import offered, read
from support import picture, write_images

from benchmarks.dataset import read_dataset
from benchmarks.errors import DataError
from harness.spec.benches import shipped_specs

NAMES = ["ant", "big cat", "dog"]


@pytest.fixture
def clean():
    return read(write_images(Path("clean"), NAMES, 3, 2)).digest


def lay_out(place="{name}/{n}.png"):
    """The clean images under other paths. Returns the fields that a list may give for each."""
    rows = []
    for label, name in enumerate(NAMES):
        for n in (0, 1, 2, 100, 101):
            row = {"label": label, "name": name, "n": n, "split": "train" if n < 100 else "test", "id": len(rows)}
            row["path"] = place.format(**row)
            Path("data", row["path"]).parent.mkdir(parents=True, exist_ok=True)
            picture(label, n).save(Path("data", row["path"]), "PNG")
            rows.append(row)
    return rows


def write(name, line, rows, split=None, head=""):
    lines = (line.format(**row) + "\n" for row in rows if split in (None, row["split"]))
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes((head + "".join(lines)).encode())


def write_pair(line, rows, names=("data/train.txt", "data/test.txt"), head=""):
    for name, split in zip(names, ("train", "test"), strict=True):
        write(name, line, rows, split, head)


@pytest.mark.parametrize(
    "line",
    [
        "{path} {label}",
        "{path}, {label}, 0",
        "./{path}\t{label}.0 \r\n",
        "/home/me/sets/{path}  {name}",
        "C:\\sets\\{name}\\{n}.PNG;{label}",
        '"{path}" {label}',
        "{path} {label}.000e+00",
        "{label},{path}",
        "{path}",
        "{name}/{n}",
    ],
)
def test_two_lists(clean, line):
    write_pair(line, lay_out())
    assert (read().digest, read().notes) == (clean, ("the split is that of train.txt and test.txt",))


@pytest.mark.parametrize(
    "names",
    [
        ("train_100.txt", "val_100.txt"),
        ("splits/TrainImages.TXT", "splits/TestImages.TXT"),
        ("meta/real_train.csv", "meta/real_test.csv"),
    ],
)
def test_names_of_lists_also_in_an_archive(clean, names):
    write_pair("{path} {label}", lay_out("images/{name}/{n}.png"), [f"data/{name}" for name in names])
    assert read().digest == read(shutil.make_archive("a", "gztar", ".", "data")).digest == clean


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("path,label,split\n", "{path},{name},{split}"),
        ("\ufeffMy images\r\n\r\nSet;Class;File name;;\r\n", "{split};{name};{path};;\r"),
        ("\tfile\twidth\tclass_id\tclass_name\tphase\n", "{id}\t{path}\t44\t{label}\t{name}\t{split}"),
        ("id,breed,split\n", '{id},"{name}",{split}'),
        ("", "{path},{split},{name}"),
    ],
)
def test_one_table_for_a_flat_folder(clean, head, line):
    write("data/labels.csv", line, lay_out("images/{id}.png"), head=head)
    assert read().digest == clean


@pytest.mark.parametrize(
    ("title", "train", "test"),
    [("is_valid", "False", "True"), ("Usage", "Training", "PublicTest"), ("test", 0, 1), ("fold", "train", "holdout")],
)
def test_a_column_that_may_be_the_split_is_a_second_reading(clean, title, train, test):
    rows = [row | {"flag": train if row["split"] == "train" else test} for row in lay_out("{id}.png")]
    write("data/all.csv", "{path},{name},{flag}", rows, head=f"path,label,{title}\n")
    followed, *_, ours = offered()
    assert (followed.digest, ours.split_here) == (clean, True)
    with pytest.raises(DataError, match="no row whose split is 'dev'"):
        read(split_column=title, train_rows=str(train), test_rows="dev")


def test_untitled_columns_are_not_guessed_between(clean):
    rows = [row | {"x": row["id"] % 2} for row in lay_out("{id}.png")]
    write("data/all.csv", "{path},{x},{name},{split}", rows, head="image,y,animal,split\n")
    assert [dataset.class_names for dataset in offered()] == [["0", "1"], NAMES]


def test_two_columns_of_images_need_a_choice(clean):
    rows = lay_out("images/{id}.png")
    shutil.copytree("data/images", "data/masks")
    write("data/all.csv", "masks/{id}.png,{path},{name},{split}", rows, head="mask,image,label,split\n")
    assert [dataset.train[0].name.partition("/")[0] for dataset in offered()[:2]] == ["masks", "images"]


def test_a_table_without_a_split_gets_ours(clean):
    write("data/labels.tsv", "{path}\t{name}", rows := lay_out("{id}.png"), "train", head="file\tbreed\n")
    assert offered(match="leaves out 6 of the images for no reason")[0].digest == read("clean/train").digest
    for row in rows:
        if row["split"] == "test":
            Path("data", row["path"]).unlink()
    assert (read().digest, read().split_here) == (read("clean/train").digest, True)


def test_an_unlabelled_test_list_is_passed_over(clean):
    rows = lay_out("{split}_images/{id}.png")
    write("data/train.csv", "{id}.png,{name}", rows, "train", head="image_id,label\n")
    write("data/test.csv", "{id}.png", rows, "test", head="image_id\n")
    write("data/sample_submission.csv", "{id}.png,ant", rows, "test", head="image_id,label\n")
    assert read().digest == read("clean/train").digest


def test_a_list_inside_each_split_folder(clean):
    rows = [row | {"file": f"{row['label']}{row['n'] % 100}.png"} for row in lay_out()]
    for row in rows:
        Path("flat", row["split"]).mkdir(parents=True, exist_ok=True)
        Path("data", row["path"]).rename(Path("flat", row["split"], row["file"]))
    write_pair("{file},{name}", rows, ["flat/train/labels.csv", "flat/test/labels.csv"], "file,label\n")
    assert read("flat").digest == clean


def write_yaml(folder, rows):
    for split in ("train", "test"):
        own = [row for row in rows if row["split"] == split]
        lines = [
            "data:",
            *(f"- data/imagenet-r/{r['path']}" for r in own),
            "targets:",
            *(f"- {r['label']}" for r in own),
        ]
        Path(folder, f"imagenet-r_{split}.yaml").write_text("\n".join([*lines, "#" * 1_100_000]))


def test_the_lists_of_coda_prompt(clean, cli):
    write_yaml("data", lay_out())
    assert read().digest == clean
    assert "lists images" in cli("data", "info", "data/imagenet-r_train.yaml").err


def test_lists_outside_the_data_are_named_and_a_benchmark_file_can_point_at_them(cli):
    write_yaml(".", lay_out())
    assert "'imagenet-r_test.yaml', 'imagenet-r_train.yaml'" in read().notes[0]
    Path("mine.yaml").write_text("name: mine\npath: data\ntrain: imagenet-r_train.yaml\ntest: imagenet-r_test.yaml\n")
    assert "9 training and 6 test images" in cli("data", "info", "mine.yaml").out


def test_a_list_beside_the_benchmark_file_does_not_stand_in_for_its_namesake_in_the_data(clean):
    write_pair("{path} {label}", rows := lay_out())
    shutil.copy("data/test.txt", ".")
    assert read(train="train.txt", test="test.txt").digest == clean
    write("train.txt", "{path} {label}", rows[1:], "train")
    with pytest.raises(DataError, match=r"train\.txt could be"):
        read(train="train.txt", test="test.txt")


def test_the_grocery_store_layout(clean):
    rows = lay_out()
    for row in rows:
        folder = ["Fruit/Apple/ant", "Fruit/big cat", "Fruit/Apple/dog"][row["label"]]
        target = Path("store/dataset", row["split"], folder, f"{row['n']}.png")
        target.parent.mkdir(parents=True, exist_ok=True)
        Path("data", row["path"]).rename(target)
        row |= {"path": target.relative_to("store/dataset"), "fine": 2 - row["label"], "coarse": row["label"] % 2}
    write_pair("{path}, {fine}, {coarse}", rows, ["store/dataset/train.txt", "store/dataset/test.txt"])
    picture(0, 50).save("store/dataset/train/Fruit/Apple/ant/50.png")
    Path("store/dataset/val.txt").write_text("train/Fruit/Apple/ant/50.png, 2, 0\n")
    choices = offered("store")
    assert clean in [dataset.digest for dataset in choices]
    assert ["Apple", "big cat"] in [dataset.class_names for dataset in choices]
    declared = read("store", train="dataset/train.txt", test="dataset/test.txt", label_column="2")
    assert (declared.digest, "not the order of the lists' numbers" in declared.notes[1]) == (clean, True)
    assert read("store", label_column="2").digest == clean


def test_tiny_imagenet(clean):
    rows = lay_out("train/{name}/images/{id}.JPEG")
    Path("data/val/images").mkdir(parents=True)
    for row in rows:
        Path(f"data/train/{row['name']}/{row['name']}_boxes.txt").write_text(f"{row['id']}.JPEG\t0\t1\t9\t9\n")
        if row["split"] == "test":
            Path("data", row["path"]).rename(f"data/val/images/val_{row['id']}.JPEG")
    write("data/val/val_annotations.txt", "val_{id}.JPEG\t{name}\t0\t32\t44\t62", rows, "test")
    shutil.copytree("clean/test/ant", "data/test/images")
    Path("data/wnids.txt").write_text("\n".join(NAMES))
    assert read().digest == clean
    assert read().notes[0] == "the split is that of val/val_annotations.txt"


def test_numbers_without_folders_are_ranked_as_numbers():
    rows = [row | {"label": [2, 10, 0][row["label"]]} for row in lay_out("{id}.png")]
    write_pair("{label} {path}", rows)
    assert read().class_names == ["00", "02", "10"]


def test_several_splits_need_a_choice(clean):
    rows = lay_out()
    for number in (1, 2):
        write_pair("{path} {label}", rows[2 - number :], [f"data/train{number}.txt", f"data/test{number}.txt"])
    assert [len(dataset.train) for dataset in offered()] == [8, 9, 12]
    assert read(train="train2.txt", test="test2.txt").digest == clean


def test_lists_that_add_nothing_leave_class_folders_as_they_were(clean):
    rows = lay_out("{split}/{name}/{n}.png")
    write("data/credits.csv", "{path},{id}", rows, head="path,photographer\n")
    write("data/copy.csv", "{path},{label},{split}", rows, head="path,label,split\n")
    write("data/predictions.csv", "{path},{n}", rows, "test", head="path,predicted\n")
    write("data/sources.txt", "https://example.org/x{id}.jpg", rows)
    Path("data/train_log.txt").write_text("epoch 1: loss 0.3\n")
    assert read().digest == clean
    assert (
        read().notes[0] == "files that name images and are not followed: 'copy.csv', 'credits.csv', 'predictions.csv'"
    )
    write("data/corrected.csv", "{path},dog", rows, "test", head="path,label\n")
    assert offered(match="corrected.csv gives other labels, such as 'dog' for test/ant")[0].digest == clean


@pytest.mark.parametrize("place", ["{split}/{name}/{n}.png", "{name}/{n}.png"])
def test_a_table_never_overrules_class_folders(clean, place):
    rows = [row | {"source": ["web", "phone"][row["id"] % 2]} for row in lay_out(place)]
    write("data/meta.csv", "{path},{split},{source}", rows, head="path,split,source\n")
    choices = offered()
    assert ["phone", "web"] in [dataset.class_names for dataset in choices]
    assert clean in [dataset.digest for dataset in choices]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("setid.mat", "MATLAB", "no split, unless setid.mat holds one"),
        ("testing_list.txt", "ant/0.png\ndog/0.png", "testing_list.txt"),
        (
            "annotations.json",
            '{"set": {"files": {"first": ["ant/0.png", "dog/1.png"]}}}',
            "annotations.json names images",
        ),
        ("split.json", '{"train": ["ant/0.png", "dog/1.png", ', "cannot read the list split.json"),
    ],
)
def test_a_split_that_is_not_followed_is_a_second_reading(name, content, cause):
    lay_out()
    Path("data", name).write_text(content)
    assert [dataset.split_here for dataset in offered(match=cause)] == [True]


def test_a_published_benchmarks_folders_win_over_lists(clean):
    write_pair("{path} {label}", lay_out("{split}/{name}/{n}.png")[1:])
    assert [len(dataset.train) for dataset in offered()] == [9, 8]
    assert read_dataset(str(Path("data").resolve()), Path("cache"), shipped_specs()["cub"]).digest == clean


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bee/0.png,bee,train", "not in the data: 'bee/0.png'"),
        ("ant/0.png,,train", "line 17.*no label"),
        ("ant/0.png,dog,train", "both 'ant' and 'dog'"),
        ("ant/0.png,Ant,train", "differ only in case"),
        ("ant/0.png,ant,trian", "line 17: the split is 'trian'"),
        ("ant/0.png,ant,train,red", "line 17 has a cell with no column name"),
        ('ant/0.png,"ant\nhill",train', "line 17.*line break"),
        ("0.png,bee,train", "line 17.*could be"),
    ],
)
def test_a_bad_line_is_named(line, message):
    write("data/a.csv", "{path},{name},{split}", lay_out(), head="path,label,split\n")
    Path("data/a.csv").write_text(Path("data/a.csv").read_text() + line)
    with pytest.raises(DataError, match=message):
        read()


def test_two_label_columns_need_a_choice_unless_one_is_called_label(clean):
    rows = [row | {"kind": row["label"] % 2} for row in lay_out()]
    write("data/a.csv", "{path},{kind},{name},{split}", rows, head="path,category,label,split\n")
    assert read().digest == clean
    write("data/a.csv", "{path},{kind},{name},{split}", rows, head="path,species,breed,split\n")
    assert [len(dataset.class_names) for dataset in offered()[:2]] == [2, 3]
    assert read(label_column="Breed").digest == clean


@pytest.mark.parametrize("names", [["train.txt", "test.txt"], ["test.txt"], ["train.txt"]])
def test_a_list_saved_as_utf16_is_followed(clean, names):
    write_pair("{path} {label}", lay_out())
    for name in names:
        Path("data", name).write_text(Path("data", name).read_text(), encoding="utf-16")
    assert read().digest == clean
    assert read(train=".").split_here


def test_a_title_is_no_header(clean):
    write_pair("{path}, {label}, 0", lay_out(), head="sep=,\nMy split\n\n")
    assert read().digest == clean


def test_a_stray_word_among_numbers_is_no_class():
    rows = lay_out()
    write_pair("{path} {label}", [rows[0] | {"label": "#DIV/0!"}, *rows[1:]])
    with pytest.raises(DataError, match="numbers, except '#DIV/0!'"):
        read()


def test_an_empty_list_beside_a_real_one_is_named():
    write_pair("{path} {label}", lay_out())
    Path("data/train.txt").write_text("")
    with pytest.raises(DataError, match=r"(?s)test\.txt lists test images.*other files: 'train\.txt'"):
        read()


def test_one_list_of_labels_for_two_flat_folders(clean):
    write("data/labels.csv", "{path},{name}", lay_out("{split}_images/{id}.png"), head="path,label\n")
    assert read().digest == clean


def test_paths_alone_do_not_make_subfolders_classes(clean):
    rows = lay_out()
    for row in rows:
        row["path"] = f"{row['name']}/day{row['n'] % 2}/{row['n']}.png"
        Path("data", row["path"]).parent.mkdir(exist_ok=True)
        Path("data", row["name"], f"{row['n']}.png").rename(Path("data", row["path"]))
    write_pair("{path}", rows)
    top, deepest, *_ = offered()
    assert (top.digest, len(deepest.class_names)) == (clean, 6)


@pytest.mark.parametrize("line", ["{id} {label}", "images/{id}.png {label}", "{id}.png,{label}"])
def test_a_label_keeps_its_spaces(line):
    names = ["Cessna 172", "Cessna 208", "F/A-18"]
    write_pair(line, [row | {"label": names[row["label"]]} for row in lay_out("images/{id}.png")])
    assert read().class_names == names


@pytest.mark.parametrize("line", ["{path} {name} {split}", "{path} {split} {name}", "{path} {label} {split}"])
def test_a_split_after_a_space_is_no_part_of_the_label(clean, line):
    write("data/all.txt", line, lay_out())
    assert read().digest == clean


@pytest.mark.parametrize("place", ["#{id}.png", "Real World/{id} (copy).png"])
@pytest.mark.parametrize("start", ["", "/"])
def test_paths_with_spaces_or_an_odd_start(clean, place, start):
    write_pair(start + "{path} {name}", lay_out(place), head="# our split\n# 7.png ant\n")
    assert read().digest == clean


def test_a_stray_quote_swallows_no_lines():
    rows = [row | {"note": '"6 tall' * (row["id"] == 13)} for row in lay_out("{id}.png")]
    write("data/all.csv", "{path},{name},{split},{note}", rows, head="path,label,split,note\n")
    with pytest.raises(DataError, match="cannot read the list all"):
        read()


@pytest.mark.parametrize("place", ["{split}/part{n}/{id}.png", "{split}/{id}.png"])
@pytest.mark.parametrize(
    ("suffix", "head", "line"),
    [("jsonl", "", '{{"file_name": "{file}", "label": "{name}"}}'), ("csv", "file_name,label\n", "{file},{name}")],
)
def test_hugging_faces_metadata_gives_the_labels(clean, place, suffix, head, line):
    rows = [row | {"file": row["path"].partition("/")[2]} for row in lay_out(place)]
    write_pair(line, rows, [f"data/{split}/metadata.{suffix}" for split in ("train", "test")], head)
    assert read().digest == clean


@pytest.mark.parametrize("place", ["2750/{name}/{n}.png", "jpg/{id}.png"])
def test_coops_split_is_followed(clean, place):
    split = {"train": [], "val": [], "test": []}
    for row in lay_out(place):
        split[row["split"]].append([row["path"].partition("/")[2], 2 - row["label"], row["name"]])
    split["val"] = split["train"][:2]
    Path("data/split_zhou_EuroSAT.json").write_text(json.dumps(split))
    assert read().digest == clean


@pytest.mark.parametrize("line", ["{path}", "{path} {label}"])
def test_one_pair_of_lists_for_folders_of_domains(clean, line):
    write_pair(line, lay_out("images/d{n}/{name}/{id}.png"))
    dataset = read(domains=["d0"])
    assert (dataset.digest, {sample.domain for sample in dataset.train}) == (clean, {"d0", "d1", "d2"})


def test_several_lists_and_patterns_make_one_split(clean):
    rows = lay_out("s{n}/{name}/{id}.png")
    assert read(train="s[012]/{class}/*.png", test=["s100", "s101/{class}"]).digest == clean
    write("first.txt", "{path} {name}", rows[:7], "train")
    write("data/second.txt", "{path} {name}", rows[7:], "train")
    assert read(train=["first.txt", "second.txt"], test="s10?").digest == clean


@pytest.mark.parametrize(
    ("train", "message"),
    [("*/*.png", "needs {class}"), ("x/{class}/*", "fits no image"), ("[z-a]/{class}", "not a pattern")],
)
def test_a_faulty_pattern_is_named(train, message):
    lay_out()
    with pytest.raises(DataError, match=message):
        read(train=train)
