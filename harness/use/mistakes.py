"""`harness mistakes`: a run's most confident errors as one sheet of images."""

import math
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.files import replacing
from harness.errors import UsageError, writing
from harness.output import refuse_to_replace
from harness.records import Record
from harness.reports.formats import one_line
from harness.reports.prediction_frame import prediction_frame
from harness.reports.style import styled
from harness.spec.resources import Resources
from harness.use.labelled_images import LabelledImages, labelled_images

_MOST_IMAGES = 200
_ACROSS = 6
_THUMBNAIL = (256, 256)
_MAKER = "harness mistakes"


def most_confident_errors(predictions: pandas.DataFrame, count: int) -> pandas.DataFrame:
    """Return the wrong lines in which the predicted class leads the true one by the most."""
    wrong = predictions[~predictions["correct"]]
    wrong = wrong.assign(lead=wrong["score"] - wrong["true_score"])
    return wrong.sort_values("lead", ascending=False, kind="stable").head(count)


def draw_mistakes(
    record: Record, after: int | None, count: int, file: Path | None, benches: list[str], resources: Resources
) -> Path:
    if not 1 <= count <= _MOST_IMAGES:
        raise UsageError(f"--count must be from 1 to {_MOST_IMAGES}, not {count}")
    tasks = record.tasks_up_to(after)
    file = file or record.folder / f"mistakes-after-task-{tasks}.png"
    if file.suffix.lower() != ".png":
        raise UsageError(f"the sheet's name ends in .png, and {file} does not")
    refuse_to_replace(file, "a sheet of mistakes", _is_sheet)
    predictions = prediction_frame(record, tasks)
    if predictions["score"].isna().all():
        raise UsageError(f"{record.folder} has no scores to rank its errors by; run its command again with --fresh")
    errors, wrong = most_confident_errors(predictions, count), int((~predictions["correct"]).sum())
    images = labelled_images(record, tasks, benches, resources)[errors.index.to_numpy()]
    title = f"{record.description.headline}, after task {tasks}: {wrong:,} of {len(predictions):,} images are wrong."
    if wrong:
        title += f" In these {len(errors)}, the predicted class leads the true one by the most."
    with styled(), writing(file, "Choose another file"), replacing(file) as temporary:
        sheet = _sheet(errors, images, [title, *(f"Warning: {finding.text}." for finding in record.findings)])
        sheet.savefig(temporary, format="png", dpi=130, metadata={"Software": _MAKER})
    return file


def _is_sheet(path: Path) -> bool:
    with suppress(OSError), Image.open(path) as image:
        return image.info.get("Software") == _MAKER
    return False


def _sheet(errors: pandas.DataFrame, images: LabelledImages, headings: list[str]) -> Any:
    lines = [line for heading in headings for line in textwrap.wrap(one_line(heading), 150)]
    down = max(1, math.ceil(len(errors) / _ACROSS))
    figure = Figure((1.7 * _ACROSS, 2.1 * down + 0.2 * len(lines)), layout="constrained")
    figure.suptitle("\n".join(lines), fontsize=8)
    plots = figure.subplots(down, _ACROSS, squeeze=False).flatten()
    for plot in plots[len(errors) :]:
        plot.set_visible(False)
    for plot, image, (_, error) in zip(plots, images, errors.iterrows(), strict=False):
        image.thumbnail(_THUMBNAIL)
        plot.imshow(image)
        plot.set_title(f"true: {_short(error['true'])}\npredicted: {_short(error['predicted'])}", fontsize=6.5)
        plot.set_xlabel(f"the true class has rank {error['true_rank']}\n{_short(error['image'], 34)}", fontsize=5.5)
        plot.set(xticks=[], yticks=[], frame_on=False)
    return figure


def _short(text: str, most: int = 22) -> str:
    """Return a text with its middle left out, since names and paths differ at both ends."""
    text, half = one_line(text), most // 2
    return text if len(text) <= most else f"{text[:half]}…{text[-half:]}"
