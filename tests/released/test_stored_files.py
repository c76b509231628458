"""What each release stored still opens, and keeps its hash. The release's own code, from git, makes the files."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from msgspec.structs import replace
from support import ROOT, result_of, write_backbone, write_images

import harness
from harness import migrate, records
from harness.engine.learner import Learner
from harness.spec import seal
from harness.spec.code import code_digest
from harness.spec.folders import Runs

pytestmark = pytest.mark.slow
COMMITS = {"0.1": "28624c8", "0.2": "fddac53", "0.3": "397e779"}
COMMON = {"backbone": "./weights", "image_size": 32, "epochs": 1, "precision": "fp32"}
STATISTICS = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
FEW = {"head_epochs": 2}
METHODS = {
    "0.1": {
        **{name: {} for name in ("simplecil", "ease", "ssiat", "rsiat", "anchored.py", "mine.py")},
        **{"ranpac": {"projection_dim": 64}, "mos": FEW, "foster": {"exemplars": 2}, "tagfex": {"exemplars": 2}},
    },
    "0.2": {
        **{name: {} for name in ("simplecil", "aper", "l2p", "inflora", "sd_lora", "finetune")},
        **dict.fromkeys(("ssiat", "care", "tuna", "mine.py"), FEW),
        **dict.fromkeys(("macil", "slca"), FEW | {"head_samples": 16}),
        "coda_prompt": {"blocks": 2, "pool_size": 24},
        "dualprompt": {"general_blocks": 1, "expert_blocks": 1, "pool_size": 2},
        "min": {"projection_dim": 64, "bottleneck": 8},
    },
    "0.3": {
        **{name: {} for name in ("simplecil", "aper")},
        **dict.fromkeys(("rsiat", "mine.py"), FEW),
        "ranpac": {"projection_dim": 64},
    },
}
OPTIONS = {
    "compiled": {"compile": True, "seed": 2},
    "normalised": {"normalise": "backbone"},
    "few-shot": {"shots": 2},
    "long-tailed": {"imbalance": 0.4, "validation": 0.2},
}
OLD_DEFAULTS = {
    **{method: {"paired_drift": False} for method in ("ssiat", "rsiat", "macil", "mine.py")},
    "care": {"mean_scaling": "released"},
}
MINE = """from helper import SHIFT
from methods.rsiat import RSIAT


class Mine(RSIAT):
    def margin_loss(self, features, labels):
        return super().margin_loss(features + SHIFT, labels)
"""


def rows_of(release, upgraded):
    """`upgraded` adds what the changelog asks for, since some defaults have changed."""
    rows = {}
    for method, given in METHODS[release].items():
        old = OLD_DEFAULTS.get(method, {}) if upgraded and release < "0.3" else {}
        rows[method] = {"method": method, "set": given | old}
    return rows


def common(release, upgraded):
    return COMMON | ({"normalise": "none"} if upgraded and release < "0.3" else {})


def plan_of(release, upgraded=True):
    runs = rows_of(release, upgraded)
    if release != "0.1":
        runs |= {name: {"method": "simplecil"} | options for name, options in OPTIONS.items()}
    return {name: common(release, upgraded) | {"bench": "colours.yaml"} | run for name, run in runs.items()}


def write_grids(folder, release, upgraded):
    grid = {"benches": ["colours.yaml"], "common": common(release, upgraded)}
    (folder / "grid.yaml").write_text(json.dumps(grid | {"rows": rows_of(release, upgraded)}))
    row = {"method": "anchored.py", "search": {"lr": {"low": 0.001, "high": 0.1}, "anchor_weight": {"choices": [0, 9]}}}
    (folder / "tuned.yaml").write_text(json.dumps(grid | {"rows": {"Anchored": row}}))


def store(folder, release, code):
    (folder / "release").mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", folder / "release"], input=code, check=True)
    write_backbone(folder / "weights")
    (folder / "weights/preprocessor_config.json").write_text(json.dumps(STATISTICS))
    write_images(folder / "images")
    write_images(folder / "more", [f"new{number}" for number in range(8)])
    for path in (folder / "more").glob("*/new[0-5]"):  # these have the old classes' images
        shutil.rmtree(path)
    write_grids(folder, release, upgraded=False)
    shutil.copy(folder / "release/examples/anchored.py", folder)
    files = {
        "mine.py": MINE,
        "mine.yaml": "recipes: {colours: {source: ours, settings: {lr: 0.02}}}",
        "helper.py": "SHIFT = 0.1\n",
        "colours.yaml": "name: colours\nsplit: B0I2\n",
        "plan.json": json.dumps(plan_of(release, upgraded=False)),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    environment = os.environ | {"PYTHONPATH": str(folder / "release"), "HARNESS_DATA_DIR": str(folder / "data-dir")}
    del environment["HARNESS_SEAL"]  # the release has its own
    script = Path(__file__).with_name("store_with_release.py")
    subprocess.run([sys.executable, script], cwd=folder, env=environment, check=True)


@pytest.fixture
def expected(release, tmp_path_factory, monkeypatch):
    """Copies what the release stored into the test's folder, and returns its records and predictions."""
    archive = ["git", "-C", ROOT, "archive", COMMITS[release], "benchmarks", "methods", "harness", "examples"]
    code = subprocess.run(archive, capture_output=True)
    if code.returncode:
        pytest.skip(f"this copy's git history lacks the release {COMMITS[release]}")
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / COMMITS[release]
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            store(folder, release, code.stdout)
    shutil.copytree(
        folder, ".", ignore=shutil.ignore_patterns("release", "data-dir", "colours.yaml"), dirs_exist_ok=True
    )
    Path("colours.yaml").symlink_to(folder / "colours.yaml")  # added data belongs to the file's real path
    monkeypatch.setenv("HARNESS_DATA_DIR", str(folder / "data-dir"))
    return json.loads(Path("expected.json").read_text())


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(Learner, "learn_next_task", lambda *arguments: pytest.fail("it trained"))


every_run = pytest.mark.parametrize(("release", "run"), [(each, run) for each in COMMITS for run in plan_of(each)])
every_release = pytest.mark.parametrize("release", COMMITS)
latest = pytest.mark.parametrize("release", ["0.2", "0.3"])


@every_run
def test_a_finished_run_is_found_whole_and_predicts_the_same(expected, no_training, release, run):
    stored = expected[run]["record"]
    found = json.loads(json.dumps(harness.run(**plan_of(release)[run])))
    described_anew = dict.fromkeys(("backbone", "origin", "scenario", "format", "data_notes"))
    said = [*found["data_notes"], *(finding["text"] for finding in found["findings"])]
    assert set(stored["data_notes"]) <= set(said)
    if stored.get("domain_mean_accuracy") == []:  # a metric that does not apply now has a None for each task
        stored["domain_mean_accuracy"] = [None] * len(stored["accuracy"])
    assert found | described_anew == found | stored | described_anew
    assert stored["hash"] in migrate.hashes_of(records.read_record(Path("runs", stored["run"])).identity)
    assert harness.predict(stored["run"], "images/test", top=6) == expected[run]["scores"]


@every_run
def test_a_half_finished_run_resumes_to_the_same_result(expected, release, run, capsys):
    options = plan_of(release)[run] | {"compile": False}
    resumed = harness.run(**options, out="unfinished")
    assert "Resuming after task 2" in capsys.readouterr().err
    assert "Decoding" not in Path("unfinished", resumed["run"], "log.txt").read_text()
    assert result_of(resumed) == result_of(expected[run]["record"])
    assert resumed["hash"] in migrate.hashes_of(records.read_record(Path("unfinished", resumed["run"])).identity)


@latest
def test_a_renamed_and_moved_method_finds_its_runs(expected, no_training, release):
    Path("new").mkdir()
    for old, new in (("mine.py", "ours.py"), ("mine.yaml", "ours.yaml"), ("helper.py", "helper.py")):
        Path(old).rename(f"new/{new}")
    found = harness.run(**plan_of(release)["mine.py"] | {"method": "new/ours.py"})
    assert found["run"] == expected["mine.py"]["record"]["run"]


@every_release
def test_a_stored_grid_is_reported_and_has_nothing_to_do(expected, no_training, release, cli):
    Path("mine.py").write_text(f"# A comment changes nothing.\n{MINE}")
    hashes = [expected[method]["record"]["hash"] for method in METHODS[release]]
    with pytest.warns(UserWarning, match="`harness grid` checks"):
        assert harness.load_records(grid="grid.yaml")["hash"].tolist() == hashes
    write_grids(Path(), release, upgraded=True)
    status, out, err = cli("grid", "grid.yaml", "--no-figures")
    assert (status, "stale" in out, "Decoding" in err) == (0, False, False)
    assert "of which 0 are to do" in err
    Path("helper.py").write_text("SHIFT = 0.2\n")
    with pytest.warns(UserWarning, match="mine.py.*stale"):
        assert len(harness.load_records(grid="grid.yaml")) == len(hashes) - 1


@latest
def test_stored_trials_and_tuned_recipes_still_count(expected, no_training, release, cli):
    write_grids(Path(), release, upgraded=True)
    (recipes,) = Path("runs/tuned").glob("*/Anchored.yaml")
    found = harness.run(**plan_of(release)["simplecil"] | {"method": "anchored.py"}, recipe_file=recipes)
    assert ([found["hash"]], found["tuning"]["trials"]) == (expected["tuned"], 2)
    runs = set(Path("runs").iterdir())
    assert harness.tune("tuned.yaml", trials=2)["hash"].tolist() == expected["tuned"]
    assert set(Path("runs").iterdir()) == runs


@latest
def test_a_stored_extension_is_found(expected, no_training):
    found = harness.extend(expected["mine.py"]["record"]["run"], "more", old_test=["images"])
    assert result_of(found) == result_of(expected["extended"])


@pytest.mark.parametrize("release", ["0.2"])
def test_a_run_of_an_unsealed_method_in_the_checkout_is_found(expected, release, monkeypatch):
    """The release named such a run with the digest that its seal would have held."""
    show = ["git", "-C", ROOT, "show"]
    source, sealed = (
        subprocess.run([*show, f"{COMMITS[release]}:methods/{name}"], capture_output=True, check=True).stdout
        for name in ("rsiat.py", "sealed.json")
    )
    Path("methods").mkdir()
    Path("methods/mine.py").write_bytes(source)
    monkeypatch.setattr(seal, "ROOT", Path.cwd())
    identity = records.read_record(Path("runs", expected["simplecil"]["record"]["run"])).identity
    then = replace(identity, edits={"methods/mine.py": json.loads(sealed)["methods/rsiat.py"]})
    (folder := Path("runs", f"mine-{then.hash[:12]}")).mkdir()
    name = Runs("runs").name_of(replace(identity, edits={"methods/mine.py": code_digest(source)}), {}, (), ())
    assert (name.folder, name.identity) == (folder, then)


@pytest.mark.parametrize("release", ["0.3"])
def test_a_stored_pack_verifies_and_pools(expected, no_training, release):
    for name in ("grid.zip", "tuned.zip"):
        found = harness.verify(name, out="checked")
        assert (found["problems"], found["unchecked"]) == ([], [])
    assert (harness.pool(["grid.zip"], out="pooled", figures=False) / "accuracy.md").read_text().count(" | ") > 10
    assert len(harness.load_records("pooled")) == len(METHODS[release])


@pytest.mark.parametrize("release", ["0.3"])
def test_todays_metrics_and_predictions_apply_to_a_stored_run(expected, no_training, release):
    stored = expected["simplecil"]["record"]
    found = harness.run(**plan_of(release)["simplecil"])
    assert "balanced_accuracy" not in stored
    assert found["balanced_accuracy"] == pytest.approx(stored["accuracy"])  # its classes have equally many images
    assert 100 * harness.predictions(found)["correct"].mean() == pytest.approx(stored["last_accuracy"])
    assert len(harness.test_images(found)) == stored["test_images"]
