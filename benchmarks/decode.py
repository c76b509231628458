"""From an image file's bytes to RGB pixels."""

import io
import re
import struct
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageFilter, PngImagePlugin

from benchmarks.errors import READ_ERRORS, DataError
from benchmarks.limits import MAX_ASPECT, MAX_PIXELS

# Formats that Pillow cannot open are listed too, so that they stop a run instead of vanishing from it.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".avif"),
    *(".apng", ".mpo", ".jp2", ".j2k", ".jpx", ".pbm", ".pnm", ".tga", ".pcx", ".qoi", ".dib", ".sgi", ".ras", ".dds"),
    *(".heic", ".heif", ".jxl"),
)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_GROUNDS = (255, 0, 128)
_LEAST_CONTRAST = 48
_MOST_HIDDEN = 0.05

PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # a colour profile may pass the default of 1 MB
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is lower
warnings.filterwarnings("ignore", message="Palette images with Transparency")


class Decoding(NamedTuple):
    """All that decides an image's pixels, besides its bytes."""

    bits: int = 16
    """How many bits of a 16- or 32-bit image span black to white."""
    as_shown: bool = True
    """Whether images are turned upright, and put on a ground where transparent. The authors' loaders do neither."""


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Name the file in whatever goes wrong with it."""
    try:
        yield
    except DataError:
        raise
    except (*READ_ERRORS, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "its format is unknown" if isinstance(error, Image.UnidentifiedImageError) else error
        raise DataError(f"cannot read the image {place}: {cause}. Replace or remove it") from error


def open_image(content: bytes) -> Image.Image:
    """Open an image and check its size, reading only its header."""
    image = Image.open(io.BytesIO(content))
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise ValueError(f"it has {width} × {height} pixels, and the limit is {MAX_PIXELS // 10**6} million")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise ValueError(f"it has {width} × {height} pixels, and the limit of the aspect ratio is {MAX_ASPECT}")
    return image


def peak_of(image: Image.Image) -> int:
    """Return the highest value that fills 2 × 2 pixels of a 16- or 32-bit image, which a hot pixel or column does not.

    It is 0 for a black image, and for one of 8 bits, whose pixels are then not read.
    """
    if image.mode.startswith("I"):
        values = np.asarray(image)
    elif _has_deep_colour(image):
        values = np.asarray(image.convert("RGB")).max(2).astype(int) << 8 | 255
    else:
        return 0
    rows = np.minimum(values[1:], values[:-1]) if image.height > 1 else values
    patches = np.minimum(rows[:, 1:], rows[:, :-1]) if image.width > 1 else rows
    return max(int(patches.max()), int(values.max() > 0))


def bits_for(peaks: Iterable[int]) -> int:
    """Return how many bits the data's deep images use, given the peak of each.

    Cameras and scanners store 8, 10 or 12 bits in files of 16, where they would look black. Among ten or more such
    images, the brightest one in a hundred has no say.
    """
    ranked = sorted(filter(None, peaks), reverse=True) or [2**16 - 1]
    peak = ranked[(len(ranked) + 90) // 100]
    return next((bits for bits in (8, 10, 12, 16) if peak < 2**bits), peak.bit_length())


def _has_deep_colour(image: Image.Image) -> bool:
    """Return whether an image has colours of 16 bits, of which Pillow reads only the upper 8."""
    return not image.mode.startswith("I") and bool(re.search(r";16[BLN]", str(getattr(image, "tile", ""))))


def decode(content: bytes, decoding: Decoding) -> np.ndarray:
    return to_pixels(open_image(content), decoding)


def to_pixels(image: Image.Image, decoding: Decoding) -> np.ndarray:
    """Return the pixels as uint8 of shape [height, width, 3]."""
    colours = _colours(image, decoding.bits)
    if decoding.as_shown and image.has_transparency_data:
        colours = _on_a_ground(colours, image.convert("RGBA").getchannel("A"))
    if decoding.as_shown and (turn := _turn_of(image)) is not None:
        colours = colours.transpose(turn)
    return np.array(colours)


def shown_size(image: Image.Image) -> tuple[int, int] | None:
    """Return an image's height and width as a viewer shows it, or None if showing it changes no pixel."""
    if not image.has_transparency_data and _turn_of(image) is None:
        return None
    bits = bits_for([peak_of(image)]) if image.mode.startswith("I") else 16
    shown, stored = (to_pixels(image, Decoding(bits, as_shown)) for as_shown in (True, False))
    return None if np.array_equal(shown, stored) else (shown.shape[0], shown.shape[1])


def _colours(image: Image.Image, bits: int) -> Image.Image:
    if image.mode == "F":
        raise ValueError("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if bits != 16 and _has_deep_colour(image):
        raise ValueError(f"its colours have 16 bits, but the data uses {bits}, so it would be black; save it with 8")
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey to white.
        image = Image.fromarray((np.asarray(image, np.int64) >> (bits - 8)).clip(0, 255).astype(np.uint8))
    return image.convert("RGB")


def _turn_of(image: Image.Image) -> Image.Transpose | None:
    """Viewers show an image whose EXIF is damaged as it is stored."""
    with suppress(SyntaxError, ValueError, struct.error):
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _on_a_ground(colours: Image.Image, alpha: Image.Image) -> Image.Image:
    """Put an image on white. If the ink at its edges would vanish in white, use black, and else grey."""
    least, most = alpha.getextrema()
    if least == 255 or most == 0:  # some programs write an alpha channel that they leave empty
        return colours
    borders = np.asarray(alpha.filter(ImageFilter.MinFilter(3))) < 255
    ink, opacity = np.asarray(colours)[borders].astype(np.int16), np.asarray(alpha)[borders]

    def hidden(ground: int) -> float:
        vanishes = abs(ink - ground).max(1) < _LEAST_CONTRAST
        return max(opacity[vanishes].sum(), _MOST_HIDDEN * opacity.sum())

    return Image.composite(colours, Image.new("RGB", colours.size, (min(_GROUNDS, key=hidden),) * 3), alpha)
