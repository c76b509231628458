"""Run with a release's packages on the path: fills the current folder with all that users store."""

import json
from pathlib import Path

import harness
from harness.cli.main import main
from harness.engine import runner

plan = json.loads(Path("plan.json").read_text())
assert Path(harness.__file__).is_relative_to(Path.cwd() / "release")
assert main(["data", "add", "colours.yaml", "images"]) == 0

predictions = {}
for method, options in plan.items():
    record = harness.run(method, **options, quiet=True)
    predictions[method] = {"record": record, "scores": harness.predict(record["run"], "images/test", top=6)}
Path("expected.json").write_text(json.dumps(predictions))
harness.grid("grid.yaml", quiet=True)

save = runner.save_checkpoint


def stop_after_two_tasks(path, checkpoint):
    save(path, checkpoint)
    if len(checkpoint.history.accuracy) == 2:
        raise KeyboardInterrupt


runner.save_checkpoint = stop_after_two_tasks
for method, options in plan.items():
    try:
        harness.run(method, **options, out="unfinished", quiet=True)
    except KeyboardInterrupt:
        continue
