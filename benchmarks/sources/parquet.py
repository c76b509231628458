"""A parquet file, shown as a table and the images that are packed into it."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import IO, Any

from benchmarks.sources.base import Sheet, Source


def unpack_parquet(source: Source, name: str) -> None:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise ValueError("parquet needs pyarrow: pip install 'cil-harness[parquet]'") from None
    file = ParquetFile(source.openers[name]())
    titles = file.schema_arrow.names
    image_titles = [field.name for field in file.schema_arrow if "binary" in str(field.type)]
    columns: list[Sequence[str]] = []
    for title in titles:
        columns.append(_add_images(source, name, file, title) if title in image_titles else _cells(file, title))
    lines = range(1, file.metadata.num_rows + 1)
    source.sheets[name] = Sheet(titles, columns, lines, tuple(map(titles.index, image_titles)))


def _cells(file: Any, title: str) -> list[str]:
    # Hugging Face keeps the names of numbered classes in the file's metadata.
    described = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    feature = described.get("info", {}).get("features", {}).get(title)
    names = feature.get("names", []) if isinstance(feature, dict) else []
    # Two classes may have one name, as ImageNet's two kinds of crane do.
    uses = Counter(names)
    name_of = {str(number): name if uses[name] == 1 else f"{name} ({number})" for number, name in enumerate(names)}
    cells = ["" if value is None else str(value).strip() for value in file.read([title])[0].to_pylist()]
    return [name_of.get(cell, cell) for cell in cells]


def _add_images(source: Source, name: str, file: Any, title: str) -> list[str]:
    """Add a column's images to the source, and return their names, such as train.parquet/image/17.png."""
    source.is_sequential = True
    source.share_one_stream()
    images: list[str] = []
    for group in range(file.num_row_groups):
        for row in range(file.metadata.row_group(group).num_rows):
            images.append(f"{name}/{title}/{len(images)}.png")
            source.add_packed_image(images[-1], name, partial(_open_image, file, title, group, row))
    return images


def _open_image(file: Any, title: str, group: int, row: int) -> IO[bytes]:
    cell = _row_group(file, title, group)[row]
    content = cell["bytes"] if isinstance(cell, dict) else cell
    return io.BytesIO(content or b"")


@lru_cache(maxsize=2)
def _row_group(file: Any, title: str, group: int) -> list[Any]:
    return file.read_row_group(group, [title])[title].to_pylist()
