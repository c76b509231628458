import json
import shutil
from pathlib import Path

import pytest
from support import write_method

import harness
from harness.sweep import launch, worker

NOISY = """
def score(self, images):
    scores = super().score(images)
    return scores + self.settings.noise * torch.linspace(0, 1, scores.shape[1]) + self.offsets[: scores.shape[1]]

def learn(self, task):
    super().learn(task)
    self.offsets = 0.02 * torch.rand(6)

def grow(self, classes):
    self.register_buffer("offsets", torch.zeros(6))

class Settings(Settings):
    noise: float = 0.0
"""


def in_this_process(assignments, devices, ended, say):
    for assignment in assignments:
        assignment.clear_failure()
        ended(assignment, worker.fulfil(assignment))


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    monkeypatch.setattr(launch, "run_locally", in_this_process)


@pytest.fixture(scope="session")
def study(tmp_path_factory, backbone, images):
    """A tuned grid with a user's method, all named by absolute paths, and its pack. It is not to be changed."""
    folder = tmp_path_factory.mktemp("jane doe")
    method = write_method(folder / "mine.py", NOISY)
    grid = {
        "benches": [str(images)],
        "seeds": [1, 2],
        "common": {"backbone": str(backbone), "image_size": 32, "precision": "fp32", "split": "B0I2"},
        "rows": {
            "Plain": {"method": "simplecil"},
            "Mine": {"method": str(method), "search": {"noise": {"choices": [1]}}},
        },
        "against": "Plain",
    }
    (folder / "study.yaml").write_text(f"# By Jane Doe\n{json.dumps(grid)}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(launch, "run_locally", in_this_process)
        harness.tune(folder / "study.yaml", trials=2, out=folder / "runs", data_dir=folder / "data", quiet=True)
    harness.pack(folder / "study.yaml", folder / "study.zip", out=folder / "runs")
    return folder


@pytest.fixture
def unpacked(study):
    shutil.unpack_archive(study / "study.zip", "unpacked")
    return Path("unpacked")
