"""A parquet file, shown as its images and a CSV table of them, so that its columns are chosen like any table's."""

import csv
import io
import json
import posixpath
import threading
from functools import lru_cache, partial
from typing import IO, Any

from benchmarks.sources.base import Source


def unpack_parquet(source: Source, name: str) -> None:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise ValueError("parquet needs pyarrow: pip install 'cil-harness[parquet]'") from None
    file, columns, images = ParquetFile(source.openers[name]()), {}, dict[str, tuple[str, int, int]]()
    # Hugging Face keeps the names of numbered classes here.
    described = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    places = [(g, row) for g in range(file.num_row_groups) for row in range(file.metadata.row_group(g).num_rows)]
    for field in file.schema_arrow:
        if "binary" in str(field.type):
            own = {f"{name}-{field.name}-{number}.png": (field.name, *place) for number, place in enumerate(places)}
            columns[field.name], images = [*map(posixpath.basename, own)], images | own
        elif not field.type.num_fields:
            names = dict(enumerate(described.get("info", {}).get("features", {}).get(field.name, {}).get("names", [])))
            columns[field.name] = [names.get(cell, cell) for cell in file.read([field.name])[0].to_pylist()]
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
    source.openers[name] = partial(io.BytesIO, text.getvalue().encode())
    for path, place in images.items():
        source.add(path, source.files[name], partial(_open_image, file, *place))
    source.is_sequential, source.lock = True, threading.Lock()


def _open_image(file: Any, column: str, group: int, row: int) -> IO[bytes]:
    cell = _cells(file, column, group)[row]
    return io.BytesIO((cell["bytes"] if isinstance(cell, dict) else cell) or b"")


@lru_cache(maxsize=2)
def _cells(file: Any, column: str, group: int) -> list[Any]:
    return file.read_row_group(group, [column])[column].to_pylist()
