"""`harness.test_images`: the images that a run was scored on, with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas
from PIL import Image

from benchmarks.dataset import Dataset, Sample
from benchmarks.decode import decode, reading
from harness.errors import UsageError
from harness.records import Record
from harness.scored_images import ScoredImages, read_scored_images
from harness.spec.benches import find_bench
from harness.spec.resources import Resources
from harness.terminal import first_few


@dataclass(frozen=True, eq=False, repr=False)
class LabelledImages(Sequence[Image.Image]):
    """PIL images that are read when they are asked for, in the order of the lines of `harness.predictions`.

    An index gives one image. A slice, a list of positions or a mask gives those images with their labels.
    """

    labels: np.ndarray
    """The position of each image's class among the columns of the scores."""
    names: list[str]
    """The name of each image's class."""
    paths: list[str]
    _places: list[tuple[Dataset, Sample]]

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        return f"<{len(self):,} images of {len(set(self.names))} classes>"

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, pandas.Series) and index.dtype == bool:
            index = index.sort_index()  # the frame that gave this mask may have been sorted
            if index.index.tolist() != list(range(len(self))):
                raise UsageError(
                    f"the mask has {len(index):,} lines, and there are {len(self):,} images. Take it from all lines of "
                    "harness.predictions with the same `after`, or give the lines' index in its place"
                )
        rows = np.arange(len(self))[index]
        if rows.ndim:
            lists = ([values[row] for row in rows] for values in (self.names, self.paths, self._places))
            return LabelledImages(self.labels[rows], *lists)
        dataset, sample = self._places[rows]
        with reading(dataset.source.describe(sample.name)):
            return Image.fromarray(decode(dataset.source.read(sample.name), dataset.decoding))


def labelled_images(record: Record, after: int | None, benches: list[str], resources: Resources) -> LabelledImages:
    """Return the test images of the first `after` tasks. `benches` say where the data is, if it has moved."""
    listed, outcome = read_scored_images(record.folder), record.outcome(record.tasks_up_to(after) - 1)
    if listed is None or outcome is None:
        raise UsageError(
            f"{record.folder} does not list the images of that task. Run its command again, which trains nothing, "
            "or with --fresh if it has no predictions"
        )
    count, known = len(outcome.true), _by_digest(listed, benches, resources)
    paths, digests = listed.paths[:count], listed.digests[:count]
    if lost := [path for path, digest in zip(paths, digests, strict=True) if digest not in known]:
        raise UsageError(
            f"{len(lost)} of the run's test images are gone or changed, such as {first_few(lost, 3)}; "
            "give the data as the run had it with --bench"
        )
    names = [record.context.class_names[label] for label in outcome.true]
    return LabelledImages(outcome.true.astype(np.int64), names, paths, [known[digest] for digest in digests])


def _by_digest(listed: ScoredImages, benches: list[str], resources: Resources) -> dict[str, tuple[Dataset, Sample]]:
    known: dict[str, tuple[Dataset, Sample]] = {}
    for reference in benches or listed.benches:
        try:
            bench = find_bench(reference).over(tuple(listed.read_by_domains))
        except UsageError as error:
            raise UsageError(f"{error}; say where the run's data is now with --bench") from None
        dataset = resources.data(bench, None, untrained_ok=True).dataset
        known |= {sample.digest: (dataset, sample) for sample in (*dataset.train, *dataset.test)}
    return known
