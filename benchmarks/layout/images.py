"""Tells images from other files."""

import re
from contextlib import suppress

from PIL import Image

from benchmarks.decode import is_image
from benchmarks.sources.archives import READ_ERRORS
from benchmarks.sources.base import NOT_A_FILE, Source

# Pillow also opens documents, icons and films, which are not meant as examples of a class.
_PICTURE_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "JPEG2000", "QOI", "PCX", "SGI", "SUN", "DDS")
_TEXT = re.compile(r"\.(txt|csv|tsv|json|jsonl|xml|ya?ml|md|ini|db|log|html?|py|sh)$", re.IGNORECASE)
_SET_ASIDE = re.compile(r"(~|\.(bak|old|orig|part|tmp|crdownload|thm|cr2|nef|arw|dng))$", re.IGNORECASE)


def find_images(source: Source) -> list[str]:
    """By their suffix, or else by their content."""
    return [name for name in source.files if is_image(name) or _holds_a_picture(source, name)]


def unread_files(source: Source, used: set[str]) -> list[str]:
    """Files beside the images in use that may have been meant as images too."""
    folders = {name.rpartition("/")[0] for name in used}
    others = (name for name in source.files if name not in used and not (is_image(name) or _TEXT.search(name)))
    return sorted(name for name in others if name.rpartition("/")[0] in folders)


def _holds_a_picture(source: Source, name: str) -> bool:
    if _TEXT.search(name) or _SET_ASIDE.search(name) or source.files[name] == NOT_A_FILE:
        return False
    with suppress(*READ_ERRORS, ValueError), source.open(name) as file:
        try:
            Image.open(file, formats=_PICTURE_FORMATS)
        except Image.DecompressionBombError:
            return True  # refused by name later
        return True
    return False
