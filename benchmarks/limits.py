"""Sizes past which data is refused at once. docs/data.md states them."""

MAX_ARCHIVE_BYTES = 200 * 10**9
MAX_FILES = 2_000_000
MAX_DEPTH = 32
MAX_IMAGE_BYTES = 256 * 10**6
MAX_PIXELS = 80 * 10**6
MAX_ASPECT = 200
MAX_COLUMNS = 50
