"""Run with a release's packages on the path: fills the current folder with all that users store."""

import json
import shutil
from pathlib import Path

import torch

import harness
from harness.cli.main import main
from harness.engine import runner

plan = json.loads(Path("plan.json").read_text())
assert Path(harness.__file__).is_relative_to(Path.cwd() / "release")
assert main(["data", "add", "colours.yaml", "images"]) == 0
save = runner.save_checkpoint


def save_and_keep_the_half_finished(path, checkpoint):
    save(path, checkpoint)
    if len(checkpoint.history.accuracy) == 2:
        shutil.copytree(path.parent, Path("unfinished", path.parent.name), ignore=shutil.ignore_patterns(".*"))


runner.save_checkpoint = save_and_keep_the_half_finished
torch.compile = lambda function: function  # only the run's name matters here, and compiling takes minutes
expected = {}
for name, options in plan.items():
    record = harness.run(**options, quiet=True)
    expected[name] = {"record": record, "scores": harness.predict(record["run"], "images/test", top=6)}
harness.grid("grid.yaml", quiet=True)
if hasattr(harness, "tune"):
    expected["tuned"] = harness.tune("tuned.yaml", trials=2, quiet=True)["hash"].tolist()
    expected["extended"] = harness.extend(expected["mine.py"]["record"]["run"], "more", old_test=["images"], quiet=True)
if hasattr(harness, "pack"):
    for name in ("grid", "tuned"):
        harness.pack(f"{name}.yaml", f"{name}.zip")
Path("expected.json").write_text(json.dumps(expected))
