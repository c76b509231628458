"""Extending, loading and exporting a finished run."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from support import saved_tensors, write_images, write_method

import harness
from harness import UsageError

pytestmark = pytest.mark.slow

CHEAP = {
    "rsiat": {"head_epochs": 1, "head_samples": 8},
    "ssiat": {"head_epochs": 1, "head_samples": 8},
    "ranpac": {"projection_dim": 64},
}
FIVE = ["rsiat", "ssiat", "ranpac", "ease", "simplecil"]
# The new classes sort between the old ones.
OLD, NEW = ["a", "c", "d", "f", "g", "i"], ["b", "e", "h"]
MEASURED = ("class_names", "class_order", "accuracy", "accuracy_matrix", "top5_accuracy", "loss_curves", "reported")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("shop")
    write_images(root / "all", sorted(OLD + NEW))
    for part, splits, names in (("old", "train test", OLD), ("new", "train test", NEW), ("old-test", "test", OLD)):
        for place in (f"{split}/{name}" for split in splits.split() for name in names):
            shutil.copytree(root / "all" / place, root / part / place)
    return root


@pytest.fixture
def run(small, shop):
    def call(method, **options):
        return harness.run(
            method, **small | {"bench": shop / "old", "set": CHEAP.get(method, {})} | options, quiet=True
        )

    return call


def assert_equals_one_run(extended, run, method, bench, **options):
    Path("order.txt").write_text("\n".join(extended["class_names"]))
    whole = run(method, bench=bench, class_order="order.txt", split=extended["task_sizes"], **options)
    assert {field: extended[field] for field in MEASURED} == {field: whole[field] for field in MEASURED}
    assert saved_tensors(f"runs/{extended['run']}") == saved_tensors(f"runs/{whole['run']}")


@pytest.mark.parametrize("method", FIVE)
def test_six_classes_extended_by_three_equal_the_run_on_nine(method, run, shop):
    first = run(method)
    before = {path: path.read_bytes() for path in Path("runs", first["run"]).rglob("*.*")}
    extended = harness.extend(first["run"], shop / "new", old_test=shop / "old-test", quiet=True)
    assert (extended["task_sizes"], extended["extends"], extended["train_images"]) == ([2, 2, 2, 3], first["hash"], 15)
    assert_equals_one_run(extended, run, method, shop / "all")
    assert {path: path.read_bytes() for path in before} == before


def test_the_old_test_images_are_found_wherever_they_are(run, shop):
    first = run("simplecil")["run"]
    shutil.copytree(shop / "new", "mixed")
    shutil.copytree(shop / "old-test", "mixed", dirs_exist_ok=True)
    ways = [(shop / "all", []), ("mixed", []), (shop / "new", [shop / "old"]), (shop / "new", [shop / "old/test"])]
    records = [harness.extend(first, bench, old_test=old, quiet=True) for bench, old in ways]
    assert {(record["hash"], record["test_images"]) for record in records} == {(records[0]["hash"], 27)}
    with pytest.raises(UsageError, match="adds no test image"):
        harness.extend(first, shop / "new", old_test=shop / "old/train")
    assert harness.extend(first, shop / "all/train", quiet=True)["accuracy_matrix"][-1][:3] == [None] * 3


def test_a_growing_folder_of_classes_is_extended_twice(run, shop):
    shutil.copytree(shop / "old/train", "classes")
    method = write_method("mine.py")
    record = run(method, bench="classes", shots=2, normalise="none")
    method.rename("elsewhere.txt")
    for names in (NEW[:2], NEW[2:]):
        for name in names:
            shutil.copytree(shop / "new/train" / name, f"classes/{name}")
        record = harness.extend(record["run"], "classes", split="B0I1", quiet=True)
    Path("elsewhere.txt").rename(method)
    assert_equals_one_run(record, run, method, "classes", shots=2)


def test_absent_old_test_images_are_named_beside_the_numbers(run, shop, cli):
    status, out, _ = cli("extend", run("simplecil")["run"], "--bench", shop / "new", "--split", "2,1")
    assert status == 0
    assert "old classes not scored" in " ".join(out.split())
    assert "--old-test" in out
    record = json.loads(Path(out.splitlines()[-1].removeprefix("Run: "), "record.json").read_text())
    assert [value is None for value in record["accuracy_matrix"][-1]] == [True, True, True, False, False]
    assert harness.load(record["run"]).class_names == record["class_names"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("needs = ('total_tasks',)", "needs the number of tasks before its first task"),
        (
            "def grow(self, classes):\n    self.head = torch.nn.Linear(1, self.total_classes)",
            "needs the number of classes or tasks",
        ),
        ("all_at_once = True", "all classes at once"),
        (
            "exemplars_per_class = classmethod(lambda cls, settings: 1)\n"
            "def learn(self, task):\n    super().learn(task)\n    task.keep([0])",
            "needs its exemplars",
        ),
    ],
)
def test_a_method_that_cannot_be_extended_says_what_it_needs(body, message, run, shop):
    first = run(write_method("mine.py", body))["run"]
    with pytest.raises(UsageError, match=message):
        harness.extend(first, shop / "new")
    assert [path.name for path in Path("runs").iterdir()] == [first]


def test_data_with_nothing_new_is_refused(run, shop):
    first = run("simplecil")["run"]
    with pytest.raises(UsageError, match="no training image of a class that the run has not learned"):
        harness.extend(first, shop / "old")
    with pytest.raises(UsageError, match="only in letter case"):
        harness.extend(first, write_images(Path("shouted"), ["A", "z"]))


@pytest.mark.parametrize(("method", "spaces"), [("ease", 3), ("mos", 1)])
def test_the_classifier_agrees_with_predict(method, spaces, run, shop):
    name, paths = run(method)["run"], sorted((shop / "old/test").glob("*/*"))
    expected, images = harness.predict(name, paths), [Image.open(path) for path in paths]
    state = torch.get_rng_state()
    model = harness.load(name)
    assert torch.equal(state, torch.get_rng_state())
    assert model.predict(images) == [item["classes"][0] for item in expected]
    scores = model(images)
    assert scores.max(1).values.tolist() == pytest.approx([item["scores"][0] for item in expected], abs=1e-5)
    stored = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)
    for same in (stored, stored / 255, list(stored), model.pixels(images)):
        assert torch.equal(model(same), scores)
    assert model.features(images[0]).shape == model.features(stored[0]).shape == (1, 32 * spaces)
    for wrong, message in (
        (stored / 127.5 - 1, "Do not normalise"),
        (stored.mT.transpose(1, 3), "must be"),
        ([], "one"),
    ):
        with pytest.raises(UsageError, match=message):
            model(wrong)


ELSEWHERE = """
import json, sys, torch
sys.modules.update(dict.fromkeys(["harness", "methods", "benchmarks", "timm"]))
pixels, classes = torch.load("pixels.pt"), {}
for name in sys.argv[1:]:
    extra = {"class_names.json": ""}
    program = torch.export.load(f"{name}.pt2", extra_files=extra)
    assert "mkldnn" not in str(program.graph)
    model, names = program.module(), json.loads(extra["class_names.json"])
    classes[name] = [[names[at] for part in pixels.split(size) for at in model(part).argmax(1)] for size in (1, 18)]
print(json.dumps(classes))
"""


def test_exported_programs_give_predicts_classes_without_our_packages(run, shop, cli):
    paths, expected = sorted((shop / "old/test").glob("*/*")), {}
    for method in FIVE:
        name = run(method)["run"]
        assert cli("export", name, f"{method}.pt2").status == 0
        expected[method] = [[item["classes"][0] for item in harness.predict(name, paths)]] * 2
    torch.save(harness.load(name).pixels([Image.open(path) for path in paths]), "pixels.pt")
    done = subprocess.run([sys.executable, "-I", "-c", ELSEWHERE, *FIVE], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == expected
    assert len(set(expected["rsiat"][0])) > 1


def test_normalisation_goes_with_the_model(run, shop, backbone):
    shutil.copytree(backbone, "weights")
    Path("weights/preprocessor_config.json").write_text('{"image_mean": [0.2, 0.4, 0.6], "image_std": 0.25}')
    name, path = run("simplecil", backbone="weights", normalise="backbone")["run"], shop / "old/test/a/100.png"
    Path("weights/preprocessor_config.json").unlink()
    model, plain = harness.load(name), harness.load(run("simplecil")["run"])
    pixels = model.pixels(Image.open(path))
    assert not torch.allclose(model(pixels), plain(pixels), atol=1e-3)
    assert torch.allclose(
        torch.export.load(harness.export(name, "model.pt2")).module()(pixels), model(pixels), atol=1e-5
    )


def test_an_exported_program_holds_no_path_of_this_machine(run):
    with zipfile.ZipFile(harness.export(run("simplecil")["run"], "model.pt2")) as archive:
        content = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    for folder in (Path(harness.__file__).parents[1], Path(torch.__file__).parent, Path.cwd().parent):
        assert os.fsencode(folder) not in content


def test_a_method_that_cannot_be_exported_says_why(run, cli):
    name = run("mos")["run"]
    status, _, err = cli("export", name, "mos.pt2")
    assert (status, err.count("\n")) == (2, 1)
    assert "MOS cannot be exported: the steps of its scoring depend on the images, at `" in err
    assert ".pt2" in cli("export", name, "mos.pt").err
    assert not list(Path().glob("mos.*"))


def test_a_method_that_calls_len_is_exported_for_any_batch(small):
    body = "def score(self, images):\n    return torch.zeros(len(images), self.seen_classes) + super().score(images)"
    record = harness.run(write_method("mine.py", body), **small)
    program, pixels = torch.export.load(harness.export(record, "mine.pt2")).module(), torch.rand(5, 3, 32, 32)
    assert torch.allclose(program(pixels), harness.load(record)(pixels), atol=1e-5)


def test_an_export_replaces_no_other_file(small):
    Path("theirs.pt2").write_text("a colleague's model")
    with pytest.raises(UsageError, match="stays as it is"):
        harness.export(harness.run("simplecil", **small), "theirs.pt2")
