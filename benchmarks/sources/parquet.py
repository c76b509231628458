"""A parquet file, shown as its images and a CSV table of them, so that its columns are chosen like any table's."""

import csv
import io
import json
import posixpath
import threading
from functools import lru_cache
from typing import Any

from benchmarks.sources.base import Source

_LOCK = threading.Lock()


@lru_cache(maxsize=2)
def _images(file: Any, column: str, group: int) -> list[bytes]:
    cells = file.read_row_group(group, [column])[column].to_pylist()
    return [(cell["bytes"] if isinstance(cell, dict) else cell) or b"" for cell in cells]


class ParquetSource(Source):
    is_sequential = True

    def __init__(self, outer: Source, name: str) -> None:
        try:
            from pyarrow.parquet import ParquetFile
        except ImportError:
            raise ValueError("parquet needs pyarrow: pip install 'cil-harness[parquet]'") from None
        super().__init__(outer.location)
        self._file = file = ParquetFile(outer.open(name))
        self._places: dict[str | None, tuple[str, int, int]] = {}
        schema, stamp, columns = file.schema_arrow, outer.files[name], {}
        # Hugging Face keeps the names of numbered classes here.
        features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
        places = [(g, row) for g in range(file.num_row_groups) for row in range(file.metadata.row_group(g).num_rows)]
        for field in schema:
            if "binary" in str(field.type):
                paths = [self._add(f"{name}-{field.name}-{number}.png", stamp) for number in range(len(places))]
                self._places |= {path: (field.name, *place) for path, place in zip(paths, places, strict=True)}
                columns[field.name] = [posixpath.basename(path or "") for path in paths]
            elif not field.type.num_fields:
                names = dict(enumerate(features.get(field.name, {}).get("names", [])))
                columns[field.name] = [names.get(cell, cell) for cell in file.read([field.name])[0].to_pylist()]
        text = io.StringIO()
        csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
        self._table, self.files[name] = text.getvalue().encode(), stamp

    def _size(self, name: str) -> int:
        return len(self._read(name))

    def _read(self, name: str) -> bytes:
        if name not in self._places:
            return self._table
        column, group, row = self._places[name]
        with _LOCK:
            return _images(self._file, column, group)[row]
