"""Which images a run was scored on, and where they lay. It names paths, so it is no part of a pack."""

import json
from contextlib import suppress
from pathlib import Path

import msgspec

from benchmarks.files import write_atomically

SCORED_IMAGES = "test-images.json"


class ScoredImages(msgspec.Struct):
    """The last three lists have an entry for each image, in the order of the run's predictions."""

    benches: list[str]
    """What `--bench` would be for each set of data that the images are in."""
    read_by_domains: list[str]
    paths: list[str]
    digests: list[str]
    domains: list[str]


def write_scored_images(folder: Path, images: ScoredImages) -> None:
    """Keep the list up to date. A run in a folder that cannot be written to is still good."""
    if read_scored_images(folder) != images:
        with suppress(OSError):
            # Unlike msgspec, json can spell a file name that is not UTF-8.
            write_atomically(folder / SCORED_IMAGES, json.dumps(msgspec.structs.asdict(images)).encode())


def read_scored_images(folder: Path) -> ScoredImages | None:
    with suppress(OSError, ValueError, TypeError):
        return ScoredImages(**json.loads((folder / SCORED_IMAGES).read_bytes()))
    return None
