"""A method in a user's file: the contract check, the memory's rules, errors and the hash."""

import importlib
import sys
from pathlib import Path

import pytest
from support import ROOT, flags, write_method

import harness
from harness.checking import contract

pytestmark = pytest.mark.slow

PLANTED = {
    "voting": (
        contract.BATCH,
        """
        def score(self, images):
            scores = super().score(images)
            return scores + 0.1 * scores.mean(0)
        """,
    ),
    "state change": (
        contract.STATE,
        """
        def score(self, images):
            self.prototypes += 0.01
            return super().score(images)
        """,
    ),
    "unsaved state": (
        contract.RESTORE,
        """
        offset = 0j
        def learn(self, task):
            super().learn(task)
            self.offset = complex(task.images.features().abs().mean())
        def score(self, images):
            return super().score(images) + self.offset.real
        """,
    ),
    "unsaved state that only later tasks use": (
        contract.RESTORE,
        """
        span = range(0)
        def learn(self, task):
            super().learn(task)
            self.span = range(len(self.span) + 1)
            self.prototypes += len(self.span)
        """,
    ),
    "changed backbone": (
        contract.BACKBONE,
        """
        def learn(self, task):
            self.backbone.vit.blocks[3].mlp.fc1.weight.data *= 1.01
            super().learn(task)
        """,
    ),
    "unseeded": (
        contract.SEED,
        """
        def learn(self, task):
            super().learn(task)
            self.prototypes += int.from_bytes(os.urandom(4)) / 2**32
        """,
    ),
    "random scoring": (contract.SEED, "def score(self, images): return super().score(images) + torch.rand(())"),
    "too few scores": (contract.SCORES, "def score(self, images): return super().score(images)[:, -2:]"),
    "infinite scores": (contract.SCORES, "def score(self, images): return super().score(images) / 0"),
}


@pytest.mark.parametrize("fault", PLANTED)
def test_check_names_a_planted_fault_and_no_other(cli, fault):
    rule, body = PLANTED[fault]
    status, out, _ = cli("check", write_method("mine.py", body))
    assert status == 1
    assert [line for line in out.splitlines() if line.startswith("FAILED")] == [f"FAILED  {rule}"]


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ("self.prototypes.data += 0.01", "prototypes"),
        ("self.centre = images.features().mean(0)", "centre"),
        ("self.seen.append(images.features())", "seen"),
    ],
)
def test_a_run_refuses_a_method_that_learns_from_the_test_images(small, change, name):
    body = f"seen = []\ndef score(self, images):\n    {change}\n    return super().score(images)"
    with pytest.raises(harness.RunError, match=f"scoring after task 1 changed {name}"):
        harness.run(write_method("mine.py", body), **small)
    assert not [*Path("runs").glob("*/record.json"), *Path("runs").glob("*/*.safetensors")]


def test_the_example_is_short_learns_and_is_the_one_in_the_guide(small):
    source = (ROOT / "examples/anchored.py").read_text()
    assert len(source.splitlines()) < 60
    assert source in (ROOT / "docs/add-a-method.md").read_text()
    record = harness.run(ROOT / "examples/anchored.py", **small)
    assert record["last_accuracy"] > 2 * 100 / 6
    assert (record["method"], record["untuned"]) == ("anchored", True)


def test_an_edit_to_a_helper_is_a_new_run_and_a_comment_is_not(small, images):
    Path("helper.py").write_text("SIGN = +1\n")
    path = write_method(
        "mine.py", "def score(self, images): return SIGN * super().score(images)", top="from helper import SIGN"
    )
    first = harness.run(path, **small)
    Path("helper.py").write_text("SIGN = -1\n")
    second = harness.run(path, **small)
    path.write_text(path.read_text() + "# a comment\n")
    third = harness.run(path, **small)
    assert first["hash"] != second["hash"] == third["hash"]
    assert first["last_accuracy"] > second["last_accuracy"]
    path.unlink()
    predictions = harness.predict(first["run"], images / "test")
    assert 100 * sum(p["classes"][0] in p["image"] for p in predictions) / 18 == first["last_accuracy"]


def test_a_helper_that_the_caller_imported_is_read_afresh(small, monkeypatch):
    Path("signs.py").write_text("SIGN = 1\n")
    monkeypatch.syspath_prepend(Path.cwd())
    imported = importlib.import_module("signs")
    path = write_method(
        "mine.py", "def score(s, images): return SIGN * super().score(images)", top="from signs import SIGN"
    )
    first = harness.run(path, **small)
    Path("signs.py").write_text("SIGN = -1\n")
    assert harness.run(path, **small)["last_accuracy"] < first["last_accuracy"]
    assert sys.modules.pop("signs") is imported
    with pytest.raises(harness.UsageError, match="move this import"):
        harness.run(write_method("late.py", "def score(self, images):\n    import signs"), **small)


def test_epochs_are_not_silently_ignored(small):
    with pytest.raises(harness.UsageError, match=r"epoch_settings = \('num_epochs',\)"):
        harness.run(write_method("mine.py", "class Settings(Settings):\n    num_epochs: int = 50"), **small)


def test_a_file_that_fails_to_load_shows_its_traceback(cli, small):
    Path("mine.py").write_text("import torch\n\ntorch.nothing\n")
    status, _, err = cli("run", "--method", "mine.py", *flags(small))
    assert status == 2
    assert 'mine.py", line 3' in err
    assert "registry.py" not in err


def test_an_error_while_learning_keeps_its_traceback(small):
    with pytest.raises(ZeroDivisionError):
        harness.run(write_method("mine.py", "def learn(self, task): 1 / 0"), **small)
    assert "mine.py" in next(Path("runs").glob("*/failure.txt")).read_text()


BUDGET = "@classmethod\ndef exemplars_per_class(cls, settings): return 2\n"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("def learn(self, task): task.keep([0])", r"budget \(exemplars_per_class\) is 0"),
        (BUDGET + "def learn(self, task): task.keep([0, 1]); task.keep([2])", "keep 3 images of class 0"),
        (BUDGET + "def learn(self, task): task.keep([len(task.images)])", "current task's images"),
        (BUDGET + "def learn(self, task): task.keep([-1])", "current task's images"),
        (
            "def learn(self, task):\n    super().learn(task)\n    vars(self).setdefault('old', task.images).features()",
            "after their task",
        ),
    ],
)
def test_old_images_come_only_through_the_budget(small, body, cause):
    with pytest.raises(harness.RunError, match=cause):
        harness.run(write_method("mine.py", body), **small)


def test_exemplars_are_served_with_fresh_crops_and_counted(small):
    body = """
    def learn(self, task):
        super().learn(task)
        both = task.with_exemplars()
        old = both.subset(both.labels < task.classes.start)
        task.report("old", len(old))
        if len(old):
            batches = old.subset([0]).batches(1)
            task.report("fresh", not torch.equal(next(iter(batches))[0], next(iter(batches))[0]))
        task.keep(herd(task.images.features(), task.images.labels, 2))
    """
    record = harness.run(write_method("mine.py", body.replace("\n    ", "\n") + BUDGET), **small)
    assert record["reported"] == {"old": [0, 4, 8], "fresh": [None, 1, 1]}
    assert (record["exemplars"], record["exemplar_bytes"]) == (12, 12 * 36 * 44 * 3)
    assert record["kept_bytes"] == record["exemplar_bytes"] + 6 * 32 * 4


def test_scoring_gets_no_labels_and_no_class_order(small):
    body = """
    def score(self, images):
        assert not hasattr(images, "labels")
        return torch.eye(self.seen_classes)[torch.arange(len(images)) * self.seen_classes // len(images)]
    """
    assert harness.run(write_method("mine.py", body), **small)["last_accuracy"] < 50
