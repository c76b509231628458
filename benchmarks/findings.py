"""Facts that bear on a result. They are stored in its record, and shown wherever the result is."""

from enum import StrEnum

import msgspec


class Kind(StrEnum):
    LEAK = "leak"
    """Some test images are also training images."""
    DRAWN_SPLIT = "drawn split"
    """The data has no test images of its own, so some training images were held out."""
    OTHER_SPLIT = "other split"
    """The data of a shipped benchmark is not its published split, or is not known to be."""
    LEFT_OUT = "left out"
    """Some images or rows of the data are not used."""
    FEW_IMAGES = "few images"
    """A class has no test image, or fewer training images than were asked for."""
    CLASS_NAMES = "class names"
    """Several classes have one name in words."""
    TUNING = "tuning"
    """The settings were chosen with images that the run itself may not see."""
    POOLING = "pooling"
    """Several sources had a run for one cell, and one was chosen."""
    METHOD = "method"
    """The method or the training loop warned of something."""


class Finding(msgspec.Struct, frozen=True):
    kind: Kind
    text: str
    """A clause with no capital and no full stop, such as "classes with no image to score: ant"."""


ONLY_COUNTS_MATCH = Finding(
    Kind.OTHER_SPLIT,
    "the data has the totals of the published split, but no checksum shows that it has the same images",
)
