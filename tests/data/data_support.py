"""Reads data as the commands do, but without their output."""

import re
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


def offered(path="data", match="cannot be read as it stands", **choices):
    """The data is refused. Return what the message's benchmark file gives with each of its choices."""
    with pytest.raises(DataError, match=match) as refusal:
        read(path, **choices)
    common, *options = str(refusal.value).rpartition(":\n\n")[2].split("## This gives ")
    datasets = []
    for option in options:
        outcome, keys = option.split("\n", 1)
        datasets.append(dataset := read_file(common + re.sub("(?m)^# ", "", keys)))
        images = len(dataset.train) + len(dataset.test) * dataset.split_here
        assert outcome.startswith(
            f"{len(dataset.class_names)} classes{' and' if dataset.split_here else ','} {images} "
        )
    return datasets


def findings_of(dataset):
    return {finding.kind: finding.text for finding in dataset.findings}
