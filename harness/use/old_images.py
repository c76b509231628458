"""The test images of the classes that a finished run has learned, from wherever the user still has them."""

from collections.abc import Sequence
from dataclasses import replace

from benchmarks.dataset import Dataset
from benchmarks.scenarios import untested_classes, with_classes
from harness.use.restoring import FinishedRun


def old_test_images(run: FinishedRun, datasets: Sequence[Dataset]) -> list[Dataset]:
    """Each class's come from the first of these that has any."""
    wanted, parts = sorted(run.class_names), []
    for dataset in datasets:
        if (part := with_classes(_never_trained_on(run, dataset), wanted)).test:
            parts.append(part)
            wanted = untested_classes(part)
    return parts


def _never_trained_on(run: FinishedRun, dataset: Dataset) -> Dataset:
    """Class folders with no split offer all their images, if the run can say which it was trained on."""
    trained = run.training_side()
    if trained is not None:
        offered = dataset.test + dataset.train if dataset.split_here else dataset.test
        test = [sample for sample in offered if sample.digest not in trained]
        if dataset.split_here:
            return replace(dataset, train=[], test=test, notes=(), findings=())
        return replace(dataset, train=[], test=test)
    is_its_own = with_classes(dataset, sorted(run.record.context.class_names)).digest == run.record.identity.data_digest
    return replace(dataset, train=[], test=dataset.test if is_its_own or not dataset.split_here else [])
