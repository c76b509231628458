"""`harness tune`."""

import csv
import shutil
import signal
from collections import Counter
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import yaml
from msgspec.structs import asdict
from support import picture, start, wait_for, write_method

import harness
from harness.spec.plan import Planner
from harness.spec.search import Range
from harness.spec.settings import build_settings
from harness.sweep.definition import load_grid
from harness.sweep.file import Budget, Overrides
from harness.sweep.recipe_folder import RecipeFolder
from harness.sweep.tuning.sampling import draws
from harness.sweep.tuning.searches import searches_of
from harness.sweep.tuning.winners import write_recipes
from harness.terminal import listed
from methods.core.registry import load_registered, registered_names
from methods.core.settings import deciding_values

pytestmark = pytest.mark.slow

MINE = """
class Settings(Settings):
    mood: str = "blind"

def score(self, images):
    scores = super().score(images)
    with open("scored.txt", "a") as log:
        print(self.settings.mood, file=log)
    if self.settings.mood == "fragile" and not os.path.exists("mended"):
        raise OSError("no room")
    return scores * {"blind": 0, "contrary": -1, "wild": float("nan")}.get(self.settings.mood, 1)
"""
MOODS = "search: {mood: {choices: [blind, contrary, wild, sound]}}"


@pytest.fixture
def grid(backbone, images):
    def write(rows="Mine: {method: mine.py}", top="", benches=None, moods=MOODS):
        write_method("mine.py", MINE)
        Path("mine.yaml").write_text(moods)
        common = f"{{backbone: {backbone}, image_size: 32, precision: fp32, split: B0I2, epochs: 1}}"
        Path("grid.yaml").write_text(f"benches: [{benches or images}]\ncommon: {common}\nrows: {{{rows}}}\n{top}")
        return "grid.yaml"

    return write


def recipe(row="Mine", bench="colours", out="runs"):
    (path,) = Path(out).glob(f"tuned/*/{row}.yaml")
    return yaml.safe_load(path.read_text())["recipes"][bench]


def searches(reference, trials, finished=()):
    loaded = load_grid(reference, Overrides())
    return searches_of(loaded, loaded.cells, Budget(trials), Planner(torch.device("cpu")), finished)


def test_one_command_ends_in_a_test_table_at_equal_budgets(cli, grid, started, small):
    rows = (
        "Mine: {method: mine.py}, Frozen: {method: simplecil}, Untuned: {method: mine.py, tune: false}, "
        "SSIAT: {method: ssiat, search: {lr: {low: 1e-3, high: 1, scale: log}}}"
    )
    status, out, _ = cli("tune", grid(rows, "seeds: [1, 2]"), "--trials", 4, "--no-figures")
    assert status == 0
    assert all(text in " ".join(out.split()) for text in ("over the whole stream", "1 trial diverged", "Report:"))
    assert [bool(each.options.validation) for each in started] == [True] * 8 + [False] * 8
    assert recipe()["settings"] == {"mood": "sound"}
    assert recipe("SSIAT")["tuned"] == {"trials": 4, "validation": 0.2, "rule": "whole stream", "first_tasks": None}

    table = harness.load_records(grid="grid.yaml").query("seed == 1").set_index("row")
    assert table["standing"].to_dict() == {
        "Mine": "tuned",
        "Frozen": "no settings",
        "Untuned": "untuned",
        "SSIAT": "tuned",
    }
    assert set(table["scored_on"]) == {"test"}
    assert table["accuracy"]["Mine"] == table["accuracy"]["Frozen"] != table["accuracy"]["Untuned"]

    (folder,) = Path("runs/tuned").iterdir()
    trials = [
        t for t in csv.DictReader((folder / "trials.csv").read_text("utf-8-sig").splitlines()) if t["row"] == "SSIAT"
    ]
    best = max(trials, key=lambda trial: float(trial["validation_accuracy"]))
    assert (trials[0]["settings"], best["settings"]) == ("lr=0.01", f"lr={table['settings']['SSIAT']['lr']}")
    alone = harness.run("ssiat", **small | {"epochs": None}, recipe_file=folder / "SSIAT.yaml")
    assert alone["hash"] == table["hash"]["SSIAT"]

    assert cli("tune", "grid.yaml", "--trials", 4, "--no-figures").status == 0
    assert len(started) == 16


def test_other_test_images_give_the_same_recipes(cli, grid, started, images):
    for path in Path(shutil.copytree(images, "other/colours"), "test").rglob("*.png"):
        picture(9, int(path.stem)).save(path)
    row = "A: {method: ssiat, search: {lr: {low: 0.01, high: 3, scale: log}}}"
    for out, bench in (("runs", images), ("again", "other/colours")):
        cli("tune", grid(row, "tune: {trials: 3, first_tasks: 1}", bench), "--out", out, "--no-figures")
    assert recipe("A") == recipe("A", out="again")
    assert [each.hash for each in started[:3]] == [each.hash for each in started[4:7]]
    assert started[3].hash != started[7].hash
    assert recipe("A")["tuned"]["rule"] == "first tasks"
    stages = harness.load_records(scored_on=None).groupby("scored_on")["accuracy"].agg(lambda runs: {*map(len, runs)})
    assert stages.to_dict() == {"validation": {1}, "test": {3}}


def test_a_failure_that_is_no_divergence_does_not_count_as_a_trial(cli, grid, started):
    rows = "Mine: {method: mine.py}, Other: {method: mine.py, search: {mood: {choices: [sound]}}}"
    command = ("tune", grid(rows, moods="search: {mood: {choices: [fragile]}}"), "--trials", 2, "--no-figures")
    status, _, err = cli(*command)
    assert (status, "no room" in err, "not run on the test images: Mine" in err) == (1, True, True), err
    assert [each.name.split(" on ")[0] for each in started if not each.options.validation] == ["Other"]
    Path("mended").touch()
    assert cli(*command).status == 0
    assert [recipe(row)["settings"]["mood"] for row in ("Mine", "Other")] == ["fragile", "sound"]


def test_columns_of_one_benchmark_are_tuned_apart(cli, grid, started, images):
    benches = f"{{bench: {images}, title: long}}, {{bench: {images}, title: short, split: B0I3}}"
    assert cli("tune", grid(benches=benches), "--trials", 4, "--no-figures").status == 0
    assert [Path(each.options.recipe_file).name for each in started[8:]] in (
        ["Mine@long.yaml", "Mine@short.yaml"],
        ["Mine@short.yaml", "Mine@long.yaml"],
    )


def test_a_dry_run_gives_the_cost_and_writes_nothing(cli, grid):
    status, out, _ = cli("tune", grid(), "--trials", 3, "--dry-run")
    assert (status, Path("runs").exists()) == (0, False)
    assert all(text in " ".join(out.split()) for text in ("mood", "Trials: 3", "Test runs: 1", "Estimate:"))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("method: simplecil", "no row of grid has settings"),
        ("method: mine.py, set: {mood: sound}", "all that it would search is set"),
        ("method: mine.py, validation: 0.1", "move `validation` under `tune`"),
        ("method: ssiat, set: {LR: 1}, search: {lr: {choices: [1, 2]}}", "lr is both set and searched"),
        ("method: ssiat, search: {epochs: {choices: [1, 2]}}", "epochs is both set and searched"),
        ("method: ssiat, search: {lrr: {choices: [1, 2]}}", "Did you mean 'lr'"),
        ("method: ssiat, search: {lr: {low: -1, high: 1}}", "lr must be above 0"),
        ("method: ssiat, search: {margin: {low: 0, high: 1, scale: log}}", "`low` must be above 0"),
        ("method: ssiat, search: {lr: {low: 2, high: 1}}", "below `high`"),
        ("method: ssiat, search: {lr: {low: 2}}", "either `low` and `high`"),
    ],
)
def test_mistakes_are_refused_before_any_trial(cli, grid, row, expected):
    status, _, err = cli("tune", grid(f"A: {{{row}}}"), "--trials", 2)
    assert (status, expected in err, Path("runs").exists()) == (2, True, False), err


def test_a_method_with_settings_needs_a_space_and_a_budget(cli, grid):
    assert "no search space" in cli("tune", grid(moods=""), "--trials", 2).err
    assert "--trials N" in cli("tune", grid()).err


def test_draws_cover_their_ranges_evenly():
    space = {"lr": Range(1e-4, 1, "log"), "margin": Range(0, 0.4), "batch_size": Range(8, 64, "log")}
    points = list(islice(draws(space, load_registered("ssiat").method.Settings), 16))
    assert [sum(point["lr"] < limit for point in points) for limit in (1e-3, 1e-2, 0.1, 1.01)] == [4, 8, 12, 16]
    assert sum(point["margin"] < 0.2 for point in points) == 8
    assert all(type(point["batch_size"]) is int and 8 <= point["batch_size"] <= 64 for point in points)


def test_a_setting_is_tried_at_the_same_values_whatever_else_is_searched():
    settings, space = load_registered("ssiat").method.Settings, {"lr": Range(1e-4, 1, "log"), "margin": Range(0, 0.4)}
    few, more = (list(islice(draws(s, settings), 64)) for s in (space, {"dropout": Range(0, 0.5)} | space))
    assert few == [{name: point[name] for name in space} for point in more]
    quarters = Counter((point["lr"] < 0.01, point["margin"] < 0.2) for point in few)
    assert all(10 <= count <= 22 for count in quarters.values()) and len(quarters) == 4


def test_the_trials_that_a_release_finished_still_count(grid):
    tried = [
        "batch_size=48, lr=0.01, weight_decay=0.0005",
        "batch_size=48, lr=0.0729, weight_decay=0.000123",
        "batch_size=16, lr=0.00647, weight_decay=0.00468",
        "batch_size=24, lr=0.0167, weight_decay=1.03e-05",
        "batch_size=24, lr=0.00148, weight_decay=0.00169",
    ]
    Path("grid.yaml").write_text("benches: [cub]\nrows: {A: {method: aper, profile: cpu, recipe: imagenet-a}}")
    (new,) = searches("grid.yaml", 5)
    values = dict(pair.split("=") for pair in tried[1].split(", "))
    settings = deciding_values(build_settings(new.plan.entry, asdict(new.plan.settings), values))
    finished = SimpleNamespace(identity=SimpleNamespace(method="aper", settings=settings, scored_on="validation"))
    (old,) = searches("grid.yaml", 5, [finished])
    assert [listed(old.values(trial)) for trial in old.trials] == tried
    assert new.trials[1] != old.trials[1]


def test_a_winner_counts_as_tuned_only_under_its_own_conditions(grid, started, small):
    grid("A: {method: mine.py}, B: {method: mine.py, set: {other: 1}}")
    write_method("mine.py", MINE.replace('"blind"\n', '"blind"\n    other: int = 0\n', 1))
    frame = harness.tune("grid.yaml", trials=2, first_tasks=1, quiet=True)
    assert frame["standing"].tolist() == ["tuned"] * 2
    assert [(origin["changed"], origin["fixed"]) for origin in frame["origin"]] == [({}, {}), ({}, {"other": 1})]
    (folder,) = Path("runs/tuned").iterdir()

    def label(**changes):
        record = harness.run("mine.py", **small | changes, recipe_file=folder / "B.yaml", quiet=True)
        return record["standing"], bool(record["tuning"]), record["origin"]["base"].partition("tuned under other ")[2]

    assert label(seed=2) == ("tuned", True, "")
    assert label(shots=1) == ("borrowed", False, "conditions (shots, base_classes)")
    assert label(split="B0I3") == ("borrowed", False, "conditions (task_sizes)")
    assert label(image_size=48, set={"other": 2}) == ("borrowed", False, "conditions (image_size, settings.other)")
    Path("mine.py").write_text(Path("mine.py").read_text().replace('"contrary": -1', '"contrary": -2'))
    assert label() == ("borrowed", False, "conditions (method_digest)")

    with pytest.warns(UserWarning, match="B on colours"):
        harness.tune("grid.yaml", trials=2, first_tasks=1, only=["A"], quiet=True)
    assert sorted(line["row"] for line in csv.DictReader((folder / "trials.csv").read_text().splitlines())) == [*"AABB"]


def test_a_larger_budget_keeps_the_trials_and_what_a_row_sets_stays(grid):
    reference = grid(
        "A: {method: rsiat, set: {rs_weight: 0}}", "search: {lr: {low: 1, high: 2}, rs_weight: {low: 1, high: 2}}"
    )
    (few,), (many,) = searches(reference, 3), searches(reference, 6)
    assert few.trials == many.trials[:3]
    assert few.trials[0].settings == few.plan.settings
    assert {trial.settings.rs_weight for trial in many.trials} == {0}
    assert len({trial.settings.lr for trial in many.trials}) == 6


def test_a_small_space_is_tried_once_and_says_so(grid, started):
    table = harness.tune(grid(), trials=9, first_tasks=1, quiet=True)
    assert table["tuning"][0]["trials"] == len(started) - 1 == 4


@pytest.mark.parametrize("method", registered_names())
def test_every_shipped_method_has_a_space_and_its_recipe_file_gives_back_the_winner(method):
    Path("grid.yaml").write_text(f"benches: [cub]\nrows: {{A: {{method: {method}, profile: cpu}}}}")
    if not load_registered(method).method.Settings.__struct_fields__:
        assert searches("grid.yaml", 8) == []
        return
    (search,) = searches("grid.yaml", 8)
    search.trials[7].record = SimpleNamespace(value=lambda name: 1, measured=SimpleNamespace(seconds=1))
    search.trials[7].job = SimpleNamespace(tuning_conditions={}, folder=Path("run"))
    write_recipes(RecipeFolder(Path("tuned"), ["A"], [search.column]), [search], Budget(8))
    (cell,) = load_grid("grid.yaml", Overrides(recipe_folder="tuned")).cells
    plan = Planner(torch.device("cpu")).plan(cell.options)
    assert (plan.settings, plan.origin.tuning.trials) == (search.trials[7].settings, 8)


def test_killed_and_restarted_it_repeats_no_trial(grid):
    command = ("tune", grid(), "--trials", 4, "--first-tasks", 1, "--no-figures")
    process = start(*command)
    wait_for(lambda: list(Path("runs").glob("*/diverged")))
    process.send_signal(signal.SIGKILL)
    process.communicate()
    ended = {
        path: path.stat().st_mtime_ns for name in ("record.json", "diverged") for path in Path("runs").glob(f"*/{name}")
    }
    again = start(*command)
    assert "Report:" in again.communicate()[0]
    assert {path: path.stat().st_mtime_ns for path in ended} == ended
    assert Path("scored.txt").read_text().split().count("wild") == 1
    assert recipe()["settings"] == {"mood": "sound"}
