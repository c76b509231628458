import os

os.environ |= {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1", "CUDA_VISIBLE_DEVICES": ""}

from typing import NamedTuple

import pytest
from hypothesis import settings
from support import write_backbone, write_images
from tiny_clip import write_clip

from harness.cli.main import main
from harness.spec.seal import write_seal

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def present_code_counts_as_sealed(tmp_path_factory):
    """So that only one test needs `make seal`, and the others show whether sealing is right."""
    write_seal(seal := tmp_path_factory.mktemp("seal") / "sealed.json")
    os.environ["HARNESS_SEAL"] = str(seal)


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Each test works in an empty folder, with a data folder of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_DATA_DIR", str(tmp_path / "data-dir"))


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("weights") / "tiny")


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("weights") / "clip")


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    """Six classes, not to be changed."""
    return write_images(tmp_path_factory.mktemp("images") / "colours")


@pytest.fixture
def small(backbone, images):
    """Keyword arguments for a run of three tasks that takes a moment."""
    return {"bench": images, "backbone": backbone, "image_size": 32, "epochs": 1, "precision": "fp32", "split": "B0I2"}


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        return Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return call
