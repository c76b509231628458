"""The functions that use a finished run. `where` may hold `backbone`, `data_dir` and `out`, as the commands' flags."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.api import PathLike
from harness.errors import entering

if TYPE_CHECKING:
    from harness.finished.classifier import Classifier


@entering()
def diff(first: PathLike, second: PathLike, *, out: PathLike = "runs") -> dict[str, dict[str, tuple[Any, Any]]]:
    """For each section in which two runs differ, the fields with both values."""
    from harness.finished.comparison import compare_records
    from harness.records import read_record, run_folder

    return compare_records(read_record(run_folder(first, out)), read_record(run_folder(second, out)))


@entering()
def predict(
    run: PathLike, images: PathLike | Sequence[PathLike], *, top: int = 1, device: str = "auto", **where: Any
) -> list[dict[str, Any]]:
    """For each image file: its path as `image`, and the `top` best `classes` with their `scores`."""
    from harness.finished.prediction import image_paths, predict_files
    from harness.finished.restoring import find_run
    from harness.planning.devices import find_device

    paths = image_paths([images] if isinstance(images, str | Path) else images)
    return predict_files(find_run(run, **where), paths, top, find_device(str(device)))


@entering()
def load(run: PathLike, *, device: str = "auto", **where: Any) -> "Classifier":
    """A finished run as a classifier of PIL images and tensors."""
    from harness.finished.classifier import Classifier
    from harness.finished.restoring import find_run
    from harness.planning.devices import find_device

    return Classifier(find_run(run, **where), find_device(str(device)))


@entering()
def export(run: PathLike, file: PathLike, **where: Any) -> Path:
    """Writes a program from pixels in [0, 1] to scores, which `torch.export.load` reads, and returns its path."""
    from harness.finished.exporting import export_run
    from harness.finished.restoring import find_run

    export_run(find_run(run, **where), path := Path(file).expanduser())
    return path
