"""What an extension is scored on, and how it outlives `harness clean`."""

import shutil
from pathlib import Path

import pytest
from support import picture, result_of, write_images

import harness
from harness.engine.learner import Learner

pytestmark = pytest.mark.slow


@pytest.fixture
def parent(small):
    write_images(Path("all"), classes=6, train=5, test=5)
    for label in range(6):
        for split in ("train", "test"):
            shutil.copytree(f"all/{split}/class{label}", f"{'old' if label < 4 else 'new'}/{split}/class{label}")
    return harness.run("simplecil", **small | {"bench": "old"})["run"]


@pytest.mark.parametrize("from_a_release", [False, True])
def test_training_images_never_stand_in_for_as_many_test_images(parent, from_a_release):
    if from_a_release:
        Path("runs", parent, "training-images.txt").unlink()
    assert harness.extend(parent, "all/train")["old_accuracy"][-1] is None
    with pytest.raises(harness.UsageError, match="adds no test image"):
        harness.extend(parent, "new", old_test="old/train")
    assert harness.extend(parent, "new", old_test="old")["test_images"] == 30


def test_training_images_are_left_out_of_a_new_split(parent):
    right = harness.extend(parent, "new", old_test="old")
    shutil.move("old/train/class0/0.png", "old/test/class0/0.png")
    assert harness.extend(parent, "new", old_test="old")["hash"] == right["hash"]


def test_a_released_run_on_class_folders_knows_its_own_folder(small, parent):
    first = harness.run("simplecil", **small | {"bench": "old/train"})["run"]
    Path("runs", first, "training-images.txt").unlink()
    assert harness.extend(first, "all/train")["test_images"] == 6


def test_a_numbered_class_keeps_its_name_when_the_labels_grow_a_digit(small):
    for folder, classes in (("first", 8), ("later", 12)):
        Path(folder, "img").mkdir(parents=True)
        rows = [(label, n, "train" if n < 2 else "test") for label in range(classes) for n in range(3)]
        for label, n, _ in rows:
            picture(label, n).save(f"{folder}/img/{label}_{n}.png")
        lines = [f"img/{label}_{n}.png,{label},{split}\n" for label, n, split in rows]
        Path(folder, "labels.csv").write_text("".join(["path,label,split\n", *lines]))
    record = harness.extend(harness.run("simplecil", **small | {"bench": "first"})["run"], "later")
    assert (sorted(map(int, record["class_names"])), record["train_images"]) == (list(range(12)), 8)


def test_an_extension_resumes_and_is_made_again_after_its_checkpoints_were_cleaned(parent, small, cli, monkeypatch):
    whole = harness.extend(parent, "new", split="B0I1", out="runs")
    shutil.rmtree(Path("runs", whole["run"]))
    learn = Learner.learn_next_task
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "learn_next_task", lambda self, *to: learn(self, *to) if self.tasks_done < 3 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            harness.extend(parent, "new", split="B0I1")
    cli("clean", "--checkpoints")
    assert result_of(harness.extend(parent, "new", split="B0I1")) == result_of(whole)

    cli("clean", "--checkpoints")
    again = ("extend", parent, "--bench", "new", "--split", "B0I1", "--fresh")
    assert f"{parent} has no checkpoint" in cli(*again).err
    assert Path("runs", whole["run"], "record.json").exists()
    harness.run("simplecil", **small | {"bench": "old"}, fresh=True)
    assert cli(*again).status == 0
    assert len(harness.predict(whole["run"], "new/test")) == 10
