"""The cache folder: where a data set's files go, how much room there is, and what can be removed."""

import math
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.errors import DataError

DEFAULT_LIMIT_GB = 10
IDLE_SECONDS = 24 * 3600
"""Data sets in use never push each other out, or a grid over several would decode them again for every run."""
CONTENTS = "contents-1.json"
"""Says which images a data set's file of pixels holds. Its date is that of the last use."""
_HEX = "[0-9a-f]" * 24


def limit() -> int:
    """Return the bytes of decoded images and features that all data sets together may take."""
    text = os.environ.get("HARNESS_CACHE_GB", "").strip() or str(DEFAULT_LIMIT_GB)
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return round(float(text) * 1e9)
    raise DataError(f"HARNESS_CACHE_GB must be a number of gigabytes, such as 10, not {text!r}")


def capped_files(cache_dir: Path) -> list[Path]:
    return [path for kind in ("pixels", "features") for path in cache_dir.glob(f"data/{_HEX}/{_HEX}.{kind}-*")]


def removable(cache_dir: Path) -> list[Path]:
    """Return the cache's files. They are found by our names for them, since the folder may hold the user's too."""
    patterns = [f"data/{_HEX}/{name}" for name in ("index-?.json", CONTENTS, "unreadable.txt", f".{_HEX}*.partial")]
    others = [path for pattern in (*patterns, f"digests/{_HEX}.json") for path in cache_dir.glob(pattern)]
    return [path for path in (*capped_files(cache_dir), *others) if path.is_file()]


def size_of(path: Path) -> int:
    """Return a file's size, or 0 if another process has removed it."""
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def room_for(folder: Path, cache_dir: Path) -> int:
    """Return the bytes that this data set's pixels may take, once its old ones and those of idle data sets are gone."""
    files = capped_files(cache_dir)
    busy = sum(size_of(path) for path in files if path.parent != folder and not _is_idle(path))
    free = shutil.disk_usage(next(place for place in (folder, *folder.resolve().parents) if place.exists())).free
    own = sum(size_of(path) for path in files if path.parent == folder)
    return max(0, min(limit() - busy, (free + own) // 2))


def make_room(folder: Path, cache_dir: Path, size: int) -> None:
    """Remove this data set's old pixels, and then the longest unused until `size` bytes fit under the limit."""
    files = sorted(capped_files(cache_dir), key=lambda path: (path.parent != folder, _last_use(path)))
    total = size + sum(map(size_of, files))
    for path in files:
        if path.parent == folder or (total > limit() and _is_idle(path)):
            total -= size_of(path)
            path.unlink(missing_ok=True)


def found_room(cache_dir: Path, size: int) -> bool:
    """Return whether `size` more bytes fit in the cache, and remove idle files if that is what it takes."""
    if fits := size <= room_for(cache_dir, cache_dir):
        make_room(cache_dir, cache_dir, size)
    return fits


def _last_use(pixels: Path) -> float:
    for path in (pixels.with_name(CONTENTS), pixels):
        with suppress(FileNotFoundError):
            return path.stat().st_mtime
    return 0


def _is_idle(pixels: Path) -> bool:
    return time.time() - _last_use(pixels) > IDLE_SECONDS
