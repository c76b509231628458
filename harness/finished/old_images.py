"""The test images of the classes that a finished run has learned, from wherever the user still has them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from benchmarks.dataset import Dataset
from harness.finished.restoring import FinishedRun

_OUR_DRAW = "is held out for testing"


def only(dataset: Dataset, trained: Collection[str], tested: Collection[str]) -> Dataset:
    """With just these classes' training and test images."""
    names = dataset.class_names
    train = [sample for sample in dataset.train if names[sample.label] in trained]
    return replace(dataset, train=train, test=[sample for sample in dataset.test if names[sample.label] in tested])


def old_test_images(run: FinishedRun, datasets: Sequence[Dataset]) -> list[Dataset]:
    """Each class's come from the first of these that has any.

    Class folders with no split do not say which images the run was trained on. They count only if they hold as many
    as the run was scored on, either in all or in the share that we held out for that run too.
    """
    context = run.record.context
    as_test = [replace(data, test=data.train + data.test, notes=()) if data.split_here else data for data in datasets]
    was_our_draw = any(_OUR_DRAW in note for note in context.data_notes)
    for reading in ([datasets] if was_our_draw else []) + [as_test]:
        parts = _first_of_each_class(reading, run.class_names)
        if sum(len(part.test) for part in parts) == context.test_images:
            return parts
    return _first_of_each_class([data for data in datasets if not data.split_here], run.class_names)


def _first_of_each_class(datasets: Sequence[Dataset], names: Sequence[str]) -> list[Dataset]:
    wanted, parts = set(names), []
    for dataset in datasets:
        if (part := only(dataset, (), wanted)).test:
            parts.append(part)
            wanted -= {part.class_names[sample.label] for sample in part.test}
    return parts
