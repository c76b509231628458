"""Tells images from other files."""

import re
from contextlib import suppress

from PIL import Image

from benchmarks.decode import is_image
from benchmarks.sources.archives import READ_ERRORS
from benchmarks.sources.base import Opener, Source

# Pillow also opens documents, icons and films, which are not meant as examples of a class.
_PICTURE_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "JPEG2000", "QOI", "PCX", "SGI", "SUN", "DDS")
_TEXT = re.compile(r"\.(txt|csv|tsv|json|jsonl|xml|ya?ml|md|ini|db|log|html?|py|sh)$", re.IGNORECASE)
_SET_ASIDE = re.compile(r"(~|\.(bak|old|orig|part|tmp|crdownload|thm|cr2|nef|arw|dng))$", re.IGNORECASE)


def is_picture(name: str, opener: Opener) -> bool:
    """By its suffix, or else by its content."""
    if is_image(name) or _TEXT.search(name) or _SET_ASIDE.search(name):
        return is_image(name)
    with suppress(*READ_ERRORS, ValueError), opener() as file:
        with suppress(Image.DecompressionBombError):  # it is refused by name later
            Image.open(file, formats=_PICTURE_FORMATS)
        return True
    return False


def unread_files(source: Source, used: set[str]) -> list[str]:
    """Files beside the images in use that may have been meant as images too."""
    folders = {name.rpartition("/")[0] for name in used}
    others = (name for name in source.files if name not in used and not (is_image(name) or _TEXT.search(name)))
    return sorted(name for name in others if name.rpartition("/")[0] in folders)
