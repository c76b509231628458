"""From an image file's bytes to RGB pixels."""

import io
import re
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
    *(".apng", ".mpo", ".jp2", ".j2k", ".jpx", ".pbm", ".pnm", ".tga", ".pcx", ".qoi", ".dib", ".sgi", ".ras", ".dds"),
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


def peak_of(image: Image.Image) -> int:
    """The highest value of a 16- or 32-bit image. It is 0 for any other, whose pixels are then not read."""
    if image.mode.startswith("I"):
        return int(np.asarray(image).max())
    return int(np.asarray(image.convert("RGB")).max()) << 8 | 255 if _has_deep_colour(image) else 0


def bits_for(peak: int) -> int:
    """Cameras and scanners store 8, 10 or 12 bits in files of 16, where they would look black."""
    return next((bits for bits in (8, 10, 12, 16) if peak < 2**bits), peak.bit_length()) if peak > 0 else 16


def _has_deep_colour(image: Image.Image) -> bool:
    """Pillow reads only the upper 8 bits of these."""
    return not image.mode.startswith("I") and bool(re.search(r";16[BLN]", str(getattr(image, "tile", ""))))


def decode(content: bytes, bits: int = 16) -> np.ndarray:
    return to_pixels(open_image(content), bits)


def to_pixels(image: Image.Image, bits: int = 16) -> np.ndarray:
    """[height, width, 3] uint8. As in the authors' loaders, EXIF rotation is ignored and transparency dropped.

    `bits` is how many bits of a 16- or 32-bit image span black to white.
    """
    if image.mode == "F":
        raise ValueError("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if bits != 16 and _has_deep_colour(image):
        raise ValueError(f"its colours have 16 bits, but the data uses {bits}, so it would be black; save it with 8")
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey to white.
        image = Image.fromarray((np.asarray(image, np.int64) >> (bits - 8)).clip(0, 255).astype(np.uint8))
    return np.array(image.convert("RGB"))
