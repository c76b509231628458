"""Reads data as the commands do, but without their output."""

from pathlib import Path

import pytest

from benchmarks.dataset import read_dataset
from benchmarks.errors import DataError
from benchmarks.spec import Spec
from harness.spec.benches import find_bench
from harness.spec.values import convert


def read(path="data", **choices):
    return read_dataset(str(Path(path).resolve()), Path("cache"), convert({"name": "mine"} | choices, Spec, ""))


def read_file(text):
    Path("mine.yaml").write_text(text)
    spec = find_bench("mine.yaml").spec
    return read_dataset(spec.path, Path("cache"), spec)


def offered(path="data", match="more than one reading", **choices):
    """The data is refused. Returns what each benchmark file in the message gives when it is pasted."""
    with pytest.raises(DataError, match=match) as refusal:
        read(path, **choices)
    files = str(refusal.value).split("\n\n")[1:]
    datasets = [read_file(text) for text in files]
    for text, dataset in zip(files, datasets, strict=True):
        images = len(dataset.train) + len(dataset.test) * dataset.split_here
        assert text.startswith(f"# {len(dataset.class_names)} classes{' and' if dataset.split_here else ','} {images} ")
    return datasets
