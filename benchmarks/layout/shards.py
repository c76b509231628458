"""Tables that are cut into numbered files, such as train-00000-of-00003.parquet."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterable

from benchmarks.errors import DataError

_SHARD = re.compile(r"(\d+)-of-(\d+)[^/.]*(?=\.\w+$)|(\d+)(?=\.parquet$)")


def shard_pattern(name: str) -> str:
    """Return the pattern that names all shards of this file's table. For a whole table it is the file's name."""
    return _SHARD.sub("*", glob.escape(name)) if _SHARD.search(name) else name


def require_all_shards(names: Iterable[str]) -> None:
    tables = defaultdict(list)
    for name in names:
        if match := _SHARD.search(name):
            tables[shard_pattern(name), match[2]].append(match)
    for (pattern, total), shards in tables.items():
        numbers = {int(shard[1] or shard[3]) for shard in shards}
        if total:
            first = int(int(total) in numbers)
            expected = range(first, first + int(total))
        else:
            is_hubs = bool(re.search(r"(^|/)0\d+\.parquet$", shards[0].string))
            expected = range(0 if is_hubs else min(numbers), max(numbers) + 1)
        absent = next((number for number in expected if number not in numbers), None)
        if absent is not None:
            raise DataError(
                f"the shard numbered {absent} of {pattern} is missing: {len(numbers)} of its {len(expected)} shards "
                "are here. Get the others, or name each shard that you mean after `train:` and `test:`"
            )
        if len(shards) > len(numbers):
            raise DataError(f"two shards of {pattern} have the same number; remove the copy")
