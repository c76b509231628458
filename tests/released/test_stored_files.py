"""What each release stored still opens, and keeps its hash. The release's own code, from git, makes the files."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from support import ROOT, result_of, write_backbone, write_images

import harness
from harness.engine.learner import Learner

RELEASE = "28624c8"
COMMON = {"backbone": "./weights", "image_size": 32, "epochs": 1, "precision": "fp32"}
SETTINGS = {
    **{name: {} for name in ("simplecil", "ease", "ssiat", "rsiat", "anchored.py", "mine.py")},
    **{"ranpac": {"projection_dim": 64}, "mos": {"head_epochs": 2}, "foster": {"exemplars": 2}},
    "tagfex": {"exemplars": 2},
}
PLAN = {method: COMMON | {"bench": "colours.yaml", "set": given} for method, given in SETTINGS.items()}
MINE = """from helper import SHIFT
from methods.rsiat import RSIAT


class Mine(RSIAT):
    def margin_loss(self, features, labels):
        return super().margin_loss(features + SHIFT, labels)
"""
every_method = pytest.mark.parametrize("method", PLAN)


def store(folder, code):
    (folder / "release").mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", folder / "release"], input=code, check=True)
    write_backbone(folder / "weights")
    write_images(folder / "images")
    shutil.copy(folder / "release/examples/anchored.py", folder)
    rows = {method: {"method": method, "set": given} for method, given in SETTINGS.items()}
    files = {
        "mine.py": MINE,
        "mine.yaml": "recipes: {colours: {source: ours, settings: {lr: 0.02}}}",
        "helper.py": "SHIFT = 0.1\n",
        "colours.yaml": "name: colours\nsplit: B0I2\n",
        "grid.yaml": json.dumps({"benches": ["colours.yaml"], "common": COMMON, "rows": rows}),
        "plan.json": json.dumps(PLAN),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    environment = os.environ | {"PYTHONPATH": str(folder / "release"), "HARNESS_DATA_DIR": str(folder / "data-dir")}
    script = Path(__file__).with_name("store_with_release.py")
    subprocess.run([sys.executable, script], cwd=folder, env=environment, check=True)


@pytest.fixture
def expected(tmp_path_factory, monkeypatch):
    """Copies what the release stored into the test's folder, and returns its records and predictions."""
    archive = ["git", "-C", ROOT, "archive", RELEASE, "benchmarks", "methods", "harness", "examples"]
    code = subprocess.run(archive, capture_output=True)
    if code.returncode:
        pytest.skip(f"this copy's git history lacks the release {RELEASE}")
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / RELEASE
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            store(folder, code.stdout)
    shutil.copytree(folder, ".", ignore=shutil.ignore_patterns("release", "data-dir"), dirs_exist_ok=True)
    monkeypatch.setenv("HARNESS_DATA_DIR", str(folder / "data-dir"))
    return json.loads(Path("expected.json").read_text())


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(Learner, "learn_next_task", lambda *arguments: pytest.fail("it trained"))


@every_method
def test_a_finished_run_is_found_whole_and_predicts_the_same(expected, no_training, method):
    stored = expected[method]["record"]
    found = harness.run(method, **PLAN[method])
    assert found | {"backbone": ""} == found | stored | {"backbone": ""}
    assert harness.predict(stored["run"], "images/test", top=6) == expected[method]["scores"]


@every_method
def test_a_half_finished_run_resumes_to_the_same_result(expected, method, capsys):
    resumed = harness.run(method, **PLAN[method], out="unfinished")
    assert "Resuming after task 2" in capsys.readouterr().err
    assert "Decoding" not in Path("unfinished", resumed["run"], "log.txt").read_text()
    assert result_of(resumed) == result_of(expected[method]["record"])


def test_a_stored_grid_has_nothing_stale_and_nothing_to_do(expected, no_training, cli):
    Path("mine.py").write_text(f"# A comment changes nothing.\n{MINE}")
    hashes = [item["record"]["hash"] for item in expected.values()]
    assert harness.load_records(grid="grid.yaml")["hash"].tolist() == hashes
    status, out, err = cli("grid", "grid.yaml", "--no-figures")
    assert (status, "stale" in out, "Decoding" in err) == (0, False, False)
    assert "of which 0 are to do" in err


def test_a_stored_grid_says_that_it_is_unchecked_until_it_is_launched_again(expected, no_training):
    with pytest.warns(UserWarning, match="`harness grid` checks"):
        harness.load_records(grid="grid.yaml")
    harness.grid("grid.yaml")
    Path("helper.py").write_text("SHIFT = 0.2\n")
    with pytest.warns(UserWarning, match="mine.py.*stale"):
        assert len(harness.load_records(grid="grid.yaml")) == len(PLAN) - 1
