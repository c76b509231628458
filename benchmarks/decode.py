"""From an image file's bytes to RGB pixels."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image

from benchmarks.errors import DataError
from benchmarks.limits import MAX_ASPECT, MAX_PIXELS
from benchmarks.sources.archives import READ_ERRORS

# Formats that Pillow cannot open are listed too, so that they stop a run instead of vanishing from it.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".avif"),
    *(".heic", ".heif", ".jxl"),
)

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is lower
warnings.filterwarnings("ignore", message="Palette images with Transparency")


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Names the file in whatever goes wrong with it."""
    try:
        yield
    except DataError:
        raise
    except (*READ_ERRORS, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "its format is unknown" if isinstance(error, Image.UnidentifiedImageError) else error
        raise DataError(f"cannot read the image {place}: {cause}. Replace or remove it") from error


def open_image(content: bytes) -> Image.Image:
    """Reads the header alone."""
    image = Image.open(io.BytesIO(content))
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise ValueError(f"it has {width} × {height} pixels, and the limit is {MAX_PIXELS // 10**6} million")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise ValueError(f"it has {width} × {height} pixels, and the limit of the aspect ratio is {MAX_ASPECT}")
    return image


def decode(content: bytes) -> np.ndarray:
    """[height, width, 3] uint8. As in the authors' loaders, EXIF rotation is ignored and transparency dropped."""
    image = open_image(content)
    if image.mode == "F":
        raise ValueError("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey to white.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    return np.array(image.convert("RGB"))
