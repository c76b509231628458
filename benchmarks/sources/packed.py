"""The digits and CIFAR-100, shown as class folders of Netpbm images so that one pipeline serves all data."""

import io
import pickle
import posixpath
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.errors import READ_ERRORS, DataError
from benchmarks.files import digest_of
from benchmarks.sources.base import Source

DIGITS = "scikit-learn:digits"
_CIFAR_PYTHON = ("train", "test", "meta")
_CIFAR_BINARY = ("train.bin", "test.bin", "fine_label_names.txt")
_MAX_CIFAR_FILE_BYTES = 400 * 10**6


def _with_arrays(source: Source, stamp: str, images: Iterable[tuple[str, np.ndarray]]) -> Source:
    """Add images to a source. Each comes with its folder, and is named by its row."""
    for row, (folder, image) in enumerate(images):
        source.add(f"{folder}/{row}.ppm", stamp, partial(as_netpbm, image))
    return source


def as_netpbm(image: np.ndarray) -> io.BytesIO:
    colours = np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3))
    return io.BytesIO(f"P6 {image.shape[1]} {image.shape[0]} 255\n".encode() + colours.tobytes())


def digits() -> Source:
    from sklearn.datasets import load_digits

    data = load_digits()
    grey = (data.images * (255 / 16)).round().astype(np.uint8)
    return _with_arrays(Source(DIGITS), "bundled", zip(map(str, data.target), grey, strict=True))


def cifar_within(source: Source) -> Source | None:
    """Return CIFAR-100 as a source of its own, if this source holds it in either official form."""
    for folder in ["", *sorted(source.folders)]:
        for files, parse in ((_CIFAR_BINARY, _parse_binary), (_CIFAR_PYTHON, _parse_python)):
            names = [posixpath.join(folder, file) for file in files]
            if all(name in source.files for name in names):
                try:
                    classes, splits = parse(*(source.read(name, _MAX_CIFAR_FILE_BYTES) for name in names))
                    images = [
                        (f"{split}/{classes[label]}", planes.transpose(1, 2, 0))
                        for split, (labels, pixels) in zip(("train", "test"), splits, strict=True)
                        for label, planes in zip(labels, pixels.reshape(-1, 3, 32, 32), strict=True)
                    ]
                except (*READ_ERRORS, pickle.UnpicklingError, ValueError, LookupError, TypeError) as error:
                    raise DataError(f"{source.location} is not a whole copy of CIFAR-100: {error}") from error
                stamp = digest_of([source.files[name] for name in names])[:16]
                return _with_arrays(Source(source.location), stamp, images)
    return None


def _parse_binary(train: bytes, test: bytes, names: bytes) -> tuple[list[str], list[tuple[Any, Any]]]:
    """Each row is a coarse label, a fine label and 3,072 pixel values."""
    tables = [np.frombuffer(data, np.uint8).reshape(-1, 3074) for data in (train, test)]
    return names.decode().split(), [(table[:, 1], table[:, 2:]) for table in tables]


def _parse_python(train: bytes, test: bytes, meta: bytes) -> tuple[list[str], list[tuple[Any, Any]]]:
    *parts, names = (_ArraysOnly(io.BytesIO(data), encoding="latin1").load() for data in (train, test, meta))
    return names["fine_label_names"], [(part["fine_labels"], part["data"]) for part in parts]


class _ArraysOnly(pickle.Unpickler):
    """A pickle can run any code, so this one may only build NumPy arrays."""

    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core", "numpy._core")
        allowed = ("numpy.ndarray", "numpy.dtype", "numpy._core.multiarray._reconstruct", "_codecs.encode")
        if f"{module}.{name}" not in allowed:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not an array")
        return super().find_class(module, name)
