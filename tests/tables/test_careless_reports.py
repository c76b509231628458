"""What users do between a launch and its report never leaves a wrong number that looks right."""

import json
import shutil
from pathlib import Path

import pytest
from support import write_method

import harness

pytestmark = pytest.mark.slow


@pytest.fixture
def grid(small, started):
    common = json.loads(json.dumps(small, default=str))
    bench = common.pop("bench")

    def write(rows, **keys):
        Path("g.yaml").write_text(json.dumps({"benches": [bench], "common": common, "rows": rows} | keys))

    return write


def test_earlier_figures_stay_only_while_their_numbers_hold(grid):
    grid({"A": {"method": str(write_method("mine.py"))}})
    harness.grid("g.yaml", quiet=True)
    figure = harness.report("g.yaml") / "accuracy_by_task.png"
    harness.report("g.yaml", figures=False)
    assert figure.exists()
    write_method("mine.py", "def score(self, images):\n    return -super().score(images)")
    harness.grid("g.yaml", quiet=True)
    assert list(harness.report("g.yaml", figures=False).glob("*accuracy_by_task*")) == []


def test_a_renamed_row_does_not_lose_its_tuned_recipe_in_silence(grid, cli):
    grid({"A": {"method": "teen"}, "B": {"method": "fecam"}})
    harness.tune("g.yaml", trials=2, quiet=True)
    grid({"A (2023)": {"method": "teen"}, "B": {"method": "fecam"}})
    with pytest.raises(harness.UsageError, match=r"A\.yaml, which fits no row"):
        harness.report("g.yaml", figures=False)
    assert cli("tune", "g.yaml", "--trials", 2, "--dry-run").status == 0
    assert harness.tune("g.yaml", trials=2, quiet=True)["standing"].tolist() == ["tuned"] * 2
    assert harness.pool(["runs"], figures=False, out="pooled").is_dir()


def test_a_tuned_grid_is_reported_from_another_folder(grid, monkeypatch):
    grid({"A": {"method": "teen"}})
    harness.tune("g.yaml", trials=2, quiet=True)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    with pytest.warns(UserWarning, match="is not here"):
        assert harness.load_records("../runs", grid="../g.yaml")["standing"].tolist() == ["tuned"]


def test_flags_that_were_never_launched_are_refused(grid):
    grid({"A": {"method": "simplecil"}})
    harness.grid("g.yaml", quiet=True)
    with pytest.raises(harness.UsageError, match="never launched with shots=3"):
        harness.report("g.yaml", shots=3)


def test_a_shared_run_has_the_findings_of_the_data_that_asks_for_it(grid, small, images):
    shutil.copytree(images, "more")
    shutil.copytree(images / "test", "more/val")
    first = harness.run("simplecil", **small)
    grid({"A": {"method": "simplecil"}}, benches=["./more"])
    (line,) = harness.grid("g.yaml", quiet=True).to_dict("records")
    for record in (line, harness.run("simplecil", **small | {"bench": "./more"})):
        assert (record["hash"], [finding["kind"] for finding in record["findings"]]) == (first["hash"], ["left out"])


def test_without_scores_a_measure_has_a_value_only_if_it_reads_none(grid):
    Path("own.py").write_text("right = lambda f: f.correct.mean()\nnear = lambda f: (f.true_rank < 3).mean()\n")
    grid({"A": {"method": "simplecil"}}, measures=["own.py:right", "own.py:near"])
    (folder,) = harness.grid("g.yaml", quiet=True)["folder"]
    shutil.rmtree(Path(folder, "scores"))
    report = harness.report("g.yaml", figures=False)
    assert ["| – |" in (report / f"measure_{name}.md").read_text("utf-8") for name in ("right", "near")] == [
        False,
        True,
    ]


def test_a_mask_follows_its_index(small):
    record = harness.run("simplecil", **small)
    frame, images = harness.predictions(record), harness.test_images(record)
    chosen = images[frame.sort_values("score")["true"] == "class3"]
    assert chosen.names == ["class3"] * 3
    with pytest.raises(harness.UsageError, match="same `after`"):
        harness.test_images(record, after=1)[frame["correct"]]


def test_an_edited_search_is_not_shown_with_the_old_winner(grid, cli):
    grid({"A": {"method": "teen", "search": {"shift": {"choices": [0.5]}}}, "B": {"method": "simplecil"}})
    harness.tune("g.yaml", trials=2, seeds=[1, 2], quiet=True)
    assert "stale" not in (harness.report("g.yaml", seeds=[1, 2], figures=False) / "accuracy.md").read_text("utf-8")
    grid({"A": {"method": "teen", "search": {"shift": {"low": 0.6, "high": 0.9}}}, "B": {"method": "simplecil"}})
    with pytest.raises(harness.UsageError, match="tuned over another `search`"):
        harness.report("g.yaml", figures=False)
    assert cli("tune", "g.yaml", "--trials", 2, "--seeds", "1,2", "--dry-run").status == 0
    assert len(harness.tune("g.yaml", trials=2, seeds=[1, 2], quiet=True)) == 4


def test_a_subclass_is_stale_after_an_edit_of_its_parents_recipe(grid):
    write_method("mine.py", base="methods.teen.TEEN")
    Path("child.py").write_text("from mine import Mine\n\nclass Child(Mine):\n    pass\n")
    grid({"Child": {"method": "child.py"}, "Parent": {"method": "mine.py"}})
    harness.grid("g.yaml", quiet=True)
    Path("mine.yaml").write_text("recipes: {colours: {settings: {shift: 0.9}}}")
    assert (harness.report("g.yaml", figures=False) / "last.csv").read_text().count("stale") == 2


def test_measures_whose_columns_would_collide_are_refused_before_any_run(grid):
    grid({"A": {"method": "simplecil"}}, measures=["loss", "loss_mean"])
    with pytest.raises(harness.UsageError, match="loss and loss_mean"):
        harness.grid("g.yaml")
