"""An .npz file, shown as one table for each array of images. The arrays that go with it are the table's columns."""

import math
import os
import re
import zipfile
from collections.abc import Sequence
from functools import partial

import numpy as np

from benchmarks.sources.base import Sheet, Source
from benchmarks.sources.packed import as_netpbm
from benchmarks.split_names import split_in

_IMAGES = re.compile("images?|imgs?|data|^x|x$|(?<![a-z])x(?![a-z])", re.IGNORECASE)
_LABELS = re.compile("labels?|targets?|^y|y$|(?<![a-z])y(?![a-z])", re.IGNORECASE)
Shapes = dict[str, tuple[int, ...]]


def unpack_npz(source: Source, name: str) -> None:
    with zipfile.ZipFile(source.openers[name]()) as archive:
        shapes, size = _read_headers(archive)
        image_keys = [key for key, shape in shapes.items() if len(shape) >= 3]
        if not image_keys:
            source.unopened[name] = f"none of its arrays has the shape (N, H, W) or (N, H, W, 3): {shapes}"
            return
        column_keys = {key: _column_keys(key, shapes) for key in image_keys}
        used = set(image_keys).union(*column_keys.values())
        arrays = _load(archive, used, size)
    for key in image_keys:
        _require_pixels(key, arrays[key])
    for key in image_keys:
        _add_sheet(source, name, key, column_keys[key], arrays)
    for key in sorted(shapes.keys() - used):
        if split_in(key):
            source.unopened[f"{name}/{key}"] = "it has the name of a split, and goes with no array of images"
        else:
            source.unused_arrays.append(f"{name}/{key}")


def _read_headers(archive: zipfile.ZipFile) -> tuple[Shapes, int]:
    """Return each array's shape, and the bytes that all of them take in memory."""
    shapes, size = {}, 0
    for member in archive.namelist():
        with archive.open(member) as file:
            is_old = np.lib.format.read_magic(file) == (1, 0)
            read_header = np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0
            shape, _, dtype = read_header(file)
        shapes[member.removesuffix(".npy")] = shape
        size += math.prod(shape) * dtype.itemsize
    return shapes, size


def _load(archive: zipfile.ZipFile, keys: set[str], size: int) -> dict[str, np.ndarray]:
    too_large = ValueError(
        f"its arrays take {size / 1e9:,.1f} GB, which does not fit in this machine's memory. "
        "Save the images as files in class folders, which are read one at a time"
    )
    if size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise too_large
    arrays = {}
    for key in sorted(keys):
        try:
            arrays[key] = np.lib.format.read_array(archive.open(f"{key}.npy"))
        except MemoryError:
            raise too_large from None
        except ValueError as error:
            raise ValueError(f"{key} must be an array of numbers or of text (`astype(str)`): {error}") from error
    return arrays


def _are_partners(image_key: str, key: str) -> bool:
    """Return whether an array is named as the labels of these images, as y_test is for x_test."""
    return _IMAGES.sub("?", image_key).lower() == _LABELS.sub("?", key).lower() != key.lower()


def _column_keys(image_key: str, shapes: Shapes) -> list[str]:
    """Return the arrays that have one value for each of these images, and are of the same split."""
    count = shapes[image_key][0]
    keys = []
    for key, shape in shapes.items():
        is_column = shape in ((count,), (count, 1))
        if _are_partners(image_key, key) and not is_column:
            raise ValueError(f"{key} has the shape {shape}; save one label for each image, of which there are {count}")
        is_of_others = any(_are_partners(other, key) for other in shapes if other != image_key)
        is_same_split = not split_in(image_key) or split_in(key) == split_in(image_key)
        if is_column and is_same_split and not is_of_others:
            keys.append(key)
    return keys


def _require_pixels(key: str, pixels: np.ndarray) -> None:
    if pixels.dtype != np.uint8 or pixels.shape[3:] not in ((), (1,), (3,)):
        raise ValueError(f"{key} is {pixels.dtype} {pixels.shape}; save uint8 of shape (N, H, W) or (N, H, W, 3)")


def _add_sheet(source: Source, name: str, key: str, column_keys: list[str], arrays: dict[str, np.ndarray]) -> None:
    """Add one array's images to the source, with names such as data.npz/x_test/17.ppm, and a table of them."""
    images = [f"{name}/{key}/{row}.ppm" for row in range(len(arrays[key]))]
    for image, pixels in zip(images, arrays[key], strict=True):
        source.add_packed_image(image, name, partial(as_netpbm, pixels))
    titles = [key]
    columns: list[Sequence[str]] = [images]
    pads_numbers = True
    for other in column_keys:
        is_label = _are_partners(key, other)
        titles.append("label" if is_label else other)
        columns.append([cell.strip() for cell in arrays[other].ravel().astype(str).tolist()])
        if is_label:
            pads_numbers = arrays[other].dtype.kind in "iu"
    source.sheets[f"{name}/{key}"] = Sheet(titles, columns, range(1, len(images) + 1), (0,), pads_numbers)
