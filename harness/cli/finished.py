"""`harness predict`, `tsne` and `diff`."""

import json
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import Any

from harness import api
from harness.cli.flags.common import given
from harness.records import run_folder
from harness.reports.formats import Table, one_line, print_table
from harness.terminal import say

_LONGEST_LIST = 10


def predict(arguments: Namespace) -> None:
    with redirect_stdout(sys.stderr):
        options = given(arguments, ("top", "backbone", "device", "data_dir", "out"))
        predictions = api.predict(arguments.run, arguments.images, **options)
    if arguments.json:
        return print(json.dumps(predictions, indent=1))
    for item in predictions:
        ranked = (f"{one_line(name)}\t{score:.4f}" for name, score in zip(item["classes"], item["scores"], strict=True))
        print(one_line(item["image"]), *ranked, sep="\t")


def tsne(arguments: Namespace) -> None:
    from harness.finished.embedding import draw_tsne
    from harness.planning.resources import Resources

    folder, resources = run_folder(arguments.run, arguments.out), Resources(arguments.data_dir, say)
    for path in draw_tsne(folder, arguments.bench, arguments.classes, resources, arguments.backbone, arguments.device):
        print(f"Figure: {path}")


def diff(arguments: Namespace) -> None:
    differences = api.diff(*arguments.runs, out=arguments.out)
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
        return " ".join(_brief(field, item) for item in value[:_LONGEST_LIST]) + " …" * (len(value) > _LONGEST_LIST)
    if isinstance(value, float) and ("accuracy" in field or field in ("forgetting", "seconds")):
        return f"{value:.2f}"
    return "–" if value is None else str(value)[: 12 if field.endswith("digest") else None]
