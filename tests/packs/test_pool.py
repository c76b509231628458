"""`harness pool`: several people's work in one report."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from support import write_method

import harness

pytestmark = pytest.mark.slow


@pytest.fixture
def person(small):
    """Each has their own copy of the grid, the data and the weights."""

    def run(name, rows=("A",), set_up=(), **changes):
        shutil.copytree(small["bench"], f"{name}/colours")
        common = {"backbone": str(Path(shutil.copytree(small["backbone"], f"{name}/tiny")).absolute())}
        common |= {"image_size": 32, "precision": "fp32", "split": "B0I2", "method": "simplecil"} | dict(set_up)
        grid = {"benches": ["./colours"], "rows": dict.fromkeys(rows, common)}
        Path(name, "grid.yaml").write_text(json.dumps(grid))
        table = harness.grid(f"{name}/grid.yaml", out=f"{name}/runs", quiet=True, **changes)
        harness.pack(f"{name}/grid.yaml", f"{name}.zip", out=f"{name}/runs")
        return table["last_accuracy"].tolist()

    return run


def lines(folder):
    return list(csv.DictReader((folder / "accuracy.csv").read_text().splitlines()))


def test_a_pack_and_a_folder_make_one_report_with_nothing_trained(person):
    person("ann", order_seeds=[1])
    person("bob", rows=("A", "B"), order_seeds=[2, 3])
    report = harness.pool(["ann.zip", "bob/runs"], figures=False)
    assert [(line["row"], line["n"]) for line in lines(report)] == [("A", "3"), ("B", "2")]
    assert (len(list(Path("runs").glob("*/predictions.npz"))), list(Path("runs").rglob("*.safetensors"))) == (3, [])


def test_runs_on_other_terms_never_share_a_mean(cli, person):
    person("ann", order_seeds=[1])
    person("bob", set_up={"split": "B4I2"}, order_seeds=[2])
    status, _, err = cli("pool", "ann.zip", "bob.zip", "--no-figures")
    assert (status, "is left out" in err, "task_sizes" in err) == (0, True, True)
    assert lines(Path("runs/reports/grid-pooled"))[0]["n"] == "1"


def test_a_source_whose_figures_do_not_hold_is_refused(cli, person):
    person("ann")
    (path,) = Path("ann/runs").glob("*/record.json")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"last_accuracy": 99.5}))
    status, _, err = cli("pool", "ann/runs")
    assert (status, "last_accuracy is 99.5" in err, Path("runs").exists()) == (2, True, False)


def test_a_folder_with_no_grid_is_explained(cli):
    Path("empty").mkdir()
    status, _, err = cli("pool", "empty")
    assert (status, "is no grid's --out" in err) == (2, True)


def test_rows_on_other_orders_are_not_ranked_and_runs_are_counted_as_they_are(person):
    person("ann", order_seeds=[1])
    person("bob", rows=("B",), order_seeds=[5])
    person("carol", order_seeds=[2], seeds=[2])
    assert "bold" not in (harness.pool(["ann.zip", "bob.zip"], figures=False) / "accuracy.md").read_text()
    assert lines(harness.pool(["ann.zip", "carol.zip"], figures=False))[0]["varied"] == "2 class orders"
    assert lines(harness.report("grid-pooled", figures=False))[0]["n"] == "2"


def test_of_two_results_of_one_run_the_later_counts_and_that_is_said(person, cli, monkeypatch):
    method = write_method(
        "mine.py", "def score(self, images):\n    return float(os.environ['SIGN']) * super().score(images)"
    )
    got = {}
    for name, sign in (("ann", "1"), ("bob", "-1")):
        monkeypatch.setenv("SIGN", sign)
        (got[name],) = person(name, set_up={"method": str(method.absolute())})
    status, _, err = cli("pool", "ann.zip", "bob.zip", "--no-figures")
    assert (status, "the one in bob.zip counts" in err, got["ann"] != got["bob"]) == (0, True, True)
    assert float(lines(Path("runs/reports/grid-pooled"))[0]["last_accuracy"]) == pytest.approx(got["bob"], abs=1e-5)
    status, _, err = cli("pool", "bob.zip", "ann.zip", "--no-figures")
    assert (status, "use another --out" in err) == (2, True)


def test_one_title_never_stands_for_two_methods(person):
    person("ann", seeds=[1])
    person("bob", set_up={"method": "teen"}, seeds=[2])
    with pytest.raises(harness.UsageError, match="runs of different code"):
        harness.pool(["ann.zip", "bob.zip"], figures=False)
    assert not Path("runs").exists()


def test_a_folders_stale_runs_are_not_pooled(person):
    person("ann")
    next(Path("ann/colours/test/class0").iterdir()).unlink()
    assert [line["n"] for line in lines(harness.pool(["ann/runs"], figures=False))] == ["0"]
