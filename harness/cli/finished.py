"""`harness predict`, `extend`, `export`, `tsne` and `diff`."""

import json
import sys
import textwrap
from argparse import Namespace
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import harness
from harness.cli.flags.common import given
from harness.cli.runs import train_and_print
from harness.records import read_record, run_folder
from harness.reports.formats import Table, one_line, print_table
from harness.terminal import size

_LONGEST_LIST = 10
_LONGEST_NOTE = 60


def predict(arguments: Namespace) -> None:
    with redirect_stdout(sys.stderr):
        options = given(arguments, ("top", "backbone", "device", "data_dir", "out"))
        predictions = harness.predict(arguments.run, arguments.images, **options)
    if arguments.json:
        return print(json.dumps(predictions, indent=1))
    for item in predictions:
        ranked = (f"{one_line(name)}\t{score:.4f}" for name, score in zip(item["classes"], item["scores"], strict=True))
        print(one_line(item["image"]), *ranked, sep="\t")


def extend(arguments: Namespace) -> None:
    from harness.use import extending

    train_and_print(arguments, partial(harness.extend, arguments.run), extending.ExtendOptions.__struct_fields__)


def mistakes(arguments: Namespace) -> None:
    options = given(arguments, ("after", "count", "bench", "data_dir", "out"))
    print(f"Sheet: {harness.mistakes(arguments.run, arguments.file, **options)}")


def export(arguments: Namespace) -> None:
    with redirect_stdout(sys.stderr):
        path = harness.export(arguments.run, arguments.file, **given(arguments, ("backbone", "data_dir", "out")))
    record = read_record(run_folder(arguments.run, arguments.out))
    side, view = record.identity.image_size, record.description.view
    resizing = (
        f"an image's short side to {side * 256 // 224 if view == 'papers' else side} (bicubic) and crop its centre"
    )
    print(f"Program: {path} ({size(path.stat().st_size)})")
    print(f"It maps pixels [images, 3, {side}, {side}] in [0, 1] to scores, and holds the classes as class_names.json.")
    print(f"As the run did, resize {'the whole image to that square (bicubic)' if view == 'squash' else resizing}.")


def tsne(arguments: Namespace) -> None:
    from harness.spec.devices import find_device
    from harness.use.embedding import draw_tsne
    from harness.use.restoring import find_run

    run = find_run(arguments.run, **given(arguments, ("backbone", "data_dir", "out")))
    for path in draw_tsne(run, arguments.bench, arguments.classes, find_device(arguments.device)):
        print(f"Figure: {path}")


def diff(arguments: Namespace) -> None:
    differences = harness.diff(*arguments.runs, out=arguments.out)
    rows = [
        [section, field, *(_brief(field, value) for value in values)]
        for section, fields in differences.items()
        for field, values in fields.items()
    ]
    if not rows:
        return print("The two runs do not differ.")
    notes = [f"{letter}: {run}" for letter, run in zip("AB", arguments.runs, strict=True)]
    print_table(Table("diff", "What differs", ["", "Field", "A", "B"], rows, notes, text_columns=4))


def _brief(field: str, value: Any) -> str:
    if isinstance(value, list):
        between = "; " if field.endswith("notes") else " "
        shown = between.join(_brief(field, item) for item in value[:_LONGEST_LIST])
        return f"{shown} …" if len(value) > _LONGEST_LIST else shown
    if field.endswith("notes"):
        return textwrap.shorten(value, _LONGEST_NOTE, placeholder=" …")
    if isinstance(value, float) and ("accuracy" in field or field in ("forgetting", "seconds")):
        return f"{value:.2f}"
    return "–" if value is None else str(value)[: 12 if field.endswith(("digest", "extends")) else None]
