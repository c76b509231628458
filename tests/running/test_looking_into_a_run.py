"""Predictions, test images, earlier states, the sheet of mistakes, and methods that are given as classes."""

import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from support import ROOT, picture, write_method

import harness
from harness import UsageError
from harness.engine.learner import Learner
from harness.use.mistakes import most_confident_errors
from methods.simplecil import SimpleCIL

pytestmark = pytest.mark.slow

UPSIDE_DOWN = "def score(self, images):\n    return -super().score(images)"


def test_the_frame_gives_the_records_figures_and_names_each_image(small):
    record = harness.run("simplecil", **small)
    for after in (1, 2, 3):
        frame = harness.predictions(record, after)
        assert 100 * frame["correct"].mean() == pytest.approx(record["accuracy"][after - 1])
        assert 100 * frame["correct_given_task"].mean() == pytest.approx(record["task_given_accuracy"][after - 1])
        assert sorted(set(frame["task"])) == list(range(1, after + 1))
    assert [Path(path).parent.name for path in frame["image"]] == frame["true"].tolist()
    assert ((frame["true_rank"] == 1) == frame["correct"]).all()
    assert [classes[0] for classes in frame["best_classes"]] == frame["predicted"].tolist()
    for after in (0, 4, 1.5):
        with pytest.raises(UsageError, match="from 1 to 3"):
            harness.predictions(record, after)


def test_a_line_of_load_records_stands_for_its_run(small):
    harness.run("simplecil", **small, out="elsewhere")
    assert len(harness.predictions(harness.load_records("elsewhere").iloc[0])) == 18
    with pytest.raises(UsageError, match="one run"):
        harness.predictions(harness.load_records("elsewhere"))


def test_over_domains_each_line_has_its_domain(small):
    for domain, label, number in np.ndindex(2, 3, 5):
        Path(f"photos/d{domain}/c{label}").mkdir(parents=True, exist_ok=True)
        picture(label + domain, number + 10 * domain).save(f"photos/d{domain}/c{label}/{number}.png")
    options = {key: value for key, value in small.items() if key != "split"} | {"bench": "photos", "domains": "d1,d0"}
    record = harness.run("simplecil", **options, keep_states=True)
    frame = harness.predictions(record)
    assert frame["image"].tolist() == harness.test_images(record).paths
    assert [path.split("/")[:2] for path in frame["image"]] == frame[["domain", "true"]].to_numpy().tolist()
    first = harness.load(record, after=1).predict(harness.test_images(record, 1))
    assert first == harness.predictions(record, 1)["predicted"].tolist()


def test_an_earlier_state_scores_as_the_run_did_then(small):
    record = harness.run("ssiat", **small, set={"head_epochs": 1}, keep_states=True)
    for after in (1, 3):
        model, images = harness.load(record, after=after), harness.test_images(record, after)
        frame, scores = harness.predictions(record, after), model.scores(images)
        assert scores.shape == (6 * after, 2 * after)
        assert np.allclose(scores[range(len(images)), images.labels], frame["true_score"], atol=1e-4)
        assert (images.names, type(model.method).__name__) == (frame["true"].tolist(), "SSIAT")


def test_states_are_no_part_of_the_hash_and_their_absence_is_explained(small):
    plain = harness.run("simplecil", **small)
    with pytest.raises(UsageError, match="--keep-states"):
        harness.load(plain, after=1)
    assert harness.run("simplecil", **small, keep_states=True)["hash"] == plain["hash"]
    assert len(harness.load(plain, after=1).class_names) == 2


def test_images_can_be_chosen_and_are_found_after_a_move(small):
    record = harness.run("simplecil", **small | {"bench": shutil.copytree(small["bench"], "photos")})
    Path("photos").rename("moved")
    with pytest.raises(UsageError, match="--bench"):
        harness.test_images(record)
    images, frame = harness.test_images(record, bench="moved"), harness.predictions(record)
    chosen = images[frame["task"] == 2]
    assert chosen.paths == frame["image"][frame["task"] == 2].tolist()
    assert np.array_equal(chosen[0], Image.open(Path("moved", chosen.paths[0])))


def test_the_sheet_of_mistakes(small, cli):
    record = harness.run(write_method("mine.py", UPSIDE_DOWN), **small)
    errors = most_confident_errors(harness.predictions(record), 5)
    assert (errors["correct"].any(), errors["lead"].is_monotonic_decreasing, len(errors)) == (False, True, 5)
    status, out, _ = cli("mistakes", record["run"], "--count", 5)
    assert (status, Image.open(out.removeprefix("Sheet: ").strip()).format) == (0, "PNG")
    assert cli("mistakes", record["run"], "--count", 5).status == 0
    picture(0, 0).save("holiday.png")
    status, _, err = cli("mistakes", record["run"], "holiday.png")
    assert (status, "stays as it is" in err, Image.open("holiday.png").size) == (2, True, (44, 36))


def test_a_class_always_trains_anew_and_is_loaded_by_giving_it_again(small):
    class Mine(SimpleCIL):
        pass

    first, second = (harness.run(Mine, **small) for _ in range(2))
    assert (first["hash"] != second["hash"], first["accuracy"], first["method"]) == (True, second["accuracy"], "Mine")
    with pytest.raises(UsageError, match="method=Mine"):
        harness.load(first)
    assert isinstance(harness.load(first, method=Mine).method, Mine)
    assert not any(harness.check(Mine, quick=True).values())
    with pytest.raises(UsageError, match="subclass"):
        harness.run(torch.nn.Linear, **small)


def test_load_records_keeps_trials_apart_from_test_runs(small):
    harness.run("simplecil", **small, validation=0.4)
    with pytest.warns(UserWarning, match="scored_on=None"):
        assert harness.load_records().empty
    harness.run("simplecil", **small)
    found = [harness.load_records(scored_on=kind)["scored_on"].tolist() for kind in ("test", "validation")]
    assert (found, len(harness.load_records(scored_on=None))) == ([["test"], ["validation"]], 2)
    assert {"balanced_accuracy", "macro_f1", "task_given_accuracy"} < set(harness.load_records())


def test_the_example_finds_no_drift_in_frozen_features_and_trains_nothing(small, monkeypatch, capsys):
    record = harness.run("simplecil", **small, keep_states=True)
    monkeypatch.setattr(Learner, "learn_next_task", lambda *arguments: pytest.fail("it trained"))
    monkeypatch.setattr(sys, "argv", ["", record["folder"]])
    found = runpy.run_path(ROOT / "examples/calibration_and_drift.py")
    assert found["drifts"] == pytest.approx([0, 0, 0], abs=1e-5)
    sure = torch.tensor([[9.0, 0.0]] * 4)
    assert found["calibration_error"](sure, torch.tensor([0, 0, 0, 1])) == pytest.approx(25)
    assert Path("calibration_and_drift.png").exists()


def test_kept_states_are_cleaned_with_the_checkpoints(small, cli):
    record = harness.run("simplecil", **small, keep_states=True)
    assert len(list(Path("runs").rglob("*.safetensors"))) == 4
    assert cli("clean", "--checkpoints").status == 0
    assert list(Path("runs").rglob("*.safetensors")) == []
    assert len(harness.predictions(record)) == record["test_images"]
