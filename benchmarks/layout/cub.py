"""The official release of CUB, whose paths and split are in two lists that share a number for each image."""

import posixpath
from collections import defaultdict

from benchmarks.errors import DataError, quoted
from benchmarks.layout.folders import Classes, Layout
from benchmarks.sources.base import Source


def official_cub(source: Source) -> Layout | None:
    lists = [name for name in source.files if posixpath.basename(name) == "train_test_split.txt"]
    root = lists[0].removesuffix("train_test_split.txt") if len(lists) == 1 else None
    if root is None or f"{root}images.txt" not in source.files:
        return None
    train: Classes = defaultdict(list)
    test: Classes = defaultdict(list)
    try:
        paths, is_training = (
            dict(line.split(maxsplit=1) for line in source.read(name).decode("utf-8-sig").strip().splitlines())
            for name in (f"{root}images.txt", lists[0])
        )
        for number, path in paths.items():
            (train if int(is_training[number]) else test)[path.partition("/")[0]].append(f"{root}images/{path}")
    except (ValueError, KeyError) as error:
        raise DataError(f"{source.describe(lists[0])} does not match images.txt beside it: {error}") from error
    if absent := [path for path in paths.values() if f"{root}images/{path}" not in source.files]:
        raise DataError(f"{source.location} lacks {quoted(absent)}, which its images.txt lists")
    return Layout({name: train[name] for name in {*train, *test}}, test, ["the split is that of train_test_split.txt"])
