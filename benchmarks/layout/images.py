"""Tells images from other files."""

import re
from contextlib import suppress

from PIL import Image

from benchmarks.decode import is_image
from benchmarks.errors import READ_ERRORS
from benchmarks.sources.base import Opener

# Pillow also opens documents, icons and films, which are not meant as examples of a class.
_PICTURE_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "JPEG2000", "QOI", "PCX", "SGI", "SUN", "DDS")
_TEXT = re.compile(r"\.(txt|csv|tsv|json|jsonl|xml|ya?ml|md|ini|db|log|html?|py|sh)$", re.IGNORECASE)
_SET_ASIDE = re.compile(r"(~|\.(bak|old|orig|part|tmp|crdownload|thm|cr2|nef|arw|dng))$", re.IGNORECASE)
_UNREAD_PICTURE = re.compile(r"\.(dcm|nii|nii\.gz|svg|eps|psd|exr|hdr|fits|raw|cr[23]|nef|arw|dng|mp4|mov|avi)$")


def is_picture(name: str, opener: Opener) -> bool:
    """Return whether a file is an image, by its suffix or else by its content."""
    if is_image(name):
        return True
    if _TEXT.search(name) or _SET_ASIDE.search(name):
        return False
    with suppress(*READ_ERRORS, ValueError), opener() as file:
        with suppress(Image.DecompressionBombError):  # it is refused by name later
            Image.open(file, formats=_PICTURE_FORMATS)
        return True
    return False


def is_unread_picture(name: str) -> bool:
    """Return whether a file holds a picture in a format that is not read, such as DICOM or a camera's raw file."""
    return bool(_UNREAD_PICTURE.search(name.lower()))
